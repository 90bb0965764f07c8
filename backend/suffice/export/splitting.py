"""Splitting an export for training, validation and testing. An image keeps its side for good."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from suffice.domain.submissions import AnnotatedTask
from suffice.errors import ImageError, SufficeError
from suffice.imaging.images import decode_image
from suffice.imaging.likeness import groups_of, likeness
from suffice.runtime.threads import in_threads
from suffice.schemas import Schema, stored
from suffice.store import Store

log = logging.getLogger(__name__)

SIDES = "train", "val", "test"
NO_OBJECT = ""  # stands for a class, so that empty images are shared out too


def parse_split(text: str) -> tuple[int, ...]:
    """Read the sides' shares in percent.

    >>> parse_split("80/10/10")
    (80, 10, 10)
    """
    parts = re.split(r"\s*[/:,]\s*", text.replace("%", "").strip())
    shares = tuple(int(part) if part.isdecimal() else 0 for part in parts)
    if len(shares) not in (2, 3) or sum(shares) != 100 or not all(shares):
        raise SufficeError(f"--split takes two or three shares that add up to 100, as 80/20 or 80/10/10, not {text!r}.")
    return shares


@stored("sides", "hashes", "counts")
@dataclass
class SplitRecord:
    """What earlier exports of a project have decided, for one choice of shares."""

    sides: dict[str, str] = field(default_factory=dict)  # by an image's task and name
    hashes: dict[str, str] = field(default_factory=dict)  # by the same
    counts: dict[str, dict[str, int]] = field(default_factory=dict)  # of the images on each side, by class


SCHEMA = Schema(SplitRecord, "A project's split")


class Split:
    """Gives each new image the side of its near-duplicates, or else the side that most lacks its classes."""

    def __init__(self, store: Store, project: str, shares: tuple[int, ...]) -> None:
        self.shares = dict(zip(SIDES, shares, strict=False))
        self.uncompared = 0  # images that could not be read, so that their near-duplicates are unknown
        self._store, self._key = store, f"{project} {'/'.join(map(str, shares))}"
        self._record = store.record(self._key, "split", SCHEMA)
        self._groups: dict[str, int] = {}  # by image
        self._group_sides: dict[int, str] = {}

    def compare(self, tasks: Iterable[AnnotatedTask], read: Callable[[AnnotatedTask], bytes]) -> None:
        """Find the near-duplicates among the tasks and the earlier images. Each image is read once, ever."""

        def hashed(task: AnnotatedTask) -> tuple[str, str | None]:
            try:
                return _key(task), likeness(decode_image(read(task)))
            except ImageError:
                return _key(task), None

        hashes = self._record.hashes
        for key, found in in_threads(hashed, (task for task in tasks if _key(task) not in hashes)):
            if found is None:
                self.uncompared += 1
            else:
                hashes[key] = found
        self._groups = dict(zip(hashes, groups_of(list(hashes.values())), strict=True))
        earlier: dict[int, Counter[str]] = defaultdict(Counter)
        for key in self._record.sides.keys() & self._groups.keys():
            earlier[self._groups[key]][self._record.sides[key]] += 1
        self._group_sides = {group: max(sorted(sides), key=sides.__getitem__) for group, sides in earlier.items()}
        if torn := sum(len(sides) > 1 for sides in earlier.values()):
            log.warning("Earlier exports put %d groups of near-duplicates on two sides, where they stay.", torn)

    def side(self, task: AnnotatedTask, classes: Collection[str]) -> str:
        """Return the side of a task whose image has those classes."""
        key, record = _key(task), self._record
        if key not in record.sides:
            counts = [record.counts.setdefault(name, {}) for name in sorted(set(classes)) or [NO_OBJECT]]
            side = max(self.shares, key=lambda side: sum(self._lack(side, count) for count in counts))
            record.sides[key] = self._group_sides.setdefault(self._groups[key], side) if key in self._groups else side
            for count in counts:
                count[record.sides[key]] = count.get(record.sides[key], 0) + 1
        return record.sides[key]

    def save(self) -> None:
        self._store.save_document(self._key, "split", SCHEMA.dump(self._record))

    def _lack(self, side: str, count: dict[str, int]) -> float:
        """Return how far a side is below its share of one class. A rare class weighs more than a common one."""
        total = sum(count.values()) + 1
        return (self.shares[side] / 100 * total - count.get(side, 0)) / total


def _key(task: AnnotatedTask) -> str:
    return f"{task.id} {task.files[0]}"
