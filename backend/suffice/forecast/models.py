"""The trained parts of a forecast, together."""

from dataclasses import dataclass

import numpy as np
import torch

from suffice.forecast import manifest, tool_features
from suffice.forecast.ambiguity import AmbiguityModel
from suffice.forecast.linear import ToolModel
from suffice.forecast.manifest import PROMPTED, Arrays, ModelFiles, ToolModelKey
from suffice.forecast.network import SceneNetwork, read_scene
from suffice.forecast.tool_features import ImageView
from suffice.segment import Segmentation


@dataclass(frozen=True)
class ForecastModels:
    """Ambiguity has networks of its own, so that either side can be trained while the other stays as it was."""

    ambiguity: AmbiguityModel
    saliency: list[SceneNetwork]
    tools: dict[ToolModelKey, ToolModel]

    @classmethod
    def of(cls, stored: ModelFiles) -> "ForecastModels":
        linear = (stored.linear(f"ambiguity/{name}/") for name in ("content", "verdict"))
        ambiguity = AmbiguityModel(_networks(stored, "ambiguity/networks/"), *linear)
        return cls(ambiguity, _networks(stored, "saliency/"), stored.tools())

    def arrays(self) -> Arrays:
        parts = {"ambiguity/content/": vars(self.ambiguity.content), "ambiguity/verdict/": vars(self.ambiguity.verdict)}
        for prefix, networks in ("ambiguity/networks/", self.ambiguity.networks), ("saliency/", self.saliency):
            for index, network in enumerate(networks):
                parts[f"{prefix}{index}/"] = {name: each.half().numpy() for name, each in network.state_dict().items()}
        for question, model in self.tools.items():
            parts[question.prefix] = vars(model.regression) | {"errors": model.errors}
        return {prefix + name: each for prefix, part in parts.items() for name, each in part.items()}

    def grades(self, view: ImageView, engine: str, from_box: Segmentation | None = None) -> list[float]:
        """Predicted for a box and for a contour."""
        features: np.ndarray = tool_features.describe(view, read_scene(self.saliency, view.tokens), from_box)
        models = (self.tools[ToolModelKey(engine, tool, from_box is not None)] for tool in PROMPTED)
        return [float(model.regression.predict(features)) for model in models]


def _networks(stored: ModelFiles, prefix: str) -> list[SceneNetwork]:
    networks = []
    for index in stored.names_under(prefix) or ["0"]:
        networks.append(SceneNetwork().eval())
        try:
            networks[-1].load_state_dict(
                {n: torch.tensor(each) for n, each in stored.under(f"{prefix}{index}/").items()}
            )
        except RuntimeError as error:
            raise manifest.damaged(stored.folder) from error
    return networks
