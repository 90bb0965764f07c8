"""The chance that people would pick different objects (Gurari et al. 2018, section 4)."""

from dataclasses import dataclass

import numpy as np
import torch

from suffice.forecast.backbone import normalised
from suffice.forecast.linear import Linear, logistic
from suffice.forecast.network import Scene, SceneNetwork, read_scene
from suffice.segment.confidence import log_odds

RIVAL_CELLS, MAIN_CELLS = 48, 120  # the strongest cells of a map, by which its strength is judged


@dataclass(frozen=True)
class AmbiguityModel:
    networks: list[SceneNetwork]
    content: Linear  # of `describe_content`
    verdict: Linear  # log odds from `describe_signs`, fitted to images that the other two had not seen

    def probability(self, tokens: torch.Tensor) -> float:
        signs = describe_signs(read_scene(self.networks, tokens), float(self.content.predict(describe_content(tokens))))
        return float(logistic(self.verdict.predict(signs)))


def describe_content(tokens: torch.Tensor) -> np.ndarray:
    """What the scene holds, and how varied it is."""
    late = normalised(tokens[:, -1])
    return torch.cat([late[0], late[1:].mean(dim=0), late[1:].std(dim=0)]).numpy()


def describe_signs(scene: Scene, content: float) -> np.ndarray:
    """One clear object is a confident main object with no strong rival."""
    return np.array(
        [
            scene.dispute,
            content,
            log_odds(np.sort(scene.rivals, axis=None)[-RIVAL_CELLS:].mean()),
            log_odds(np.sort(scene.main, axis=None)[-MAIN_CELLS:].mean()),
            np.log((scene.rivals.sum() + 1) / (scene.saliency.sum() + 1)),
        ]
    )
