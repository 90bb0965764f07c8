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
from suffice.tools import Tool

RECIPE = "cvat-interactor"


@stored("doubtful", "tool", "confidence", "prompt", "prompt_check", "copy_of", "check")
@dataclass(frozen=True, kw_only=True)
class Note:
    """Written as `name=value` pairs, which annotators can read."""

    doubtful: Literal["yes"] | None = None
    tool: Tool
    confidence: Annotated[float | None, Field(ge=0, le=1)] = None
    prompt: int | None = None  # the id of its box or rough polygon
    prompt_check: str | None = None
    copy_of: str | None = None  # in a follow-up: the region of the earlier answer
    check: str = ""  # its own checksum. Without a match, a hand has changed it

    @classmethod
    def parse(cls, text: str) -> "Note | None":
        try:
            return SCHEMA.load(dict(re.findall(r"(\w+)=(\S+)", text)))
        except DamagedRecord:
            return None

    def __str__(self) -> str:
        return " ".join(f"{name}={value}" for name, value in SCHEMA.dump(self, exclude_none=True).items())


SCHEMA = Schema(Note, "A mask's note")


def checksum(points: Sequence[float]) -> str:
    return hashlib.sha256(np.round(np.multiply(points, 10)).astype(np.int64).tobytes()).hexdigest()[:8]


def remember(store: Store, patch: Patch, confidence: float) -> None:
    """An interactor is not told which image it works on, and CVAT keeps only the mask. So that is the key."""
    store.save_masks(_digest(patch), RECIPE, {"confidence": round(confidence, 3)})


def recall(store: Store, patch: Patch) -> float | None:
    return store.masks(_digest(patch), RECIPE).get("confidence")


def _digest(patch: Patch) -> str:
    """Without its place, which a region of interest shifts."""
    return hashlib.sha256(repr(patch.mask.shape).encode() + np.packbits(patch.mask).tobytes()).hexdigest()
