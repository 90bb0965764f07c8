"""Are cheaper masks as good to train on? Jain & Grauman's Table 1, for sets that have one object an image.

Each class gets a classifier of superpixels, which learns from all of its images but one and is scored on that one.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from suffice.datasets.example import Example
from suffice.domain.prices import Prices
from suffice.errors import SufficeError
from suffice.evaluate.budget import schedule
from suffice.evaluate.papers.superpixels import appearance, means, region_classifier, superpixels
from suffice.evaluate.recordings import Ending, Recording, mask_of
from suffice.evaluate.replay import PAPER_TOOLS
from suffice.forecast.foreground import shrink
from suffice.imaging.masks import scale_mask
from suffice.imaging.shapes import iou
from suffice.runtime.progress import Track
from suffice.runtime.threads import in_threads, one_core_a_thread
from suffice.segment import Engine
from suffice.settings import Settings
from suffice.tools import POLYGON
from suffice.workspace import Workspace

TIGHT, CASCADE, SCHEDULED = "tight", "cascade", "scheduler"
FEWEST, MOST = 5, 30  # images of a class

Row = dict[str, object]


def by_class(examples: Sequence[Example]) -> dict[str, list[Example]]:
    """Return the first images of each class. That is a group of groups.csv or, without one, a whole set."""
    classes = defaultdict(list)
    for example in examples:
        classes[example.group if example.related else example.dataset].append(example)
    return {name: found[:MOST] for name, found in classes.items() if len(found) >= FEWEST}


def result_row(name: str, images: int, overlaps: Mapping[str, float], seconds: Mapping[str, float]) -> Row:
    """Return one line of the table, given each way of annotating's overlap and annotator seconds."""
    saved = {f"{way}_saves": round(1 - seconds[way] / (seconds[TIGHT] or 1), 3) for way in (CASCADE, SCHEDULED)}
    return {"class": name, "images": images, **{way: round(found, 3) for way, found in overlaps.items()}, **saved}


def compare(recorded: Mapping[Example, Recording], workspace: Workspace, settings: Settings, track: Track) -> list[Row]:
    """Return a row for each class. The scheduler gets the time that the cascade takes as its budget."""
    models, prices = workspace.models(settings), Prices.assumed(settings).tool_seconds
    classes = by_class(list(recorded))
    if not classes:
        raise SufficeError(f"No class has {FEWEST} images with a mask. groups.csv gives each image's class.")

    def row(name: str) -> Row:
        examples = classes[name]
        recordings = [recorded[example] for example in examples]
        tools = [each.forecast.tool_among([spec.name for spec in PAPER_TOOLS]) for each in recordings]
        seconds = {TIGHT: prices[POLYGON.name], CASCADE: fmean(prices[tool] for tool in tools)}
        scale = models.forecaster.scale(settings)
        seconds[SCHEDULED], scheduled = schedule(recordings, settings, scale, seconds[CASCADE])
        ways: dict[str, Sequence[Ending | None]] = {
            TIGHT: [Ending(POLYGON.name)] * len(tools),
            CASCADE: list(map(Ending, tools)),
            SCHEDULED: scheduled,
        }
        return result_row(name, len(examples), _overlaps(examples, ways, models.engine), seconds)

    with one_core_a_thread():
        return list(track(in_threads(row, classes), "Training classifiers", len(classes)))


def _overlaps(
    examples: Sequence[Example], ways: Mapping[str, Sequence[Ending | None]], engine: Engine
) -> dict[str, float]:
    """Return, for each way of annotating, the mean IoU of the classifier on the image that it was not trained on."""
    segments, features, truths, labels = [], [], [], defaultdict(list)
    for place, example in enumerate(examples):
        image, marks = example.load()
        small, truth = shrink(image), marks.truths[0]
        segments.append(superpixels(small))
        features.append(appearance(small, segments[-1]))
        truths.append(scale_mask(truth.mask, *small.shape[:2]))
        for way, endings in ways.items():
            mask = mask_of(endings[place], image, truth, example.prompts(truth), engine)
            labels[way].append(means(scale_mask(mask, *small.shape[:2]), segments[-1]) > 0.5)

    def overlap(way: str, left_out: int) -> float:
        others = [place for place in range(len(examples)) if place != left_out and ways[way][place]]
        known = [labels[way][place] for place in others]
        if not others or len(set(np.concatenate(known))) < 2:
            return 0
        classifier = region_classifier([features[place] for place in others], known)
        return iou(classifier.predict(features[left_out])[segments[left_out]], truths[left_out])

    return {way: fmean(overlap(way, place) for place in range(len(examples))) for way in ways}
