"""A small U-Net in NumPy, so that `grabcut` needs no PyTorch. `benchmarks/fit_boxes.py` trains one for each engine."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import load_file, save

from suffice.segment.boxes.window import SHARED_PLANES
from suffice.segment.fingerprints import short_digest

SCALES = 3  # below the window's own
OWN_ODDS = 2.0  # the weight of the engine's plane, to which the network adds its correction


@dataclass(frozen=True, eq=False, repr=False)
class BoxNetwork:
    """Turns a window's planes into each cell's log odds of being on the object."""

    arrays: dict[str, np.ndarray]  # each layer's bias, and its weights as taps x inputs x outputs

    @classmethod
    def of(cls, stored: Mapping[str, np.ndarray]) -> "BoxNetwork":
        return cls({name: array.astype(np.float32) for name, array in stored.items()})

    @property
    def stored(self) -> dict[str, np.ndarray]:
        """Return the arrays in half precision, which holds them exactly."""
        return {name: np.ascontiguousarray(array, np.float16) for name, array in self.arrays.items()}

    @cached_property
    def digest(self) -> str:
        return short_digest(save(self.stored))

    def odds(self, planes: np.ndarray) -> np.ndarray:
        scales = [self._layer("first", planes)]
        for scale in range(SCALES):
            scales.append(self._layer(f"down.{scale}", _resized(self._mix(f"widen.{scale}", scales[-1]), 0.5)))
        found = scales.pop()
        found += self._layer("context", found + self._mix("whole", found.mean(axis=(0, 1), keepdims=True)))
        for scale in reversed(range(SCALES)):
            found = self._layer(f"up.{scale}", scales.pop() + _resized(self._mix(f"narrow.{scale}", found), 2))
        return np.asarray(self._mix("last", found)[..., 0] + OWN_ODDS * planes[..., SHARED_PLANES])

    def _mix(self, name: str, grid: np.ndarray) -> np.ndarray:
        """Apply a 1 x 1 convolution."""
        mixed = grid.reshape(-1, grid.shape[2]) @ self.arrays[f"{name}.weight"][0] + self.arrays[f"{name}.bias"]
        return np.asarray(mixed.reshape(*grid.shape[:2], -1))

    def _layer(self, name: str, grid: np.ndarray) -> np.ndarray:
        """Apply a 3 x 3 convolution and a rectifier. In a flattened grid, each neighbour lies at a fixed offset."""
        side, _, channels = grid.shape
        padded = np.zeros((side + 3, side + 2, channels), np.float32)
        padded[1:-2, 1:-1] = grid
        cells, count = padded.reshape(-1, channels), side * (side + 2)
        starts = [row * (side + 2) + column for row in range(3) for column in range(3)]
        first, *others = self.arrays[f"{name}.weight"]
        total = cells[:count] @ first
        for start, weight in zip(starts[1:], others, strict=True):
            total += cells[start : start + count] @ weight
        total += self.arrays[f"{name}.bias"]
        return np.asarray(np.maximum(total, 0, out=total).reshape(side, side + 2, -1)[:, :side])


def shipped_file(engine: str) -> Path:
    return Path(__file__).with_name(f"{engine}.safetensors")


@cache
def shipped_network(engine: str) -> BoxNetwork:
    return BoxNetwork.of(load_file(shipped_file(engine)))


def _resized(grid: np.ndarray, factor: float) -> np.ndarray:
    return cv2.resize(grid, None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR)
