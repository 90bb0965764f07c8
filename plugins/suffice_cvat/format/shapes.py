"""One saved shape: an outline of an object, or a prompt for one."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from suffice.domain.final_answers import ObjectState
from suffice.imaging.outline import outline
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Box, Contour, Prompt, fill
from suffice.segment import Segmentation
from suffice.store import Store
from suffice.tools import BOX, CONTOUR, POLYGON, TOOLS, Tool
from suffice_cvat import Json
from suffice_cvat.format import notes, rle
from suffice_cvat.format.labels import NOTE, ROUGH, Labels
from suffice_cvat.format.notes import Note

FEWEST_COORDINATES = {"rectangle": 4, "polygon": 6, "mask": 5}  # for each type of shape that is read
COPIED_FIELDS = "type", "points", "frame", "label_id", "occluded", "z_order", "group"


@dataclass(frozen=True, eq=False)
class SavedShape:
    """A rectangle, polygon or mask in a job. It is the core's `SavedObject`, and a prompt is also its `Sketch`."""

    id: str
    label: str
    saved: Json = field(repr=False)  # as the server sent it
    is_rough: bool
    note: Note | None  # only on an outline that Suffice made
    interactor_confidence: float | None  # only on a mask that is as the interactor made it
    advised_tool: Tool | None  # that which the tag on its frame names

    @classmethod
    def read(
        cls, saved: Json, labels: Labels, store: Store, size: tuple[int, int], advised_tool: Tool | None
    ) -> "SavedShape":
        """Read a shape on an image of that height and width. Raise ValueError if it is damaged."""
        kind, points = saved["type"], saved["points"]
        if len(points) < FEWEST_COORDINATES[kind] or (kind != "mask" and len(points) % 2):
            raise ValueError(f"a {kind} cannot have {len(points)} coordinates")
        interactor_confidence = None
        if kind == "mask":
            patch = rle.decode(points, *size)
            if saved["source"] == "semi-auto":
                interactor_confidence = notes.recall_confidence(store, patch)
        values = labels.values(saved)
        return cls(
            id=str(saved["id"]),
            label=labels.classes[saved["label_id"]]["name"],
            saved=saved,
            is_rough=values.get(ROUGH["name"], "").lower() == "true",
            note=Note.parse(values.get(NOTE["name"], "")),
            interactor_confidence=interactor_confidence,
            advised_tool=advised_tool,
        )

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.label,)

    @property
    def is_prompt(self) -> bool:
        """Tell whether it is a rectangle or a rough polygon, from which an engine makes the outline."""
        return bool(self.saved["type"] == "rectangle" or (self.saved["type"] == "polygon" and self.is_rough))

    @cached_property
    def checksum(self) -> str:
        """Return a checksum of its points. A prompt's covers its rotation and class too."""
        numbers = list(self.saved["points"])
        if self.is_prompt:
            numbers += [self.saved.get("rotation") or 0, self.saved["label_id"]]
        return notes.checksum(numbers)

    @property
    def intact_note(self) -> Note | None:
        """Return its note, unless a hand has changed the outline since the note was written."""
        if self.note and self.note.check == self.checksum and not self.is_prompt:
            return self.note
        return None

    @property
    def is_touched(self) -> bool:
        """Tell whether a person has drawn or edited it, and not only a model or a merge."""
        return self.saved["source"] not in ("auto", "consensus") or self.note != self.intact_note

    @property
    def is_copy(self) -> bool:
        """Tell whether a follow-up opened with it."""
        return self.note is not None and self.note.copy_of is not None

    @property
    def is_proposal(self) -> bool:
        """Tell whether a model proposed the object, so that no person drew it or a prompt for it."""
        return self.note.chance is not None if self.note else self.saved["source"] == "auto"

    @property
    def key(self) -> str:
        """Return the id by which the core knows it. A follow-up's copy has its original's, even once it is edited."""
        if self.note and self.note.copy_of:
            return self.note.copy_of
        return self.id

    @property
    def state(self) -> ObjectState:
        return ObjectState(self.checksum, self.label)

    @property
    def places(self) -> list[Box]:
        return [self.bounds]

    @property
    def is_hand_made(self) -> bool:
        return self.confidence is None

    @property
    def tool(self) -> Tool:
        """Return the tool with which the object was drawn.

        Several tools may leave the same shape. The one that was advised counts, and otherwise the built-in one.
        """
        if self.is_prompt:
            built_in = BOX if self.saved["type"] == "rectangle" else CONTOUR
        elif self.note:
            return self.note.tool
        else:
            built_in = BOX if self.saved["source"] in ("auto", "semi-auto") else POLYGON
        if self.advised_tool and TOOLS[self.advised_tool].shape == built_in.shape:
            return self.advised_tool
        return built_in.name

    @property
    def confidence(self) -> float | None:
        """Return the engine's confidence, or None if a hand drew or changed the outline."""
        return self.intact_note.confidence if self.intact_note else self.interactor_confidence

    @property
    def score(self) -> float | None:
        """Return how sure the model was that proposed it, where that is recorded."""
        return self.note.chance if self.note else self.saved.get("score")

    @cached_property
    def bounds(self) -> Box:
        if self.saved["type"] == "mask":
            left, top, right, bottom = self.saved["points"][-4:]
            return Box(left, top, right + 1, bottom + 1)
        return Box(*self._corners.min(axis=0).tolist(), *self._corners.max(axis=0).tolist())

    def prompt(self, height: int, width: int) -> Prompt:
        """Return it as an engine's prompt. A turned rectangle is a contour."""
        is_upright_box = self.saved["type"] == "rectangle" and not self.saved.get("rotation")
        return self.bounds if is_upright_box else Contour([self._corners.tolist()])

    def patch(self, height: int, width: int) -> Patch:
        """Return the pixels that it covers in an image of that size."""
        if self.saved["type"] == "mask":
            return rle.decode(self.saved["points"], height, width)
        return Patch.of(fill(self.prompt(height, width), height, width))

    def new_outline(self, segmentation: Segmentation, labels: Labels) -> Json:
        """Return the mask to save beside this prompt. Under a label of type polygon, it has to be a polygon."""
        is_polygon = labels.classes[self.saved["label_id"]]["type"] == "polygon"
        confidence = round(segmentation.confidence, 3)
        note = Note(tool=self.tool, confidence=confidence, prompt=int(self.id), prompt_check=self.checksum)
        return self._derived(note, labels, **outline_fields(Patch.of(segmentation.mask), is_polygon))

    def new_copy(self, frame_number: int, is_doubtful: bool, labels: Labels) -> Json:
        """Return the copy of this outline to save on a follow-up's frame."""
        note = Note(
            doubtful="yes" if is_doubtful else None, tool=self.tool, confidence=self.confidence, copy_of=self.key
        )
        return self._derived(note, labels, frame=frame_number)

    def on_frame(self, frame_number: int) -> Json:
        """Return the same shape, note and all, to save on another frame."""
        fields = *COPIED_FIELDS, "source", "attributes"
        return {name: self.saved[name] for name in fields if name in self.saved} | {"frame": frame_number}

    def _derived(self, note: Note, labels: Labels, **changes: Any) -> Json:
        """Return a new shape like this one, with the note and those changes. It keeps the team's own attributes."""
        shape = {name: self.saved[name] for name in COPIED_FIELDS if name in self.saved} | changes
        signed_note = replace(note, check=notes.checksum(shape["points"]))
        values = labels.values(self.saved) | {ROUGH["name"]: "false", NOTE["name"]: str(signed_note)}
        return shape | {"source": "auto", "attributes": labels.attributes(shape["label_id"], values)}

    @property
    def _corners(self) -> np.ndarray:
        """Return the x and y of each corner of a polygon, or of a rectangle, which turns clockwise about its centre."""
        points = np.reshape(self.saved["points"], (-1, 2))
        if self.saved["type"] != "rectangle":
            return points
        (x0, y0), (x1, y1) = points[:2]
        centre = points.mean(axis=0)
        angle = math.radians(self.saved.get("rotation") or 0)
        cos, sin = math.cos(angle), math.sin(angle)
        offsets = np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)]) - centre
        return np.asarray(offsets @ [[cos, sin], [-sin, cos]] + centre)


def outline_fields(patch: Patch, as_polygon: bool) -> Json:
    """Return the `type` and the `points` of a mask, or of the polygon around it."""
    if not as_polygon:
        return {"type": "mask", "points": list(map(float, rle.encode(patch)))}
    corners = np.add(outline(patch.mask), (patch.left, patch.top))
    return {"type": "polygon", "points": corners.round(1).ravel().tolist()}
