"""Scoring a model's masks against a single truth, and against the closest valid interpretation (Gurari et al. 3.3)."""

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
class ImageTruths:
    """The masks that count as right for one image."""

    dataset: str
    id: str  # which the model's mask is named after
    truths: list[Truth]  # the single truth first, then every other valid interpretation


def truths_of_examples(examples: Iterable[Example]) -> Iterator[ImageTruths]:
    """Yield the truths of a data set's images.

    The single truth is the set's own mask, or else the interpretation that most people drew.
    """
    for example in examples:
        try:
            image, marks = example.load()
        except ImageError as error:
            log.warning("%s is left out. %s", example.name, error)
            continue
        truths = []
        if marks.truths:
            all_objects = np.any([truth.mask for truth in marks.truths], axis=0)
            truths.append(Truth(all_objects, marks.truths[0].scored))
        answers = [[Region(Patch.of(drawing.mask))] for drawing in marks.drawings if drawing.mask.any()]
        truths += _valid_interpretations(answers, None, *image.shape[:2])
        yield ImageTruths(example.dataset, example.id, truths)


def truths_of_tasks(dataset: str, tasks: Iterable[DecidedTask]) -> Iterator[ImageTruths]:
    """Yield the truths of a project's tasks, each named as an export names it."""
    names = FileNames()
    for decided in tasks:
        name = names.claim(decided.task.files[0], decided.task.id).with_suffix("")
        people = [submission for submission in decided.submissions if submission.is_human]
        answers = [submission.regions for submission in people]
        yield ImageTruths(dataset, str(name), _valid_interpretations(answers, ground_truth(people), *decided.size))


def score(images: Iterable[ImageTruths], folder: Path) -> list[dict[str, object]]:
    """Score the masks in the folder, and return the rows of a table.

    Each set has a row for all of its images, and then one for those with several interpretations.
    """
    files = images_by_id(folder)
    ious = defaultdict(list)
    lacking = 0
    for image in images:
        if not image.truths:
            continue
        if image.id not in files:
            lacking += 1
            continue
        single, *others = image.truths
        mask = _read_mask(files[image.id], single.mask.shape)
        pair = single.iou(mask), max(truth.iou(mask) for truth in image.truths)
        ious[image.dataset, "all"].append(pair)
        if any(single.iou(other.mask) < SAME_OBJECT for other in others):
            ious[image.dataset, "ambiguous"].append(pair)
    if not ious:
        raise SufficeError(f"{folder} has no mask for an annotated image. Name each after its image, as in cat.png.")
    if lacking:
        log.warning("Images without a mask in %s are not scored: %d.", folder, lacking)
    columns = "set", "which", "images", "single_truth_iou", "closest_iou"
    rows = [(*key, len(pairs), *np.mean(pairs, axis=0).tolist()) for key, pairs in sorted(ious.items())]
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _valid_interpretations(
    answers: Sequence[Sequence[Region]], truth: int | None, height: int, width: int
) -> list[Truth]:
    """Return one fused mask for each interpretation. `truth` is the index of an answer that is ground truth."""
    everywhere = np.ones((height, width), bool)
    found = interpretations(dict(enumerate(answers)), truth)
    groups = [[votes[truth]] if truth in votes else list(votes.values()) for votes in found]
    return [Truth(fuse(group).whole(height, width) if group else ~everywhere, everywhere) for group in groups]


def _read_mask(path: Path, size: tuple[int, ...]) -> Mask:
    """Read a model's mask of that size.

    Any class number is the object, and so is any grey above half where the values reach that far.
    """
    try:
        with opened(read_file(path)) as picture:
            is_numbered = picture.mode[0] in "PI"
            values = np.array(picture) if is_numbered else np.array(picture.convert("RGB")).max(axis=2)
    except ImageError as error:
        raise SufficeError(f"{path} {error}.") from error
    if values.shape != size:
        raise SufficeError(f"{path} is not {size[1]} x {size[0]}, the size of its image.")
    return np.asarray(values > (0 if is_numbered or values.max() < 128 else 127))
