"""A folder of trained models, as far as it can be known without loading PyTorch."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from suffice.errors import SufficeError
from suffice.forecast.linear import Linear, ToolModel
from suffice.runtime.files import write_whole
from suffice.tools import BOX, CONTOUR

SHIPPED = Path(__file__).with_name("weights")
MANIFEST, HEADS = "models.json", "heads.safetensors"
FORMAT = 2
PROMPTED = BOX.name, CONTOUR.name  # the tools that have models of their own, in the order of a stored forecast's grades

Arrays = dict[str, np.ndarray]


class ToolModelKey(NamedTuple):
    """What one tool model answers."""

    engine: str
    tool: str
    boxed: bool  # whether the object's box is known

    @property
    def prefix(self) -> str:
        return f"tools/{self.engine}/{self.tool}/{'boxed' if self.boxed else 'untouched'}/"


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    version: str  # derived from the weights, so that stored forecasts never outlive the models that made them
    arrays: Arrays

    @classmethod
    def read(cls, folder: Path) -> "ModelFiles":
        try:
            found = json.loads(_read(folder / MANIFEST))["format"]
            if found > FORMAT:
                raise SufficeError(f"The models in {folder} are from a newer Suffice. Upgrade Suffice.")
            if found < FORMAT:
                raise SufficeError(f"The models in {folder} have format {found}. Run `suffice train` again.")
            content = _read(folder / HEADS)
            return cls(folder, hashlib.sha256(content).hexdigest()[:12], load(content))
        except (ValueError, KeyError, TypeError, SafetensorError) as error:
            raise damaged(folder) from error

    def under(self, prefix: str) -> Arrays:
        return {name.removeprefix(prefix): each for name, each in self.arrays.items() if name.startswith(prefix)}

    def names_under(self, prefix: str) -> list[str]:
        return sorted({name.partition("/")[0] for name in self.under(prefix)})

    def linear(self, prefix: str) -> Linear:
        return Linear(*(self._array(prefix + name) for name in ("centre", "spread", "weights")))

    def tools(self) -> dict[ToolModelKey, ToolModel]:
        asked = [
            ToolModelKey(e, t, boxed) for e in self.names_under("tools/") for t in PROMPTED for boxed in (False, True)
        ]
        return {each: ToolModel(self.linear(each.prefix), self._array(f"{each.prefix}errors")) for each in asked}

    def _array(self, name: str) -> np.ndarray:
        if name not in self.arrays:
            raise damaged(self.folder)
        return self.arrays[name]


def write(folder: Path, arrays: Arrays, notes: dict[str, Any]) -> None:
    """The notes are for people. Everything that a forecast depends on is in the one file of arrays."""
    write_whole(folder / HEADS, save({name: np.ascontiguousarray(each) for name, each in arrays.items()}))
    write_whole(folder / MANIFEST, f"{json.dumps({'format': FORMAT, **notes}, indent=1)}\n".encode())


def damaged(folder: Path) -> SufficeError:
    return SufficeError(f"The models in {folder} are damaged. Run `suffice train` again.")


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SufficeError(
            f"{path} cannot be read ({error.strerror}). SUFFICE_MODELS must name a folder from `suffice train`."
        ) from error
