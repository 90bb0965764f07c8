"""What an export is asked to write, and the counts of what it has written."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from suffice.consensus.verdict import ConsensusObject
from suffice.errors import SufficeError
from suffice.export.formats import ExportedImage
from suffice.export.reading import DecidedTask

COUNTS = "images", "objects", "others", "several_interpretations", "missed_objects", "class_conflicts"
SHEET = "doubtful.jpg"


@dataclass(frozen=True)
class ExportRequest:
    """What the admin asked `suffice export` to write, and where."""

    format: str
    output: Path
    all_interpretations: bool = False
    classes: Path | None = None
    report: Path | None = None
    split: tuple[int, ...] = ()  # each side's share in percent
    polygons: bool = False
    min_confidence: float = 0
    checked_only: bool = False
    contact_sheet: bool = False

    def __post_init__(self) -> None:
        if self.polygons and self.format != "coco":
            raise SufficeError("--polygons is for --format coco.")

    @property
    def is_one_file(self) -> bool:
        return self.format == "coco" and self.output.suffix.lower() == ".json"

    @property
    def sheet(self) -> Path:
        """Return where the contact sheet goes."""
        return self.output.with_suffix(f".{SHEET}") if self.is_one_file else self.output / SHEET

    def admits(self, found: ConsensusObject) -> bool:
        """Tell whether an object passes the filters. One that a hand drew has no confidence, and passes that one."""
        region = found.region
        is_unchecked = not found.support or region.drawn_box is not None
        is_weak = region.confidence is not None and region.confidence < self.min_confidence
        return not (is_weak or (self.checked_only and is_unchecked))


@dataclass
class ExportTotals:
    """Counts of what an export has written so far."""

    counts: Counter[str] = field(default_factory=lambda: Counter(dict.fromkeys(COUNTS, 0)))
    crowded: int = 0  # images with several objects
    sides: Counter[str] = field(default_factory=Counter)  # images on each side of a split
    uncompared: int = 0  # images that were split without being read
    validates_on_training: bool = False
    stale_images: int = 0  # that an earlier export left in the folder, and that this one has no labels for

    def add(self, entry: ExportedImage, decided: DecidedTask) -> None:
        """Count one more image."""
        verdict = decided.verdict
        chosen = len(entry.chosen)
        self.counts.update(
            images=1,
            objects=chosen,
            others=sum(not found.is_chosen for found in verdict.objects),
            several_interpretations=int(verdict.interpretations > 1),
            missed_objects=len(verdict.missed),
            class_conflicts=len(verdict.conflicts),
            model_labelled=int(not verdict.people),
            unlabeled=sum(found.region.label is None for found in entry.objects),
        )
        if entry.side:
            self.sides[entry.side] += 1
        if chosen > 1:
            self.crowded += 1
