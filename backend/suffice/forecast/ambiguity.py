"""The chance that people would pick different objects (Gurari et al. 2018, section 4)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from suffice.domain.odds import log_odds, logistic
from suffice.forecast.backbone import GRID, Backbone, normalised
from suffice.forecast.foreground import salient
from suffice.forecast.linear import Linear
from suffice.forecast.network import CELLS, SceneMaps, SceneNetwork, read_scene
from suffice.imaging.images import Image
from suffice.imaging.masks import stretch
from suffice.imaging.shapes import bounding_box, box_area, main_pieces

RIVAL_CELLS, MAIN_CELLS = 48, 120  # the strongest cells of a map, by which its strength is judged
MARGIN = 4  # cells around the salient part, in the closer look


@dataclass(frozen=True)
class AmbiguityModel:
    """Forecasts an image's ambiguity from its maps of salient objects and from its content."""

    networks: list[SceneNetwork]
    content: Linear  # of `describe_content`
    verdict: Linear  # log odds from `describe_signs` and the content's, fitted to images that neither had seen
    looks_closer: bool = False  # as models of format 2 do, which takes a second pass of the backbone

    def probability(self, image: Image, tokens: torch.Tensor, backbone: Backbone) -> float:
        signs = describe_signs(self.networks, tokens, (image, backbone) if self.looks_closer else None)
        return float(logistic(self.verdict.predict(np.append(signs, self.content.predict(describe_content(tokens))))))


def describe_content(tokens: torch.Tensor) -> np.ndarray:
    """Return features of what the scene holds, and of how varied it is."""
    late = normalised(tokens[:, -1])
    return torch.cat([late[0], late[1:].mean(dim=0), late[1:].std(dim=0)]).numpy()


def describe_signs(
    networks: Sequence[SceneNetwork], tokens: torch.Tensor, closer: tuple[Image, Backbone] | None = None
) -> np.ndarray:
    """Return the signs of ambiguity: the main object's rivals, and the salient part's layout and unity.

    With `closer`, the rivals within the salient part, seen from closer, stand in the place of its layout.
    """
    scene = read_scene(networks, tokens)
    if closer:
        image, backbone = closer
        part = _rivalry(read_scene(networks, backbone.tokens(_salient_part(image, scene))))
    else:
        part = _layout(scene)
    return np.array([*_rivalry(scene), *part, *_unity(scene, tokens)])


def _layout(scene: SceneMaps) -> list[float]:
    """Measure how the salient cells lie in their box. People box a straggling or scattered object differently."""
    mask = scene.saliency >= scene.saliency.max() / 2
    area, (rows, columns) = box_area(bounding_box(mask)), np.nonzero(mask)
    return [
        log_odds(mask.sum() / area),
        np.log(area / mask.size),
        np.log(rows.std() * columns.std() / area + 1e-3),
        np.log(len(main_pieces(mask))),
    ]


def _salient_part(image: Image, scene: SceneMaps) -> Image:
    box = bounding_box(salient(scene.saliency))
    down, across = image.shape[0] / CELLS, image.shape[1] / CELLS
    top, left = int(max(0, box.y0 - MARGIN) * down), int(max(0, box.x0 - MARGIN) * across)
    return image[top : math.ceil((box.y1 + MARGIN) * down), left : math.ceil((box.x1 + MARGIN) * across)]


def _rivalry(scene: SceneMaps) -> list[float]:
    """Measure the main object and its rivals. One clear object is a confident main object with no strong rival."""
    return [
        scene.dispute,
        log_odds(np.sort(scene.rivals, axis=None)[-RIVAL_CELLS:].mean()),
        log_odds(np.sort(scene.main, axis=None)[-MAIN_CELLS:].mean()),
        scene.rival_share,
    ]


def _unity(scene: SceneMaps, tokens: torch.Tensor) -> list[float]:
    """Measure whether the salient part looks like one thing: how varied, how like its rivals, how large, how vague."""
    patches, saliency = normalised(tokens[1:, -1]).numpy(), scene.saliency + 1e-6

    def mean_over(chances: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.asarray(np.average(values, axis=0, weights=stretch(chances, GRID, GRID).ravel() + 1e-4))

    typical, main, rival = (mean_over(plane, patches) for plane in (saliency, scene.main, scene.rivals))
    return [
        np.log(mean_over(saliency, np.square(patches - typical)).mean()),
        main @ rival / np.sqrt((main @ main) * (rival @ rival)),
        np.log(saliency.mean()),
        np.log(np.average(1 - scene.saliency, weights=saliency) + 1e-6),
    ]
