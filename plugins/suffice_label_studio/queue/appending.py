"""Bringing every answer into the project's mask tag, where the team's own exports find it.

A box or ring that was submitted without a mask gets one beside it. A polygon from Suffice's own row of labels becomes
a mask in its place and keeps its points in `meta.polygon`, since Label Studio's COCO would list the two as two objects.
"""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from suffice.errors import PromptError, SufficeError
from suffice.imaging.images import Image, decode_image
from suffice_label_studio import Json
from suffice_label_studio.annotations import timing
from suffice_label_studio.annotations.answers import submitted
from suffice_label_studio.annotations.families import Family
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.api import drafts
from suffice_label_studio.api.client import Refused
from suffice_label_studio.api.preannotation import Preannotator
from suffice_label_studio.labeling.config import PREFIX
from suffice_label_studio.results import formats, prompts
from suffice_label_studio.results import masks as results
from suffice_label_studio.results.percent_prompts import PercentPrompt

log = logging.getLogger(__name__)

DAMAGE = (SufficeError, KeyError, TypeError, ValueError)  # what a malformed region raises; `answers` reports it


@dataclass(frozen=True)
class MaskAppender:
    source: Preannotator
    connected_at: str | None  # by the server's clock; None while the project is not connected

    def lacking(self, family: Family) -> str:
        """Return a text that stands for the masks which `append` would write."""
        return " ".join(
            f"{annotation['id']}@{annotation['updated_at']}"
            for annotation, link in self._writable(family)
            if self._bare_prompts(annotation, link) or self._polygons(annotation)
        )

    def append(self, family: Family) -> int:
        """Write the missing masks, and count the writes."""
        image, writes = cache(lambda: decode_image(self.source.read(family.task))), 0
        for annotation, link in self._writable(family):
            masks = {drawn: self._mask(drawn, image, family.task) for drawn in self._bare_prompts(annotation, link)}
            masks = {drawn: mask for drawn, mask in masks.items() if mask}
            if masks or self._polygons(annotation):
                writes += self._write(annotation["id"], link, masks, image)
        return writes

    def _writable(self, family: Family) -> Iterator[tuple[Json, Link | None]]:
        return ((each, link) for task, link in family.members for each in submitted(task) if self._may_write(each))

    def _may_write(self, annotation: Json) -> bool:
        """Tell whether an annotation was made for Suffice, or the team has asked for masks in its earlier ones."""
        if self.connected_at is None or annotation["ground_truth"]:
            return False
        is_new = timing.seconds(annotation["created_at"]) > timing.seconds(self.connected_at)
        return (is_new and not annotation.get("import_id")) or self.source.settings.mask_earlier_boxes

    def _write(
        self, number: int, link: Link | None, masks: dict[PercentPrompt, Json], image: Callable[[], Image]
    ) -> bool:
        """Add the masks to the annotation as it is by now. A write replaces all of it, and deletes its drafts."""
        client, path = self.source.client, f"/api/annotations/{number}/"
        try:
            current = client.call("GET", path)
            is_being_edited = any(each["annotation"] == number for each in drafts.of_task(client, current["task"]))
            if is_being_edited or not self._may_write(current):
                return False
            added = [masks[drawn] for drawn in self._bare_prompts(current, link) if drawn in masks]
            painted = {each["id"]: mask for each in self._polygons(current) if (mask := self._painted(each, image))}
            if not (ours := [*added, *painted.values()]):
                return False
            whole = [*(_replaced(result, painted) for result in current["result"]), *added]
            ours[-1]["meta"] |= timing.stamp_for(current, whole)
            client.call("PATCH", path, {"result": whole})
        except Refused as error:
            if error.status >= 500 or error.status == 401:
                raise
            log.warning("Annotation %s gets no mask. %s", number, error)
            return False
        return True

    def _mask(self, drawn: PercentPrompt, image: Callable[[], Image], task: Json) -> Json:
        """Return the mask for a prompt, or nothing if it encloses no pixel."""
        config, settings = self.source.config, self.source.settings
        try:
            mask, _ = results.mask(
                results.planned(drawn, config, settings, self.source.models.engine_key),
                image(),
                self.source.models.engine,
                config,
            )
        except PromptError as error:
            log.warning("%s: one %s gets no mask. %s", self.source.name(task), drawn.means, error)
            return {}
        if not (drawn.labels or settings.label) and len(config.mask_labels) > 1:
            mask["meta"]["text"].append(results.GUESSED)
        return mask

    def _painted(self, polygon: Json, image: Callable[[], Image]) -> Json:
        """Return the polygon as a result of the mask tag, or nothing if it is damaged or encloses no pixel."""
        height, width = polygon.get("original_height"), polygon.get("original_width")
        size = (round(height), round(width)) if height and width else image().shape[:2]
        try:
            mask = formats.decode(polygon, *size)
        except DAMAGE:
            return {}
        if not mask.any():
            return {}
        labels = map(self.source.config.present_name, polygon["value"]["polygonlabels"])
        painted = polygon | results.in_mask_tag(mask, list(labels), self.source.config)
        origin = {"polygon": polygon["value"]["points"], "fingerprint": formats.fingerprint(painted["value"], mask)}
        return painted | {"meta": (polygon.get("meta") or {}) | origin}

    def _bare_prompts(self, annotation: Json, link: Link | None) -> list[PercentPrompt]:
        """Return those whose class a mask can have. What a follow-up opened with is not its own."""
        config = self.source.config
        try:
            found = prompts.bare_prompts(annotation["result"] or [], config, link.doubtful if link else ())
        except DAMAGE:
            return []
        own = (drawn for drawn in found if not (link and drawn.id in link.given))
        return [drawn for drawn in own if config.mask_labels and config.can_mask(drawn.labels)]

    def _polygons(self, annotation: Json) -> list[Json]:
        """Return the polygons of Suffice's own row whose class a mask can have."""
        config, name = self.source.config, f"{PREFIX}polygon"
        if config.mask is None or config.mask.get("name") == name:
            return []
        ours = [each for each in annotation["result"] or [] if each.get("from_name") == name and "id" in each]
        outlines = ((each, prompts.labels(each, ())) for each in prompts.outlines(ours, config))
        return [each for each, labels in outlines if labels and config.can_mask(labels)]


def _replaced(result: Json, painted: dict[str, Json]) -> Json:
    """Return the result, or the mask that takes its place. A region's attributes each repeat its geometry."""
    if (mask := painted.get(result.get("id", ""))) is None:
        return result
    if result["from_name"] == f"{PREFIX}polygon":
        return mask
    geometry = {name: value for name, value in mask["value"].items() if name != mask["type"]}
    return result | {"value": {k: v for k, v in result["value"].items() if k not in ("points", "closed")} | geometry}
