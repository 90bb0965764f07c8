"""One pre-labeled task, as Label Studio imports it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from suffice.domain.prelabels import Cutout, NewTask, Prelabel
from suffice.domain.submissions import Sketch
from suffice.imaging.shapes import Box
from suffice.segment import Segmentation
from suffice_label_studio import Json
from suffice_label_studio.api.media import FILE
from suffice_label_studio.api.preannotation import Preannotator
from suffice_label_studio.labeling.config import PREFIX
from suffice_label_studio.results import advice, masks, versions
from suffice_label_studio.results.percent_prompts import PercentPrompt

COLUMNS = "rank", "ambiguity", "tool", "annotators", "seconds", "confidence", "doubtful"


@dataclass(frozen=True)
class TaskMaker:
    source: Preannotator
    names: dict[str, str]  # of our Data Manager columns

    @classmethod
    def of(cls, source: Preannotator, items: Sequence[NewTask]) -> "TaskMaker":
        """A column whose name the team's data has taken gets our prefix."""
        records = [item.record for item in items if item.record]
        taken = {key for each in records if not versions.prelabel(each) for key in each["data"]}
        taken |= {key.removeprefix(PREFIX) for each in records for key in each["data"] if key.startswith(PREFIX)}
        return cls(source, {name: PREFIX * (name in taken) + name for name in COLUMNS})

    def data(self, prelabel: Prelabel) -> Json:
        """Without our columns."""
        item = prelabel.item
        data = self._theirs(item.record["data"]) if item.record else {}
        if item.file or not item.record:
            data[self.source.config.field] = prelabel.image
        return ({FILE: item.task.name} if item.file else {}) | data

    def identity(self, data: Json) -> bytes:
        """The same for a task that is to be imported as for the one that it became."""
        return hashlib.sha256(json.dumps(self._theirs(data), sort_keys=True).encode()).digest()

    def task(self, prelabel: Prelabel, accept: bool) -> Json:
        record, assignment, source = prelabel.item.record or {}, prelabel.assignment, self.source
        regions = source.with_masks(record, list(map(self._mask, prelabel.masks)), assignment.annotators > 1)
        said = advice.on_assignment(source.config, source.settings, assignment)
        ours = {"model_version": versions.PRELABEL, "score": prelabel.place, "result": said + regions}
        theirs = [each for each in versions.predictions(record) if each is not versions.prelabel(record)]
        task = record | {"data": self.data(prelabel) | self._columns(prelabel), "predictions": [*theirs, ours]}
        if accept and assignment.settled:
            accepted = {"result": list(map(_accepted, regions)), "lead_time": 0}
            task["annotations"] = [*(record.get("annotations") or []), accepted]
        return task

    def _theirs(self, data: Json) -> Json:
        return {key: value for key, value in data.items() if key not in self.names.values()}

    def _columns(self, prelabel: Prelabel) -> Json:
        assignment, proposed = prelabel.assignment, prelabel.assignment.task.proposed
        columns: Json = {
            "rank": assignment.rank,
            "ambiguity": assignment.forecast and assignment.forecast.ambiguity,
            "tool": "none" if assignment.settled else assignment.tool,
        }
        if prelabel.budgeted or proposed is not None:
            columns |= {"annotators": assignment.annotators, "seconds": round(assignment.seconds, 1)}
        if proposed is not None:
            doubtful = sum(each < self.source.settings.low_confidence for each in proposed)
            columns |= {"confidence": min(proposed, default=1.0), "doubtful": doubtful}
        return {self.names[name]: value for name, value in columns.items()}

    def _mask(self, found: Cutout) -> Json:
        config, settings = self.source.config, self.source.settings
        drawn = _as_drawn(found.sketch, *found.mask.shape)
        drawn = replace(drawn, labels=tuple(config.mask_label(label) or label for label in drawn.labels))
        result, _ = masks.of(
            masks.planned(drawn, config, settings, self.source.models.engine_key),
            Segmentation(found.mask, found.confidence),
            config,
        )
        if found.confidence < settings.low_confidence:
            result["meta"]["text"] = [f"Doubtful. {result['meta']['text'][0]}"]
        return result


def _as_drawn(sketch: Sketch, height: int, width: int) -> PercentPrompt:
    if isinstance(sketch, PercentPrompt):
        return sketch
    box = sketch.prompt(height, width)
    assert isinstance(box, Box)  # only our own sketches can be anything else
    box = box.scaled(100 / width, 100 / height)
    return PercentPrompt(sketch.id, "box", ((box.x0, box.y0), (box.x1, box.y1)), sketch.labels)


def _accepted(region: Json) -> Json:
    meta = region.get("meta") or {}
    return region | {"origin": "prediction", "meta": meta | {"text": [*meta.get("text", []), masks.ACCEPTED]}}
