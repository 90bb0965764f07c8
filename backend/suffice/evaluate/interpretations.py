"""A model's masks against a single truth, and against the closest valid interpretation (Gurari et al. 3.3)."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from suffice.consensus.fusion import fuse
from suffice.consensus.matching import SAME_OBJECT
from suffice.consensus.verdict import ground_truth, interpretations
from suffice.datasets.example import Example, Truth
from suffice.datasets.folder import images_by_id
from suffice.domain.submissions import Region
from suffice.errors import ImageError, SufficeError
from suffice.export.naming import FileNames
from suffice.export.reading import DecidedTask
from suffice.imaging.images import Mask, opened, read_file
from suffice.imaging.patches import Patch

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Readings:
    dataset: str
    id: str  # which the model's mask is named after
    truths: list[Truth]  # the single truth first, then every other valid interpretation


def of_examples(examples: Iterable[Example]) -> Iterator[Readings]:
    """The single truth is the set's own mask, or else the interpretation that most people drew."""
    for example in examples:
        try:
            image, marks = example.load()
        except ImageError as error:
            log.warning("%s is left out. %s", example.name, error)
            continue
        own = [Truth(np.any([each.mask for each in marks.truths], axis=0), first.scored) for first in marks.truths[:1]]
        answers = [[Region(Patch.of(each.mask))] for each in marks.drawings if each.mask.any()]
        yield Readings(example.dataset, example.id, own + _valid(answers, None, *image.shape[:2]))


def of_tasks(dataset: str, tasks: Iterable[DecidedTask]) -> Iterator[Readings]:
    """Named as an export names them."""
    names = FileNames()
    for decided in tasks:
        name = names.claim(decided.task.files[0], decided.task.id).with_suffix("")
        people = [each for each in decided.submissions if each.is_human]
        answers = [each.regions for each in people]
        yield Readings(dataset, str(name), _valid(answers, ground_truth(people), *decided.size))


def score(readings: Iterable[Readings], folder: Path) -> list[dict[str, object]]:
    """For each set: all of its images, and then those with several interpretations."""
    files, ious, lacking = images_by_id(folder), defaultdict(list), 0
    for each in (each for each in readings if each.truths):
        if each.id not in files:
            lacking += 1
            continue
        mask = _read_mask(files[each.id], each.truths[0].mask.shape)
        found = [truth.iou(mask) for truth in each.truths]
        is_ambiguous = any(each.truths[0].iou(other.mask) < SAME_OBJECT for other in each.truths[1:])
        for images in ("all", "ambiguous")[: 1 + is_ambiguous]:
            ious[each.dataset, images].append((found[0], max(found)))
    if not ious:
        raise SufficeError(f"{folder} has no mask for an annotated image. Name each after its image, as in cat.png.")
    if lacking:
        log.warning("Images without a mask in %s are not scored: %d.", folder, lacking)
    columns = "set", "which", "images", "single_truth_iou", "closest_iou"
    rows = [(*key, len(pairs), *np.mean(pairs, axis=0).tolist()) for key, pairs in sorted(ious.items())]
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _valid(answers: Sequence[Sequence[Region]], truth: int | None, height: int, width: int) -> list[Truth]:
    everywhere = np.ones((height, width), bool)
    found = interpretations(dict(enumerate(answers)), truth)
    groups = [[votes[truth]] if truth in votes else list(votes.values()) for votes in found]
    return [Truth(fuse(group).whole(height, width) if group else ~everywhere, everywhere) for group in groups]


def _read_mask(path: Path, size: tuple[int, ...]) -> Mask:
    """Any class number is the object, and so is any grey above half where the values reach that far."""
    try:
        with opened(read_file(path)) as picture:
            is_numbered = picture.mode[0] in "PI"
            values = np.array(picture) if is_numbered else np.array(picture.convert("RGB")).max(axis=2)
    except ImageError as error:
        raise SufficeError(f"{path} {error}.") from error
    if values.shape != size:
        raise SufficeError(f"{path} is not {size[1]} x {size[0]}, the size of its image.")
    return np.asarray(values > (0 if is_numbered or values.max() < 128 else 127))
