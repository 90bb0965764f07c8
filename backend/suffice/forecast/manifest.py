"""A folder of trained models, as far as it can be known without loading PyTorch."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from suffice.errors import SufficeError
from suffice.forecast.linear import Linear, ToolModel
from suffice.runtime.files import write_whole
from suffice.segment.fingerprints import FileStamp, short_digest, stamp
from suffice.segment.tuning import TUNING_FILES, Tuning, read_tunings
from suffice.tools import BOX, CONTOUR

SHIPPED = Path(__file__).with_name("weights")
MANIFEST, HEADS = "models.json", "heads.safetensors"
FORMAT, OLDEST_FORMAT = 3, 2
READS_LAYOUT = "ambiguity/reads_layout"  # an array that format 2 lacks, since its ambiguity model looks closer instead
PROMPTED = BOX.name, CONTOUR.name  # the tools that have models of their own, in the order of a stored forecast's grades

Arrays = dict[str, np.ndarray]


class ToolModelKey(NamedTuple):
    """Names one tool model by the case that it forecasts."""

    engine: str
    tool: str
    boxed: bool  # whether the object's box is known

    @classmethod
    def all_for(cls, engine: str) -> list["ToolModelKey"]:
        """Return the keys of all the tool models that an engine needs."""
        return [cls(engine, tool, boxed) for tool in PROMPTED for boxed in (False, True)]

    @property
    def prefix(self) -> str:
        """Return how the names of the model's arrays begin."""
        return f"tools/{self.engine}/{self.tool}/{'boxed' if self.boxed else 'untouched'}/"


@dataclass
class ModelFiles:
    """What a folder of models held when it was read. Later changes to the folder do not reach it."""

    folder: Path
    version: str  # a digest of the arrays' file
    arrays: Arrays  # named like paths, as in "ambiguity/verdict/weights"
    tunings: Mapping[str, Tuning]  # by engine
    tools: dict[ToolModelKey, ToolModel] = field(init=False)

    def __post_init__(self) -> None:
        keys = [key for engine in self.names_under("tools/") for key in ToolModelKey.all_for(engine)]
        self.tools = {key: ToolModel(self.linear(key.prefix), self._array(f"{key.prefix}errors")) for key in keys}

    @classmethod
    def read(cls, folder: Path) -> "ModelFiles":
        """Read a folder from `suffice train`. Refuse one that is incomplete, damaged or of another format."""
        try:
            its_format = json.loads(_read(folder / MANIFEST))["format"]
            if its_format > FORMAT:
                raise SufficeError(f"The models in {folder} are from a newer Suffice. Upgrade Suffice.")
            if its_format < OLDEST_FORMAT:
                raise SufficeError(f"The models in {folder} have format {its_format}. Run `suffice train` again.")
            content = _read(folder / HEADS)
            return cls(folder, short_digest(content), load(content), read_tunings(folder))
        except (ValueError, KeyError, TypeError, SafetensorError) as error:
            raise damaged(folder) from error

    def under(self, prefix: str) -> Arrays:
        """Return the arrays whose names begin with `prefix`, by the rest of their names."""
        return {name.removeprefix(prefix): array for name, array in self.arrays.items() if name.startswith(prefix)}

    def names_under(self, prefix: str) -> list[str]:
        """List the parts of names that come directly after `prefix`, as one lists a folder."""
        return sorted({name.partition("/")[0] for name in self.under(prefix)})

    def linear(self, prefix: str) -> Linear:
        """Return the linear model whose arrays lie under `prefix`."""
        return Linear(*(self._array(prefix + name) for name in ("centre", "spread", "weights")))

    def _array(self, name: str) -> np.ndarray:
        if name not in self.arrays:
            raise damaged(self.folder)
        return self.arrays[name]


def folder_stamps(folder: Path) -> list[FileStamp]:
    """Return a value that changes whenever one of the folder's model files does."""
    return [stamp(folder / name) for name in (MANIFEST, HEADS, *TUNING_FILES)]


def write(folder: Path, arrays: Arrays, notes: dict[str, Any]) -> None:
    """Write a folder of models. The notes are for people.

    All weights are in one file, which is replaced in one step. So a reader gets the old models or the new ones.
    """
    write_whole(folder / HEADS, save({name: np.ascontiguousarray(array) for name, array in arrays.items()}))
    write_whole(folder / MANIFEST, f"{json.dumps({'format': FORMAT, **notes}, indent=1)}\n".encode())


def damaged(folder: Path) -> SufficeError:
    return SufficeError(f"The models in {folder} are damaged. Run `suffice train` again.")


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SufficeError(
            f"{path} cannot be read ({error.strerror}). SUFFICE_MODELS and `suffice connect --models` must name "
            "a folder from `suffice train`."
        ) from error
