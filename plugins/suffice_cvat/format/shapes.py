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
from suffice.tools import Tool
from suffice_cvat import Json
from suffice_cvat.format import notes, rle
from suffice_cvat.format.labels import NOTE, ROUGH, Labels
from suffice_cvat.format.notes import Note

FEWEST_POINTS = {"rectangle": 4, "polygon": 6, "mask": 5}  # of the types that are read


@dataclass(frozen=True, eq=False)
class SavedShape:
    """It is the core's `SavedObject`, and a prompt is also its `Sketch`."""

    id: str
    label: str
    saved: Json = field(repr=False)
    is_rough: bool
    note: Note | None
    recalled: float | None  # the interactor's confidence

    @classmethod
    def read(cls, saved: Json, labels: Labels, store: Store, size: tuple[int, int]) -> "SavedShape":
        """Raises ValueError for one that is damaged."""
        values, kind, points = labels.values(saved), saved["type"], saved["points"]
        if len(points) < FEWEST_POINTS[kind] or (kind != "mask" and len(points) % 2):
            raise ValueError(f"a {kind} cannot have {len(points)} coordinates")
        patch = rle.decode(points, *size) if kind == "mask" else None
        recalled = notes.recall(store, patch) if patch and saved["source"] == "semi-auto" else None
        label, note = labels.classes[saved["label_id"]]["name"], Note.parse(values.get(NOTE["name"], ""))
        return cls(str(saved["id"]), label, saved, values.get(ROUGH["name"], "").lower() == "true", note, recalled)

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.label,)

    @property
    def is_prompt(self) -> bool:
        return bool(self.saved["type"] == "rectangle" or (self.saved["type"] == "polygon" and self.is_rough))

    @cached_property
    def check(self) -> str:
        """A prompt's covers its class too."""
        more = [self.saved.get("rotation") or 0, self.saved["label_id"]] if self.is_prompt else []
        return notes.checksum([*self.saved["points"], *more])

    @property
    def made(self) -> Note | None:
        """Its note, unless a hand has changed it since."""
        return self.note if self.note and self.note.check == self.check and not self.is_prompt else None

    @property
    def key(self) -> str:
        """The id by which the core knows it. A follow-up's copy has that of its original, even once it is edited."""
        return (self.note and self.note.copy_of) or self.id

    @property
    def state(self) -> ObjectState:
        return ObjectState(self.check, self.label)

    @property
    def places(self) -> list[Box]:
        return [self.bounds]

    @property
    def is_hand_made(self) -> bool:
        return self.confidence is None

    @property
    def tool(self) -> Tool:
        if self.is_prompt:
            return "box" if self.saved["type"] == "rectangle" else "contour"
        return self.note.tool if self.note else "box" if self.saved["source"] in ("auto", "semi-auto") else "polygon"

    @property
    def confidence(self) -> float | None:
        return self.made.confidence if self.made else self.recalled

    @cached_property
    def bounds(self) -> Box:
        if self.saved["type"] == "mask":
            left, top, right, bottom = self.saved["points"][-4:]
            return Box(left, top, right + 1, bottom + 1)
        return Box(*self._corners.min(axis=0).tolist(), *self._corners.max(axis=0).tolist())

    def prompt(self, height: int, width: int) -> Prompt:
        is_upright_box = self.saved["type"] == "rectangle" and not self.saved.get("rotation")
        return self.bounds if is_upright_box else Contour([self._corners.tolist()])

    def patch(self, height: int, width: int) -> Patch:
        if self.saved["type"] == "mask":
            return rle.decode(self.saved["points"], height, width)
        return Patch.of(fill(self.prompt(height, width), height, width))

    def outlined(self, found: Segmentation, labels: Labels) -> Json:
        """The shape to put beside this prompt. A label of type polygon can hold no mask."""
        kind = "polygon" if labels.classes[self.saved["label_id"]]["type"] == "polygon" else "mask"
        points = rle.encode(Patch.of(found.mask)) if kind == "mask" else np.round(outline(found.mask), 1).ravel()
        note = Note(tool=self.tool, confidence=round(found.confidence, 3), prompt=int(self.id), prompt_check=self.check)
        return self._twin(note, labels, type=kind, points=list(map(float, points)))

    def copied(self, frame: int, is_doubtful: bool, labels: Labels) -> Json:
        """For a follow-up."""
        note = Note(
            doubtful="yes" if is_doubtful else None, tool=self.tool, confidence=self.confidence, copy_of=self.key
        )
        return self._twin(note, labels, frame=frame)

    def _twin(self, note: Note, labels: Labels, **changes: Any) -> Json:
        """With the team's own attributes."""
        kept = ("type", "points", "frame", "label_id", "occluded", "z_order", "group")
        twin = {name: self.saved[name] for name in kept if name in self.saved} | changes
        signed = replace(note, check=notes.checksum(twin["points"]))
        values = labels.values(self.saved) | {ROUGH["name"]: "false", NOTE["name"]: str(signed)}
        return twin | {"source": "auto", "attributes": labels.attributes(twin["label_id"], values)}

    @property
    def _corners(self) -> np.ndarray:
        """A rectangle turns clockwise about its centre."""
        points = np.reshape(self.saved["points"], (-1, 2))
        if self.saved["type"] != "rectangle":
            return points
        (x0, y0), (x1, y1), centre, angle = *points[:2], points.mean(axis=0), self.saved.get("rotation") or 0
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        corners = np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)]) - centre
        return np.asarray(corners @ [[cos, sin], [-sin, cos]] + centre)
