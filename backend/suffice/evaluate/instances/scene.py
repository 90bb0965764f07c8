"""One image with its true objects, and the masks that the simulated annotator gets from the engine there.

Every mask is kept in the store, so a replay is slow only once. The same seed gives every method the same slips.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suffice.datasets.prompts import random_box, random_contour
from suffice.domain.clicks import after_clicks
from suffice.domain.proposals import Proposal
from suffice.domain.submissions import FinishedImage, MarkedObject
from suffice.errors import PromptError
from suffice.evaluate.clicks import click_until_right
from suffice.forecast.model_set import ModelSet
from suffice.imaging.images import Mask
from suffice.imaging.patches import PackedPatch, Patch
from suffice.imaging.shapes import iou
from suffice.propose.scoring import Outcome
from suffice.schemas import Schema, stored
from suffice.segment.clicks import VERSION as CLICKS_VERSION
from suffice.store import Store
from suffice.tools import BOX, TOOLS, Tool

RECIPE = "instances replay 1"


@stored("place", "label", "mask", "iou", "tool", "confidence", "chance", "clicks")
@dataclass(frozen=True)
class Mark:
    """One mask in an answer, with what only the simulation knows of it."""

    place: int | None  # of the true object that it shows; None if it is spurious
    label: str | None
    mask: PackedPatch
    iou: float  # with that object
    tool: Tool
    confidence: float | None
    chance: float | None = None  # if it is a proposal
    clicks: int = 0


MARK = Schema(Mark, "A replay's mask")


class Scene:
    """A finished image on which a replay works. One thread may use it at a time."""

    def __init__(self, source: FinishedImage, seed: int, models: ModelSet, store: Store) -> None:
        self.source, self._models, self._store = source, models, store
        image = source.read_image()
        self.size = image.shape[0], image.shape[1]
        self.objects = [found for found in source.read_objects(*self.size) or () if found.patch.area]
        truths = repr([(PackedPatch.of(found.patch), found.label) for found in self.objects])
        self.digest = hashlib.sha256(image.tobytes() + truths.encode()).hexdigest()
        self.largest = max(range(len(self.objects)), key=lambda place: self.objects[place].patch.area, default=None)
        self._seed = seed, int(self.digest[:8], 16)
        self._recipe = f"{RECIPE}/{models.engine_key}/{seed}"
        self._known, self._is_saved = store.masks(self.digest, self._recipe), True

    def random(self, *purpose: object) -> np.random.Generator:
        """Return the same random numbers whenever the purpose is the same."""
        return np.random.default_rng([*self._seed, *repr(purpose).encode()])

    def remembered(self, key: str, make: Callable[[], Any]) -> Any:
        """Return the JSON value under that key, which is made only the first time."""
        if key not in self._known:
            self._known[key], self._is_saved = make(), False
        return self._known[key]

    def save(self) -> None:
        if not self._is_saved:
            self._store.save_masks(self.digest, self._recipe, self._known)
            self._is_saved = True

    def drawn(self, place: int, tool: Tool, attempt: int = 0) -> Mark | None:
        """Return the mask from a prompt that is anywhere from tight to careless, or None if that misses the image."""
        true, spec, again = self.objects[place], TOOLS[tool], [attempt] * bool(attempt)
        if spec.is_exact:
            return Mark(place, true.label, PackedPatch.of(true.patch), 1, tool, None)

        def draw() -> dict[str, Any]:
            truth, prompting = true.patch.whole(*self.size), random_box if spec.shape == "box" else random_contour
            try:
                made = self._models.engine.segment(
                    self.source.read_image(), prompting(truth, self.random(spec.shape, place, *again))
                )
            except PromptError:
                return {}
            return MARK.dump(
                Mark(place, true.label, _packed(made.mask), iou(made.mask, truth), tool, round(made.confidence, 3))
            )

        found = self.remembered(" ".join(map(str, [spec.shape, place, *again])), draw)
        return replace(MARK.load(found), tool=tool) if found else None

    def clicked(self, mark: Mark) -> Mark:
        """Return a true object's mask after the clicks that the annotator gives it."""
        assert mark.place is not None
        truth, random = self.objects[mark.place].patch, self.random("clicks", mark.place)

        def click() -> dict[str, Any]:
            image, wanted = self.source.read_image(), truth.whole(*self.size)
            mask = mark.mask.unpack().whole(*self.size)
            clicks, mask = click_until_right(self._models.engine, image, wanted, mask, np.ones(self.size, bool), random)
            return MARK.dump(replace(mark, mask=_packed(mask), iou=iou(mask, wanted), clicks=clicks))

        digest = hashlib.sha256(repr(mark.mask).encode()).hexdigest()[:12]
        after = MARK.load(self.remembered(f"clicked {mark.place} {digest} {CLICKS_VERSION}", click))
        confidence = mark.confidence and after_clicks(mark.confidence, after.clicks)
        chance = None if after.clicks else mark.chance
        return replace(mark, mask=after.mask, iou=after.iou, confidence=confidence, chance=chance, clicks=after.clicks)

    def matched(self, proposals: Sequence[Proposal]) -> list[Mark]:
        """Return the proposals, each with the true object that it outlines, whatever its class."""
        found = [MarkedObject(proposal.mask.unpack(), None, score=proposal.chance) for proposal in proposals]
        outcome = Outcome.of(found, self.objects)
        return [
            Mark(place, proposal.label, proposal.mask, overlap, BOX.name, proposal.confidence, proposal.chance)
            for proposal, place, overlap in zip(proposals, outcome.matches, outcome.ious, strict=True)
        ]

    def answered(self, marks: Mapping[str, Mark]) -> FinishedImage:
        """Return the image as a proposer learns from it, with those masks in the place of its true objects."""
        objects = [MarkedObject(mark.mask.unpack(), mark.label) for mark in marks.values()]
        return replace(self.source, read_objects=lambda *_: objects, classes=tuple(found.label for found in objects))

    def is_right(self, mark: Mark) -> bool:
        return mark.place is not None and mark.label == self.objects[mark.place].label

    def score(self, marks: Sequence[Mark]) -> tuple[float, int]:
        """Return the summed IoU of the right masks, and the true objects and spurious masks that it is shared among."""
        spurious = sum(mark.place is None for mark in marks)
        return sum(mark.iou for mark in marks if self.is_right(mark)), len(self.objects) + spurious


def _packed(mask: Mask) -> PackedPatch:
    return PackedPatch.of(Patch.of(mask))
