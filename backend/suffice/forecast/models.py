"""The trained parts of a forecast, loaded into PyTorch."""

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
    """Everything that `suffice train` fits: the ambiguity model, and the tool models with the saliency that they read.

    Ambiguity has networks of its own, so that either side can be trained while the other stays as it was.
    """

    ambiguity: AmbiguityModel
    saliency: list[SceneNetwork]
    tools: dict[ToolModelKey, ToolModel]

    @classmethod
    def from_files(cls, files: ModelFiles) -> "ForecastModels":
        ambiguity = AmbiguityModel(
            networks=_networks(files, "ambiguity/networks/"),
            content=files.linear("ambiguity/content/"),
            verdict=files.linear("ambiguity/verdict/"),
            looks_closer=manifest.READS_LAYOUT not in files.arrays,
        )
        return cls(ambiguity, _networks(files, "saliency/"), files.tools)

    def arrays(self) -> Arrays:
        """Return all weights, under the names that `from_files` reads."""
        parts = {"ambiguity/content/": vars(self.ambiguity.content), "ambiguity/verdict/": vars(self.ambiguity.verdict)}
        for prefix, networks in ("ambiguity/networks/", self.ambiguity.networks), ("saliency/", self.saliency):
            for index, network in enumerate(networks):
                state = network.state_dict()
                parts[f"{prefix}{index}/"] = {name: tensor.half().numpy() for name, tensor in state.items()}
        for key, model in self.tools.items():
            parts[key.prefix] = vars(model.regression) | {"errors": model.errors}
        arrays = {prefix + name: array for prefix, part in parts.items() for name, array in part.items()}
        return arrays | ({} if self.ambiguity.looks_closer else {manifest.READS_LAYOUT: np.ones(1, np.uint8)})

    def grades(self, view: ImageView, engine: str, from_box: Segmentation | None = None) -> list[float]:
        """Predict the grade of the engine's mask for each tool in PROMPTED.

        `from_box` is the engine's mask from the object's box, where that box is known.
        """
        features = tool_features.describe(view, read_scene(self.saliency, view.tokens), from_box)
        models = [self.tools[ToolModelKey(engine, tool, boxed=from_box is not None)] for tool in PROMPTED]
        return [float(model.regression.predict(features)) for model in models]


def _networks(files: ModelFiles, prefix: str) -> list[SceneNetwork]:
    """Load the networks whose arrays lie under `prefix`. There must be at least one."""
    networks = []
    for index in files.names_under(prefix):
        network = SceneNetwork().eval()
        state = {name: torch.tensor(array) for name, array in files.under(f"{prefix}{index}/").items()}
        try:
            network.load_state_dict(state)
        except RuntimeError as error:
            raise manifest.damaged(files.folder) from error
        networks.append(network)
    if not networks:
        raise manifest.damaged(files.folder)
    return networks
