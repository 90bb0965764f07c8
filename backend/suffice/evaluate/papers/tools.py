"""What Jain & Grauman's predictor and its baselines see of each image (sections 3.2, 3.3 and 4)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from suffice.evaluate.papers import difficulty
from suffice.evaluate.papers.superpixels import estimate, superpixels
from suffice.forecast.foreground import Prompts, simulate_prompts
from suffice.imaging.images import Image, Mask
from suffice.imaging.masks import scale_mask
from suffice.imaging.shapes import fill
from suffice.runtime.progress import Track
from suffice.runtime.threads import in_threads
from suffice.segment import Engine
from suffice.train.samples import Sample

MARGIN = 20  # pixels by which the paper dilates a mask to simulate its contour
TRUE = "true"  # the origin of prompts that are made from the true mask

MaskKey = tuple[str, str, str]  # where the prompt came from, the engine, and the tool
Described = dict[MaskKey, dict[str, float]]  # one object's features by name, for each mask that was made of it


@dataclass(frozen=True)
class DifficultyFeatures:
    """The 17 features of each engine's masks, from true prompts and from estimated ones."""

    names: list[str]
    features: dict[MaskKey, np.ndarray]  # a row for each object; NaN where its image has no estimate

    @classmethod
    def of(
        cls,
        samples: Sequence[Sample],
        salient: Mapping[str, Mapping[Sample, Mask]],
        engines: Mapping[str, Engine],
        track: Track,
    ) -> "DifficultyFeatures":
        """Run the engines on each sample's true and estimated prompts, and describe their masks.

        `salient` holds sets of foreground estimates by name, each as large as its sample's view.
        """
        found = in_threads(lambda sample: superpixels(sample.view.small), samples)
        segments = dict(zip(samples, track(found, "Finding superpixels", len(samples)), strict=True))
        estimates = {name: _refined(masks, segments) for name, masks in salient.items()}

        described = in_threads(lambda sample: _describe(sample, segments[sample], estimates, engines), samples)
        rows = [row for objects in track(described, "Finding the paper's features", len(samples)) for row in objects]
        fullest = max(rows, key=len)
        names = list(next(iter(fullest.values())))
        unknown = dict.fromkeys(names, np.nan)
        features = {key: np.array([list(row.get(key, unknown).values()) for row in rows]) for key in fullest}
        return cls(names, features)


def global_features(image: Image) -> np.ndarray:
    """Return a 12-bin colour histogram, the colours' variance, and last Otsu's separability."""
    pixels = image.reshape(-1, 3)
    histogram = [np.bincount(channel >> 6, minlength=4) / len(pixels) for channel in pixels.T]
    return np.concatenate([*histogram, [pixels.var(axis=0).sum(), separability(image)]])


def separability(image: Image) -> float:
    """Return the share of the grey levels' variance that lies between the two sides of Otsu's threshold."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    bright = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1] > 0
    within = sum(grey[side].var() * side.mean() for side in (bright, ~bright) if side.any())
    return float(1 - within / grey.var()) if grey.var() else 0


def _describe(
    sample: Sample, segments: np.ndarray, estimates: Mapping[str, Mapping[Sample, Mask]], engines: Mapping[str, Engine]
) -> list[Described]:
    """Return the features of each of the sample's objects. They share those from the image's estimated prompts."""
    image, marks = sample.example.load()
    small = sample.view.small

    def describe_masks(origin: str, prompts: Prompts) -> Described:
        described = {}
        for tool, prompt in prompts._asdict().items():
            region = scale_mask(fill(prompt, *image.shape[:2]), *small.shape[:2])
            for name, engine in engines.items():
                mask = scale_mask(engine.segment(image, prompt).mask, *small.shape[:2])
                described[origin, name, tool] = difficulty.describe(small, region, mask, segments)
        return described

    estimated: Described = {}
    for origin, masks in estimates.items():
        if sample in masks:
            foreground = scale_mask(masks[sample], *image.shape[:2])
            estimated |= describe_masks(origin, simulate_prompts(foreground, sample.example.margin))
    truths = marks.truths[: len(sample.trials)]
    return [describe_masks(TRUE, sample.example.prompts(truth)) | estimated for truth in truths]


def _refined(salient: Mapping[Sample, Mask], segments: Mapping[Sample, np.ndarray]) -> dict[Sample, Mask]:
    """Refine the salient masks by their superpixels, and by the other images of their group."""
    groups = defaultdict(list)
    for sample in salient:
        groups[sample.example.group].append(sample)
    refined: dict[Sample, Mask] = {}
    for group in groups.values():
        masks = estimate(
            [sample.view.small for sample in group],
            [segments[sample] for sample in group],
            [salient[sample] for sample in group],
        )
        refined |= zip(group, masks, strict=True)
    return refined
