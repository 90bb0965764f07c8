"""Where the pretrained networks run, and in what precision."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import torch

from suffice.errors import SufficeError
from suffice.runtime.threads import CORES
from suffice.settings import Settings

GPU_BATCH = 8  # images that go through a network together

torch.set_num_threads(min(torch.get_num_threads(), CORES))  # PyTorch knows nothing of a container's limit


@dataclass(frozen=True)
class Hardware:
    """The settings `device` and `precision`, with `auto` resolved for this machine."""

    device: torch.device
    precision: str

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Choose what the settings leave open, and refuse what this machine cannot do."""
        device = _device(settings.device)
        has_int8 = device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64")
        if settings.precision == "int8" and not has_int8:
            raise SufficeError("The precision int8 needs the device cpu on an x86 machine. Set SUFFICE_PRECISION=auto.")
        if settings.precision != "auto":
            return cls(device, settings.precision)
        if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
            return cls(device, "bfloat16")
        return cls(device, "int8" if has_int8 else "float32")

    def __str__(self) -> str:
        return f"{self.device} in {self.precision}"

    @property
    def dtype(self) -> torch.dtype:
        """Return the type of the values between layers. With int8, only the large matrix products are in 8 bits."""
        return torch.bfloat16 if self.precision == "bfloat16" else torch.float32

    @property
    def batch(self) -> int:
        """Return how many images a network takes at once. A processor gains nothing from more than one."""
        return 1 if self.device.type == "cpu" else GPU_BATCH

    @contextmanager
    def running(self) -> Iterator[None]:
        """Return a context for loading or running a network, in which a full GPU becomes a clear error."""
        try:
            with torch.no_grad():
                yield
        except torch.OutOfMemoryError as error:
            raise SufficeError(
                f"The GPU ({self.device}) has run out of memory. Stop other programs that use it, choose a smaller "
                "engine or SUFFICE_SAM_SIZE, or set SUFFICE_DEVICE=cpu."
            ) from error


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise SufficeError(
            f"PyTorch finds no GPU called {name}. Check its driver and that PyTorch was built for CUDA, "
            "or set SUFFICE_DEVICE=auto."
        )
    return device
