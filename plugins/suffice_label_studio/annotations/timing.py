"""When a person last saved an annotation. The server's own time also moves when Suffice appends a mask."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from suffice.errors import DamagedRecord
from suffice.schemas import Schema, stored
from suffice_label_studio import Json

KEY = "appended"  # in the `meta` of a mask
AT_ONCE = 0.1  # seconds between the two times that an import gives an annotation


@stored("saved_at", "digest")
@dataclass(frozen=True)
class Stamp:
    """What an appended mask records, so that appending it does not count as a person's edit."""

    saved_at: float  # when a person had last saved the annotation
    digest: str  # of it with the appended masks. Once that differs, a person has saved it again


SCHEMA = Schema(Stamp, "An appended mask's stamp")


def saved_at(annotation: Json) -> float:
    """Return when a person last saved it, in seconds since 1970; or 0 if that is unknown, as after an import."""
    results = annotation.get("result") or []
    for content in filter(None, ((result.get("meta") or {}).get(KEY) for result in results)):
        with suppress(DamagedRecord):
            if (stamp := SCHEMA.load(content)).digest == _digest(annotation, results):
                return stamp.saved_at
    updated = seconds(annotation.get("updated_at"))
    is_as_imported = annotation.get("import_id") and updated - seconds(annotation.get("created_at")) < AT_ONCE
    return 0 if is_as_imported else updated


def stamp_for(annotation: Json, results: Sequence[Json]) -> Json:
    """Return the `meta` for a mask with which Suffice gives an annotation those results."""
    return {KEY: SCHEMA.dump(Stamp(saved_at(annotation), _digest(annotation, results)))}


def seconds(moment: str | None) -> float:
    """Convert a time to seconds since 1970. One that is missing, or in a script's own form, gives 0."""
    with suppress(TypeError, ValueError):
        return datetime.fromisoformat(moment or "").timestamp()
    return 0


def _digest(annotation: Json, results: Sequence[Json]) -> str:
    """Hash what a save changes. The editor adds to `lead_time` with every save, even one that changes nothing else."""
    saved = annotation.get("lead_time"), [(result.get("id"), result.get("value")) for result in results]
    content = json.dumps(saved, sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:12]
