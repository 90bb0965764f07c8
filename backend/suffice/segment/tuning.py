"""What a folder of models changes about the engines: their confidence, and their masks from boxes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from suffice.errors import SufficeError
from suffice.runtime.files import write_whole
from suffice.segment.boxes.network import BoxNetwork, shipped_network
from suffice.segment.confidence import CONFIDENCE_FILE, ConfidenceModel, read_confidence

BOXES_FILE = "boxes.safetensors"  # its arrays are named "ENGINE/LAYER"
TUNING_FILES = CONFIDENCE_FILE, BOXES_FILE


@dataclass(frozen=True)
class Tuning:
    """One engine's replaceable parts. Where one is None, the engine keeps its own."""

    confidence: ConfidenceModel | None = None
    box_network: BoxNetwork | None = None


def read_tunings(folder: Path | None) -> Mapping[str, Tuning]:
    """Return, by engine, what a folder of models holds, with the shipped confidence where it has none."""
    confidence, networks = read_confidence(folder), read_box_networks(folder)
    return {engine: Tuning(confidence.get(engine), networks.get(engine)) for engine in {*confidence, *networks}}


def read_box_networks(folder: Path | None) -> dict[str, BoxNetwork]:
    if folder is None or not (path := folder / BOXES_FILE).exists():
        return {}
    unusable = SufficeError(f"{path} is damaged. Run `suffice train` again, or remove it to use the shipped networks.")
    by_engine: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    try:
        for name, array in load(path.read_bytes()).items():
            engine, _, layer = name.rpartition("/")
            by_engine[engine][layer] = array
    except (OSError, SafetensorError) as error:
        raise unusable from error
    if any(arrays.keys() != shipped_network("grabcut").arrays.keys() for arrays in by_engine.values()):
        raise unusable
    return {engine: BoxNetwork.of(arrays) for engine, arrays in by_engine.items()}


def write_box_networks(folder: Path, networks: Mapping[str, BoxNetwork]) -> None:
    """Make those the folder's box networks. Without any, it has no such file."""
    arrays = {f"{engine}/{name}": array for engine, each in networks.items() for name, array in each.stored.items()}
    if arrays:
        write_whole(folder / BOXES_FILE, save(arrays))
    else:
        (folder / BOXES_FILE).unlink(missing_ok=True)
