"""A trained proposer as it is stored: one safetensors file, with its record in the header."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from suffice.domain.proposals import CheckPrices, Outlook
from suffice.errors import DamagedRecord, SufficeError
from suffice.propose.scoring import Scorecard
from suffice.runtime.files import write_whole
from suffice.schemas import Schema, stored
from suffice.segment.fingerprints import short_digest
from suffice.settings import Kind

FILE = "proposer.safetensors"  # in a folder of models
HEADS = 3  # each is trained without a third of the images, and is scored on those
RECORD, CHECKSUM = "suffice", "checksum"  # keys of the header


@stored("kind", "classes", "zoom", "refines", "networks")
@dataclass(frozen=True)
class Design:
    """What a proposer was learned for, and how it looks at an image."""

    kind: Kind
    classes: tuple[str, ...]  # none, if its examples had none
    zoom: int  # tiles along an image's longer side
    refines: bool  # whether SAM gives a second opinion on each object
    networks: str  # the version of the pretrained networks


@stored("design", "folds", "scorecard")
@dataclass(frozen=True)
class _Record:
    design: Design
    folds: dict[str, int]
    scorecard: Scorecard


SCHEMA = Schema(_Record, "A proposer")


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A proposer's weights, and its record on the images that each of its heads was not trained on."""

    design: Design
    arrays: dict[str, np.ndarray]
    folds: dict[str, int]  # by the digest of each image that it learned from: the head that has not seen it
    scorecard: Scorecard

    @property
    def classes(self) -> tuple[str, ...]:
        return self.design.classes

    def outlook(self, prices: CheckPrices, goes_on_learning: bool) -> Outlook:
        return self.scorecard.own_outlook(prices, len(self.folds) if goes_on_learning else None)

    @cached_property
    def version(self) -> str:
        """Return a digest of its weights and of its design."""
        weights = b"".join(self.arrays[name].tobytes() for name in sorted(self.arrays))
        return short_digest(weights + repr((self.design, self.scorecard.calibration)).encode())

    @classmethod
    def read(cls, path: Path) -> "TrainedModel":
        """Read a proposer's file. Refuse one that is damaged, or from a newer release."""
        try:
            with safe_open(path, "numpy") as file:
                header = file.metadata()
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118, since it is no dict
            record = SCHEMA.load(json.loads(header[RECORD]))
            model = cls(record.design, arrays, record.folds, record.scorecard)
            if model.version != header[CHECKSUM]:
                raise ValueError("its checksum does not match")
        except (DamagedRecord, KeyError, OSError, SafetensorError, TypeError, ValueError) as error:
            raise SufficeError(f"The proposer in {path} is damaged, and has to be learned again.") from error
        return model

    def save(self, path: Path) -> None:
        """Write the file in one step, so that a reader gets the old proposer or the new one."""
        record = json.dumps(SCHEMA.dump(_Record(self.design, self.folds, self.scorecard)))
        write_whole(path, save(self.arrays, {RECORD: record, CHECKSUM: self.version}))

    def require_fit(self, kind: Kind, networks: str) -> None:
        """Refuse a proposer that was learned for another kind of project, or on other pretrained weights."""
        if kind != self.design.kind:
            raise SufficeError(f"The proposer was learned for the kind {self.design.kind}, and this work is {kind}.")
        if networks != self.design.networks:
            raise SufficeError(
                "The proposer was learned on other weights than the settings `backbone` and `sam2` name."
            )
