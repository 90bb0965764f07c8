"""Whether an image is ambiguous, from people's judgments or their drawings (Gurari et al. 3.1 and 3.2)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from suffice.consensus.matching import SAME_OBJECT
from suffice.domain.submissions import Drawing, Judgment
from suffice.imaging.shapes import iou
from suffice.sources.table import format_table, read_table

COLUMNS = "id", "judge", "same_object"
ANSWERS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
FEWEST_JUDGES = 3


@dataclass(frozen=True)
class Agreement:
    """Counts of images, by who finds them ambiguous."""

    both: int
    judges_only: int
    drawings_only: int
    neither: int

    @classmethod
    def of(cls, pairs: Iterable[tuple[bool | None, bool | None]]) -> "Agreement":
        """Count pairs of an image's ambiguity by its judges and by its drawings, leaving out any that lacks one."""
        counts = Counter(pairs)
        return cls(counts[True, True], counts[True, False], counts[False, True], counts[False, False])

    @property
    def images(self) -> int:
        return self.both + self.judges_only + self.drawings_only + self.neither

    def sentence(self) -> str:
        if not self.images:
            return "No image has both a verdict of judges and two people's drawings."
        return (
            f"Judgments and drawings agree on {(self.both + self.neither) / self.images:.0%} of {self.images} images: "
            f"{self.both} are ambiguous by both, {self.neither} by neither, {self.judges_only} only to the judges and "
            f"{self.drawings_only} only by the drawings."
        )


def drawn_ambiguous(drawings: Sequence[Drawing]) -> bool | None:
    """Tell whether someone drew several objects, or two people drew different ones. It takes two people to tell."""
    if len(drawings) < 2:
        return None
    if any(len(drawing.objects) > 1 for drawing in drawings):
        return True
    masks = [drawing.mask for drawing in drawings]
    return any(iou(*pair) < SAME_OBJECT for pair in combinations(masks, 2))


def judged_ambiguous(judgments: Iterable[Judgment]) -> dict[str, bool]:
    """Return whether most judges find it ambiguous, for each image that has enough judges and no tie.

    A judge's last word counts.
    """
    votes: dict[str, dict[str, bool]] = defaultdict(dict)
    for judgment in judgments:
        votes[judgment.image][judgment.judge] = judgment.same_object
    return {
        image: 2 * sum(found.values()) < len(found)
        for image, found in votes.items()
        if len(found) >= FEWEST_JUDGES and 2 * sum(found.values()) != len(found)
    }


def read_judgments(path: Path) -> list[Judgment]:
    """Read a CSV that has COLUMNS."""
    table = read_table(path, COLUMNS)
    answers = [ANSWERS.get(answer.lower()) for answer in table.texts("same_object")]
    if None in answers:
        row = answers.index(None)
        raise table.refuse(row, f"same_object is {table.texts('same_object')[row]!r}. Write yes or no.")
    return list(map(Judgment, table.texts("id"), table.texts("judge"), map(bool, answers)))


def format_judgments(judgments: Iterable[Judgment]) -> str:
    """Return the CSV that `read_judgments` reads."""
    rows = [(judgment.image, judgment.judge, "yes" if judgment.same_object else "no") for judgment in judgments]
    return format_table({name: [row[index] for row in rows] for index, name in enumerate(COLUMNS)})
