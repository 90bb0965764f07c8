"""Engines turn a box, a rough contour or clicks into a mask."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from suffice.imaging.images import Image, Mask
from suffice.imaging.shapes import Click, Prompt
from suffice.runtime import plugins


@dataclass(frozen=True, eq=False)
class Segmentation:
    mask: Mask
    """H x W, true on the object."""
    confidence: float
    """The mask's expected IoU with the object, from 0 to 1."""


class Engine(Protocol):
    def segment(self, image: Image, prompt: Prompt | None = None, clicks: Sequence[Click] = ()) -> Segmentation:
        """The object that `prompt` encloses in an H x W x 3 RGB `uint8` image. Safe across threads.

        Clicks correct a prompt, or stand in for one.
        """


@runtime_checkable
class Preparing(Protocol):
    """An engine whose first prompt on an image is slow, unless the image has been prepared."""

    def prepare(self, image: Image) -> None: ...


def load_engine(name: str = "grabcut") -> Engine:
    """The engine of that name: "grabcut" or "sam2"."""
    engine: Engine = plugins.load("engine", name)()
    return engine
