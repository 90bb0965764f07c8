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
        """Each pair is (judged, drawn). Those that lack either are not counted."""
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
    """Someone drew several objects, or two people drew different ones. It takes two people to tell."""
    if len(drawings) < 2:
        return None
    masks = [each.mask for each in drawings]
    return any(len(each.objects) > 1 for each in drawings) or any(
        iou(*pair) < SAME_OBJECT for pair in combinations(masks, 2)
    )


def judged_ambiguous(judgments: Iterable[Judgment]) -> dict[str, bool]:
    """By majority, for each image that has enough judges and no tie. A judge's last word counts."""
    votes: dict[str, dict[str, bool]] = defaultdict(dict)
    for each in judgments:
        votes[each.image][each.judge] = each.same_object
    return {
        image: 2 * sum(found.values()) < len(found)
        for image, found in votes.items()
        if len(found) >= FEWEST_JUDGES and 2 * sum(found.values()) != len(found)
    }


def read_judgments(path: Path) -> list[Judgment]:
    sheet = read_table(path, COLUMNS)
    answers = [ANSWERS.get(answer.lower()) for answer in sheet.texts("same_object")]
    if None in answers:
        row = answers.index(None)
        raise sheet.refuse(row, f"same_object is {sheet.texts('same_object')[row]!r}. Write yes or no.")
    return list(map(Judgment, sheet.texts("id"), sheet.texts("judge"), map(bool, answers)))


def format_judgments(judgments: Iterable[Judgment]) -> str:
    rows = [(each.image, each.judge, "yes" if each.same_object else "no") for each in judgments]
    return format_table({name: [row[index] for row in rows] for index, name in enumerate(COLUMNS)})
