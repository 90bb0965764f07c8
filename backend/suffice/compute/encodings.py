"""Running a network once for each picture, however many threads, processes and restarts ask for it."""

import hashlib
import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from suffice.compute.hardware import Hardware
from suffice.errors import SufficeError
from suffice.imaging.images import Image
from suffice.runtime.batches import Batches
from suffice.runtime.cache import SharedCache
from suffice.runtime.files import write_whole
from suffice.runtime.priority import give_way

log = logging.getLogger(__name__)

ON_DISK = 3_000_000_000  # bytes, for all networks together

Encoding = dict[str, np.ndarray]
Pause = Callable[[], None]
Encode = Callable[[list[Image], Pause], Sequence[Encoding]]  # calls the pause now and then, so that urgent work passes


class Encodings:
    """One network's encodings of square pictures: the recent ones in memory, and the kept ones in a folder."""

    def __init__(self, name: str, encode: Encode, hardware: Hardware, in_memory: int) -> None:
        """`name` stands for the network's weights, and `in_memory` is in bytes."""
        self._name = f"{name} on {hardware.device.type} {hardware.precision}"
        self._encode, self._hardware = encode, hardware
        self._recent: SharedCache[Encoding] = SharedCache(in_memory, _bytes_in)
        # A batch never pauses, since the urgent work may be waiting for its turn.
        self._batches: Batches[Image, Encoding] = Batches(lambda some: self._run(some, lambda: None), hardware.batch)

    def of(self, square: Image, folder: Path | None = None, keep: bool = False) -> Encoding:
        """Return the picture's encoding. It is sought in the folder too, and with `keep` it is left there."""
        key = hashlib.sha256(repr((self._name, square.shape)).encode() + square.tobytes()).hexdigest()[:32]
        path = folder / f"{key}.safetensors" if folder else None
        found = self._recent.get(key, lambda: (_read(path) if path else None) or self._make(square))
        if keep and path:
            _keep(path, found)
        return found

    def _make(self, square: Image) -> Encoding:
        if self._hardware.batch > 1:
            return self._batches(square)
        return self._run([square], give_way)[0]

    def _run(self, squares: list[Image], pause: Pause) -> list[Encoding]:
        found: dict[int, Encoding] = {}
        with self._hardware.running():
            for shape in {square.shape for square in squares}:
                alike = [place for place, square in enumerate(squares) if square.shape == shape]
                found.update(zip(alike, self._encode([squares[place] for place in alike], pause), strict=True))
        return [found[place] for place in range(len(squares))]


def _bytes_in(encoding: Encoding) -> int:
    return sum(array.nbytes for array in encoding.values())


def _read(path: Path) -> Encoding | None:
    """Return what the file holds. A damaged file is deleted, since it is only a cache."""
    try:
        return load_file(path)
    except OSError:
        return None
    except SafetensorError:
        with suppress(OSError):
            path.unlink()
        return None


def _keep(path: Path, encoding: Encoding) -> None:
    try:
        if path.exists():
            os.utime(path)
        else:
            write_whole(path, save(encoding))
            _trim(path.parent)
    except (OSError, SufficeError) as error:
        log.warning("An image's encoding is not kept, so it will be made again. %s", error)


def _trim(folder: Path) -> None:
    """Delete the files that were kept longest ago, until the rest fit. Another process may be doing the same."""
    with suppress(FileNotFoundError):
        files = [(path.stat(), path) for path in folder.glob("*.safetensors")]
        total = 0
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
            total += status.st_size
            if total > ON_DISK:
                path.unlink(missing_ok=True)
