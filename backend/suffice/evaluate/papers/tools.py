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
TRUE = "true"

Source = tuple[str, str, str]  # where the prompt came from, the engine, and the tool


@dataclass(frozen=True)
class Cuts:
    """The 17 features of each engine's masks, from true prompts and from estimated ones."""

    names: list[str]
    features: dict[Source, np.ndarray]  # a row for each object; NaN where its image has no estimate

    @classmethod
    def of(
        cls,
        samples: Sequence[Sample],
        salient: Mapping[str, Mapping[Sample, Mask]],
        engines: Mapping[str, Engine],
        track: Track,
    ) -> "Cuts":
        """`salient` holds sets of estimates by name, each as large as its sample's view."""
        found = in_threads(lambda each: superpixels(each.view.small), samples)
        segments = dict(zip(samples, track(found, "Finding superpixels", len(samples)), strict=True))
        estimates = {name: _refined(masks, segments) for name, masks in salient.items()}

        def describe(sample: Sample) -> list[dict[Source, dict[str, float]]]:
            (image, marks), small = sample.example.load(), sample.view.small

            def cut(origin: str, prompts: Prompts) -> dict[Source, dict[str, float]]:
                described = {}
                for tool, prompt in prompts._asdict().items():
                    region = scale_mask(fill(prompt, *image.shape[:2]), *small.shape[:2])
                    for name, engine in engines.items():
                        mask = scale_mask(engine.segment(image, prompt).mask, *small.shape[:2])
                        described[origin, name, tool] = difficulty.describe(small, region, mask, segments[sample])
                return described

            guessed: dict[Source, dict[str, float]] = {}
            for origin in (name for name, masks in estimates.items() if sample in masks):
                whole = scale_mask(estimates[origin][sample], *image.shape[:2])
                guessed |= cut(origin, simulate_prompts(whole, sample.example.margin))
            truths = marks.truths[: len(sample.trials)]
            return [cut(TRUE, sample.example.prompts(truth)) | guessed for truth in truths]

        described = track(in_threads(describe, samples), "Finding the paper's features", len(samples))
        rows = [row for each in described for row in each]
        fullest = max(rows, key=len)
        unknown = dict.fromkeys(next(iter(fullest.values())), np.nan)
        return cls(
            list(unknown), {key: np.array([[*row.get(key, unknown).values()] for row in rows]) for key in fullest}
        )


def global_features(image: Image) -> np.ndarray:
    """A 12-bin colour histogram, the colours' variance, and last Otsu's separability."""
    pixels = image.reshape(-1, 3)
    histogram = [np.bincount(channel >> 6, minlength=4) / len(pixels) for channel in pixels.T]
    return np.concatenate([*histogram, [pixels.var(axis=0).sum(), separability(image)]])


def separability(image: Image) -> float:
    """The share of the grey levels' variance that lies between the two sides of Otsu's threshold."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    bright = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1] > 0
    within = sum(grey[side].var() * side.mean() for side in (bright, ~bright) if side.any())
    return float(1 - within / grey.var()) if grey.var() else 0


def _refined(salient: Mapping[Sample, Mask], segments: Mapping[Sample, np.ndarray]) -> dict[Sample, Mask]:
    groups = defaultdict(list)
    for sample in salient:
        groups[sample.example.group].append(sample)
    refined: dict[Sample, Mask] = {}
    for group in groups.values():
        masks = estimate([s.view.small for s in group], [segments[s] for s in group], [salient[s] for s in group])
        refined |= zip(group, masks, strict=True)
    return refined
