"""What Suffice knows of an outline that it made: in the outline's own attribute, or else in the store."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from suffice.errors import DamagedRecord
from suffice.imaging.patches import Patch
from suffice.schemas import Schema, stored
from suffice.store import Store
from suffice.tools import TOOLS, Tool

RECIPE = "cvat-interactor"


@stored("doubtful", "tool", "confidence", "chance", "among", "prompt", "prompt_check", "copy_of", "check")
@dataclass(frozen=True, kw_only=True)
class Note:
    """Says where an outline came from. It is written as `name=value` pairs, which annotators can read."""

    doubtful: Literal["yes"] | None = None
    tool: Tool
    confidence: Annotated[float | None, Field(ge=0, le=1)] = None
    chance: Annotated[float | None, Field(ge=0, le=1)] = None  # of being right, if a model proposed it
    among: Annotated[int | None, Field(ge=1)] = None  # the proposals that its image then opened with
    prompt: int | None = None  # the id of its box or rough polygon
    prompt_check: str | None = None  # that prompt's checksum when the outline was made
    copy_of: str | None = None  # in a follow-up: the region of the earlier answer
    check: str = ""  # its own checksum. Without a match, a hand has changed it

    @classmethod
    def parse(cls, text: str) -> "Note | None":
        """Read a note from an attribute's text, or return None if that holds none.

        A tool that has been uninstalled is read as the quickest, so that the outline stays linked to its prompt.
        """
        fields = dict(re.findall(r"(\w+)=(\S+)", text))
        if "check" in fields and fields.get("tool") not in TOOLS.names:
            fields["tool"] = TOOLS.quickest.name
        try:
            return SCHEMA.load(fields)
        except DamagedRecord:
            return None

    def __str__(self) -> str:
        return " ".join(f"{name}={value}" for name, value in SCHEMA.dump(self, exclude_none=True).items())


SCHEMA = Schema(Note, "A mask's note")


def checksum(points: Sequence[float]) -> str:
    """Return a short hash of the coordinates, each rounded to a tenth of a pixel."""
    return hashlib.sha256(np.round(np.multiply(points, 10)).astype(np.int64).tobytes()).hexdigest()[:8]


def remember_confidence(store: Store, patch: Patch, confidence: float) -> None:
    """Store the interactor's confidence in a mask that it has made.

    An interactor is not told which image it works on, and CVAT keeps only the mask, so the mask is the key. The engine
    is no part of it, since whoever reads the mask cannot know which one the interactor ran.
    """
    store.save_masks(_digest(patch), RECIPE, {"confidence": round(confidence, 3)})


def recall_confidence(store: Store, patch: Patch) -> float | None:
    """Return the interactor's confidence in exactly this mask, or None if it made no such mask."""
    return store.masks(_digest(patch), RECIPE).get("confidence")


def _digest(patch: Patch) -> str:
    """Hash the mask without its position, which a region of interest shifts."""
    return hashlib.sha256(repr(patch.mask.shape).encode() + np.packbits(patch.mask).tobytes()).hexdigest()
