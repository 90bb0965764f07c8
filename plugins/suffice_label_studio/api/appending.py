"""Bringing every answer into the project's mask tag, where the team's own exports find it.

A ring, or a box without a class, gets its mask beside it. The mask of a rough contour or of a box with a class takes
its place, since Label Studio's COCO would list the two as two objects. So does that of a polygon from Suffice's own row
of labels, which keeps its points in `meta.polygon`.
"""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from suffice.imaging.images import Image, decode_image
from suffice_label_studio import Json
from suffice_label_studio.annotations import timing
from suffice_label_studio.annotations.answers import submitted
from suffice_label_studio.annotations.families import Family
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.api import drafts
from suffice_label_studio.api.client import Refused
from suffice_label_studio.api.context import ProjectContext
from suffice_label_studio.api.preannotation import DAMAGE
from suffice_label_studio.labeling.config import POLYGON_TAG
from suffice_label_studio.results import formats, prompts
from suffice_label_studio.results.masks import GUESSED, has_guessed_class, in_mask_tag
from suffice_label_studio.results.percent_prompts import PercentPrompt

log = logging.getLogger(__name__)

DRAWN_GEOMETRY = "points", "closed", "x", "y", "width", "height", "rotation"


@dataclass(frozen=True)
class MaskAppender:
    """Writes the missing masks into the annotations that were made for Suffice."""

    context: ProjectContext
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
        image = cache(lambda: decode_image(self.context.read_image(family.task)))
        return sum(self._append(family.task, annotation, link, image) for annotation, link in self._writable(family))

    def append_to(self, task: Json, annotation: Json) -> None:
        """Write the missing masks of one annotation, which someone has just saved."""
        if self._may_write(annotation) and not annotation["was_cancelled"]:
            self._append(task, annotation, Link.of(task), cache(lambda: decode_image(self.context.read_image(task))))

    def _append(self, task: Json, annotation: Json, link: Link | None, image: Callable[[], Image]) -> bool:
        masks = self.context.masks_for(task, self._bare_prompts(annotation, link), image)
        for prompt, mask in masks.items():
            if self._is_class_guessed(prompt) and not has_guessed_class(mask):
                mask["meta"]["text"].append(GUESSED)
        return bool(masks or self._polygons(annotation)) and self._write(annotation["id"], link, masks, image)

    def _writable(self, family: Family) -> Iterator[tuple[Json, Link | None]]:
        for task, link in family.members:
            for annotation in submitted(task):
                if self._may_write(annotation):
                    yield annotation, link

    def _may_write(self, annotation: Json) -> bool:
        """Tell whether an annotation was made for Suffice, or the team has asked for masks in its earlier ones."""
        if self.connected_at is None or annotation["ground_truth"]:
            return False
        is_new = timing.seconds(annotation["created_at"]) > timing.seconds(self.connected_at)
        return (is_new and not annotation.get("import_id")) or self.context.settings.mask_earlier_boxes

    def _is_class_guessed(self, prompt: PercentPrompt) -> bool:
        return not (prompt.labels or self.context.settings.label) and len(self.context.config.mask_labels) > 1

    def _write(
        self, number: int, link: Link | None, masks: dict[PercentPrompt, Json], image: Callable[[], Image]
    ) -> bool:
        """Add the masks to the annotation as it is by now, and tell whether anything was written.

        A write replaces all of an annotation and deletes its drafts, so one that is being edited is left alone.
        """
        client = self.context.client
        path = f"/api/annotations/{number}/"
        try:
            current = client.call("GET", path)
            is_being_edited = any(draft["annotation"] == number for draft in drafts.of_task(client, current["task"]))
            if is_being_edited or not self._may_write(current):
                return False
            made = [(prompt.id, masks[prompt]) for prompt in self._bare_prompts(current, link) if prompt in masks]
            stand_ins = prompts.stand_ins(current["result"] or [])
            added = [mask for region, mask in made if region not in stand_ins]
            painted = {
                polygon["id"]: mask for polygon in self._polygons(current) if (mask := self._as_mask(polygon, image))
            } | {region: _in_place(mask, region, current) for region, mask in made if region in stand_ins}
            ours = [*added, *painted.values()]
            if not ours:
                return False
            results = [*_with_replaced(current["result"], painted), *added]
            ours[-1]["meta"] |= timing.stamp_for(current, results)
            client.call("PATCH", path, {"result": results})
        except Refused as error:
            if error.status >= 500 or error.status == 401:
                raise
            log.warning("Annotation %s gets no mask. %s", number, error)
            return False
        return True

    def _as_mask(self, polygon: Json, image: Callable[[], Image]) -> Json | None:
        """Return the polygon as a result of the mask tag, or None if it is damaged or encloses no pixel."""
        config = self.context.config
        height, width = polygon.get("original_height"), polygon.get("original_width")
        size = (round(height), round(width)) if height and width else image().shape[:2]
        try:
            mask = formats.decode(polygon, *size)
        except DAMAGE:
            return None
        if not mask.any():
            return None
        labels = [config.present_name(label) for label in polygon["value"]["polygonlabels"]]
        painted = polygon | in_mask_tag(mask, labels, config)
        kept = {"polygon": polygon["value"]["points"], "fingerprint": formats.fingerprint(painted["value"], mask)}
        return painted | {"meta": (polygon.get("meta") or {}) | kept}

    def _bare_prompts(self, annotation: Json, link: Link | None) -> list[PercentPrompt]:
        """Return the bare prompts whose class a mask can have. What a follow-up opened with is not its own."""
        config = self.context.config
        try:
            bare = prompts.bare_prompts(annotation["result"] or [], config, link.doubtful if link else ())
        except DAMAGE:
            return []
        own = (prompt for prompt in bare if not (link and prompt.id in link.given))
        return [prompt for prompt in own if config.mask_labels and config.can_mask(prompt.labels)]

    def _polygons(self, annotation: Json) -> list[Json]:
        """Return the polygons of Suffice's own row whose class a mask can have."""
        config = self.context.config
        if config.mask is None or config.mask.get("name") == POLYGON_TAG:
            return []
        results = annotation["result"] or []
        ours = [result for result in results if result.get("from_name") == POLYGON_TAG and "id" in result]
        labeled = ((polygon, prompts.labels(polygon, ())) for polygon in prompts.outlines(ours, config))
        return [polygon for polygon, labels in labeled if labels and config.can_mask(labels)]


def _in_place(mask: Json, region: str, annotation: Json) -> Json:
    """Return the mask with the id, the parent and the notes of the region whose place it takes."""
    drawn: Json = next(result for result in annotation["result"] if result.get("id") == region)
    notes = [*prompts.notes(drawn), *prompts.notes(mask)]
    return drawn | mask | {"id": region, "meta": mask["meta"] | {"text": notes, prompts.REPLACED_PROMPT: True}}


def _with_replaced(results: list[Json], painted: dict[str, Json]) -> Iterator[Json]:
    """Yield the results, with each of those masks in place of the shape and the class that have its id."""
    waiting = dict(painted)
    for result in results:
        mask = painted.get(result.get("id", ""))
        if mask is None:
            yield result
        elif result["type"] not in prompts.SHAPES:  # an attribute, which repeats its region's geometry
            attributes = {name: value for name, value in result["value"].items() if name not in DRAWN_GEOMETRY}
            geometry = {name: value for name, value in mask["value"].items() if name != mask["type"]}
            yield result | {"value": attributes | geometry}
        elif waiting.pop(result["id"], None):
            yield mask
