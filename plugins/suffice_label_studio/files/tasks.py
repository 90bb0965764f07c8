"""One pre-labeled task, as Label Studio imports it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from suffice.domain.prelabels import Cutout, Prelabel
from suffice.domain.submissions import Sketch
from suffice.imaging.shapes import Box
from suffice.segment import Segmentation
from suffice_label_studio import Json
from suffice_label_studio.api import preannotation
from suffice_label_studio.api.context import ProjectContext
from suffice_label_studio.api.media import FILE
from suffice_label_studio.labeling.config import PREFIX
from suffice_label_studio.results import masks, versions
from suffice_label_studio.results.percent_prompts import PercentPrompt

COLUMNS = "rank", "ambiguity", "tool", "annotators", "seconds", "confidence", "doubtful"
PROPOSAL_COLUMNS = "proposals", "objects", "empty"  # always with our prefix, since earlier tasks may have such fields


@dataclass(frozen=True)
class TaskMaker:
    """Makes the tasks that carry pre-labels, with Suffice's columns for the Data Manager."""

    context: ProjectContext
    column_names: dict[str, str]  # in a task's data, by their names in COLUMNS and PROPOSAL_COLUMNS

    @classmethod
    def of(cls, context: ProjectContext, records: Sequence[Json]) -> "TaskMaker":
        """Return the maker for a team's own tasks. A column whose name their data has taken gets our prefix."""
        taken = {key for record in records if not versions.prelabel(record) for key in record["data"]}
        taken |= {key.removeprefix(PREFIX) for record in records for key in record["data"] if key.startswith(PREFIX)}
        names = {name: PREFIX + name if name in taken else name for name in COLUMNS}
        return cls(context, names | {name: PREFIX + name for name in PROPOSAL_COLUMNS})

    def data(self, prelabel: Prelabel) -> Json:
        """Return a task's data without our columns."""
        item = prelabel.item
        data = self._theirs(item.record["data"]) if item.record else {}
        if item.file or not item.record:
            data[self.context.config.image_field] = prelabel.image
        if item.file:
            return {FILE: item.task.name} | data
        return data

    def identity(self, data: Json) -> bytes:
        """Return a hash that is the same for a task that is to be imported as for the one that it became."""
        return hashlib.sha256(json.dumps(self._theirs(data), sort_keys=True).encode()).digest()

    def task(self, prelabel: Prelabel, accept: bool) -> Json:
        """Return the task to import. With `accept`, one that has no doubtful mask arrives with its annotation."""
        record = prelabel.item.record or {}
        assignment = prelabel.assignment
        new_masks = [self._mask(cutout) for cutout in prelabel.masks]
        if assignment.task.offer and assignment.task.offer.proposals:
            regions = preannotation.with_proposals(self.context, record, assignment.task.offer)
        else:
            regions = preannotation.with_masks(self.context, record, new_masks, assignment.annotators > 1)
        regions = [part for region in regions for part in masks.with_labels_apart(region, self.context.config)]
        said = self.context.advice.on_assignment(assignment)
        ours = {"model_version": versions.PRELABEL, "score": prelabel.place, "result": said + regions}
        theirs = [
            prediction for prediction in versions.predictions(record) if prediction is not versions.prelabel(record)
        ]
        task = record | {"data": self.data(prelabel) | self._columns(prelabel), "predictions": [*theirs, ours]}
        if accept and assignment.settled:
            accepted = {"result": list(map(_accepted, regions)), "lead_time": 0}
            task["annotations"] = [*(record.get("annotations") or []), accepted]
        return task

    def _theirs(self, data: Json) -> Json:
        return {key: value for key, value in data.items() if key not in self.column_names.values()}

    def _columns(self, prelabel: Prelabel) -> Json:
        assignment = prelabel.assignment
        prelabels = assignment.task.prelabels
        columns: Json = {
            "rank": assignment.rank,
            "ambiguity": assignment.forecast.ambiguity if assignment.forecast else None,
            "tool": "none" if assignment.settled else assignment.tool,
        }
        if prelabel.budgeted or prelabels is not None:
            columns |= {"annotators": assignment.annotators, "seconds": round(assignment.seconds, 1)}
        if prelabels is not None:
            doubtful = sum(confidence < self.context.settings.low_confidence for confidence in prelabels)
            columns |= {"confidence": min(prelabels, default=1.0), "doubtful": doubtful}
        if (offer := assignment.task.offer) and offer.proposals:
            columns |= {
                "proposals": len(offer.chances),
                "objects": offer.expected,
                "empty": offer.proposals.empty_chance,
            }
        return {self.column_names[name]: value for name, value in columns.items()}

    def _mask(self, cutout: Cutout) -> Json:
        config = self.context.config
        prompt = _in_percent(cutout.sketch, *cutout.mask.shape)
        prompt = replace(prompt, labels=tuple(config.mask_label(label) or label for label in prompt.labels))
        segmentation = Segmentation(cutout.mask, cutout.confidence)
        result, _ = masks.as_result(self.context.origin_for(prompt), segmentation, config)
        if cutout.confidence < self.context.settings.low_confidence:
            result["meta"]["text"] = [f"Doubtful. {result['meta']['text'][0]}"]
        return result


def _in_percent(sketch: Sketch, height: int, width: int) -> PercentPrompt:
    if isinstance(sketch, PercentPrompt):
        return sketch
    box = sketch.prompt(height, width)
    assert isinstance(box, Box)  # only our own sketches can be anything else
    box = box.scaled(100 / width, 100 / height)
    return PercentPrompt(sketch.id, "box", ((box.x0, box.y0), (box.x1, box.y1)), sketch.labels)


def _accepted(region: Json) -> Json:
    """Return a pre-label's region as part of an annotation, marked as checked by nobody."""
    meta = region.get("meta") or {}
    return region | {"origin": "prediction", "meta": meta | {"text": [*meta.get("text", []), masks.ACCEPTED]}}
