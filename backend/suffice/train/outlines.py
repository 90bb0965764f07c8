"""Teaching an engine's box network the way in which one team outlines its objects."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from statistics import fmean

import numpy as np

from suffice.datasets.example import Example, Truth
from suffice.datasets.prompts import random_box
from suffice.errors import ImageError
from suffice.imaging.images import Image, Mask
from suffice.imaging.masks import stretch
from suffice.imaging.shapes import Box, bounding_box, box_area, whole_pixels
from suffice.runtime.progress import Track
from suffice.runtime.threads import in_threads
from suffice.segment.boxes.network import BoxNetwork
from suffice.segment.boxes.window import BoxWindow
from suffice.segment.engines import Adaptable, Engine
from suffice.train.box_network import fit_box_network
from suffice.train.scores import Contest

MOST_IMAGES, MOST_OBJECTS = 200, 10  # the second of each image
BOXES = 3  # around each object, anywhere from tight to careless
FEWEST_STEPS, MOST_STEPS = 100, 400

Outlined = tuple[Image, list[tuple[Truth, Box]]]


def adapt(
    name: str, engine: Adaptable, tune: Sequence[Example], test: Sequence[Example], track: Track
) -> tuple[BoxNetwork, Contest] | None:
    """Train the engine's box network further. Return it with its contest on `test`, or None if nothing is usable."""
    tune, test = tune[-MOST_IMAGES:], test[-MOST_IMAGES:]
    reading = in_threads(lambda example: training_windows(engine, *outlined(example, BOXES)), tune)
    by_image = [windows for windows in track(reading, "Reading outlines", len(tune)) if windows]
    if not by_image:
        return None
    windows, chances = np.concatenate(by_image), chances_of(by_image)
    count = int(np.clip(len(windows) // 2, FEWEST_STEPS, MOST_STEPS))
    steps = track(range(count), "Learning the team's outlines", count)
    network = fit_box_network(windows, chances, steps, count, engine.box_network)

    scoring = in_threads(partial(_shortfalls, [engine, engine.with_box_network(network)]), test)
    pairs = [pair for found in track(scoring, "Scoring the outlines", len(test)) for pair in found]
    if not pairs:
        return None
    before, after = map(fmean, zip(*pairs, strict=True))
    return network, Contest("outlines", name, len(pairs), before, after)


def outlined(example: Example, boxes: int) -> Outlined:
    """Return the image, with so many simulated boxes for each of some of its objects. An unreadable one has none."""
    with suppress(ImageError):  # reading the samples reports it
        image, marks = example.load()
        random = np.random.default_rng(list(example.name.encode()))
        chosen = [marks.truths[place] for place in random.permutation(len(marks.truths))[:MOST_OBJECTS]]
        return image, [(truth, _box(truth.mask, random)) for truth in chosen for _ in range(boxes)]
    return np.zeros((1, 1, 3), np.uint8), []


def training_windows(engine: Adaptable, image: Image, objects: Sequence[tuple[Truth, Box]]) -> list[np.ndarray]:
    """Return each box's window as `fit_box_network` takes it."""
    found = zip(engine.box_windows(image, [box for _, box in objects]), objects, strict=True)
    return [
        np.dstack([planes, _cells(truth.mask, window), _cells(truth.scored, window)]).astype(np.float16)
        for (window, planes), (truth, _) in found
    ]


def chances_of(by_image: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
    """Return how often to draw each window. An image's objects resemble each other, so in a crowd each counts less."""
    weights = np.array([len(windows) ** -0.5 for windows in by_image for _ in windows])
    return np.asarray(weights / weights.sum())


def _box(mask: Mask, random: np.random.Generator) -> Box:
    box = random_box(mask, random)
    return box if box_area(whole_pixels(box, *mask.shape)) else bounding_box(mask)


def _cells(mask: Mask, window: BoxWindow) -> np.ndarray:
    """Return the share of each of the window's cells that the mask covers."""
    grid = window.level.grid
    near = mask[int(grid.place.y0) : int(grid.place.y1), int(grid.place.x0) : int(grid.place.x1)]
    return window.grid.resample(stretch(near, grid.height, grid.width), grid)


def _shortfalls(engines: Sequence[Engine], example: Example) -> list[list[float]]:
    """Return one less each engine's IoU, for each of the image's objects."""
    image, objects = outlined(example, 1)
    return [[1 - truth.iou(engine.segment(image, box).mask) for engine in engines] for truth, box in objects]
