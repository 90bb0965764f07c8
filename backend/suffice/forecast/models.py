"""The trained parts of a forecast, together."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from suffice.errors import SufficeError
from suffice.files import write_whole
from suffice.forecast import manifest, tools
from suffice.forecast.ambiguity import AmbiguityHead
from suffice.forecast.saliency import SaliencyHead
from suffice.forecast.tools import ToolModel
from suffice.images import Image
from suffice.projects import Forecast

DIGITS = 4  # so that a forecast is the same from the store and from a CSV


@dataclass(frozen=True)
class Models:
    saliency: SaliencyHead
    ambiguity: AmbiguityHead
    tools: dict[str, dict[str, ToolModel]]  # by engine, then by tool

    @classmethod
    def load(cls, folder: Path) -> "Models":
        stored = manifest.read(folder)
        try:
            by_engine = {e: {t: ToolModel(**m) for t, m in pair.items()} for e, pair in stored["tools"].items()}
            models = cls(SaliencyHead().eval(), AmbiguityHead().eval(), by_engine)
            models._heads().load_state_dict(load_file(folder / manifest.HEADS))
        except (KeyError, TypeError, RuntimeError, SafetensorError) as error:
            raise SufficeError(f"The models in {folder} are damaged. Run `suffice train` again.") from error
        return models

    def save(self, folder: Path, notes: dict[str, Any]) -> None:
        by_engine = {e: {tool: asdict(model) for tool, model in pair.items()} for e, pair in self.tools.items()}
        content = {"format": manifest.FORMAT, **notes, "tools": by_engine}
        write_whole(folder / manifest.HEADS, save(self._heads().state_dict()))
        write_whole(folder / manifest.MANIFEST, f"{json.dumps(content, indent=1)}\n".encode())

    def forecast(self, image: Image, tokens: torch.Tensor, engine: str) -> Forecast:
        if engine not in self.tools:
            raise SufficeError(f"No tool models exist for {engine}. Run `suffice train --engine {engine}`.")
        saliency = self.saliency.saliency(tokens)
        features = tools.describe(tools.shrink(image), saliency)
        chances = [self.tools[engine][tool].probability(features) for tool in ("box", "contour")]
        return Forecast(*(round(p, DIGITS) for p in (self.ambiguity.probability(tokens, saliency), *chances)))

    def _heads(self) -> nn.Module:
        return nn.ModuleDict({"saliency": self.saliency, "ambiguity": self.ambiguity})
