"""A folder of trained models, as far as it can be known without loading PyTorch."""

import hashlib
import json
from pathlib import Path
from typing import Any

from suffice.errors import SufficeError

SHIPPED = Path(__file__).with_name("weights")
MANIFEST, HEADS = "models.json", "heads.safetensors"
FORMAT = 1


def version(folder: Path) -> str:
    """Derived from the weights, so that stored forecasts never outlive the models that made them."""
    return hashlib.sha256(_read(folder / MANIFEST) + _read(folder / HEADS)).hexdigest()[:12]


def read(folder: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads(_read(folder / MANIFEST))
        newer = manifest["format"] > FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise SufficeError(f"{folder / MANIFEST} is damaged. Run `suffice train` again.") from error
    if newer:
        raise SufficeError(f"The models in {folder} are from a newer Suffice. Upgrade Suffice.")
    return manifest


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SufficeError(
            f"{path} cannot be read ({error.strerror}). SUFFICE_MODELS must name a folder from `suffice train`."
        ) from error
