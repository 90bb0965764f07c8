"""What an engine is, and how one is found and built.

An engine is one module with an `EngineSpec`, and one entry point that gives it its name:

    [project.entry-points."suffice.engines"]
    flood = "my_package.flood:SPEC"  # SPEC = EngineSpec(build=lambda settings: Flood())
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from suffice.imaging.images import Image, Mask
from suffice.imaging.shapes import Box, Click, Prompt
from suffice.runtime import plugins
from suffice.segment.boxes.network import BoxNetwork
from suffice.segment.boxes.window import BoxWindow
from suffice.segment.confidence import ConfidenceModel, shipped_confidence
from suffice.segment.tuning import Tuning, read_tunings
from suffice.settings import Settings, load_settings


@dataclass(frozen=True, eq=False)
class Segmentation:
    """An engine's answer to one prompt."""

    mask: Mask
    """H x W, true on the object."""
    confidence: float
    """The mask's expected IoU with the object, from 0 to 1."""


class Engine(Protocol):
    """Turns prompts into masks. Many threads may use one engine at once."""

    def segment(self, image: Image, prompt: Prompt | None = None, clicks: Sequence[Click] = ()) -> Segmentation:
        """Return the mask of the object that `prompt` encloses in an H x W x 3 RGB `uint8` image.

        Clicks correct a prompt, or stand in for one. A prompt that marks nothing raises `PromptError`.
        """


@runtime_checkable
class Preparing(Protocol):
    """An engine whose first prompt on an image is slow, unless the image has been prepared."""

    def prepare(self, image: Image) -> None:
        """Do the slow part of the work on an image, before anyone waits for it."""


@runtime_checkable
class Batching(Protocol):
    """An engine that is quicker with an image's boxes together than one by one."""

    def segment_boxes(self, image: Image, boxes: Sequence[Box]) -> Iterator[Segmentation]:
        """Yield what `segment` gives for each box. They must all enclose a pixel."""


@runtime_checkable
class Adaptable(Engine, Protocol):
    """An engine whose masks from boxes come from a box network, which can learn a team's way of outlining."""

    box_network: BoxNetwork

    def box_windows(self, image: Image, boxes: Sequence[Box]) -> Iterator[tuple[BoxWindow, np.ndarray]]:
        """Yield each box's window, with the planes that the network reads there."""

    def with_box_network(self, box_network: BoxNetwork) -> Engine:
        """Return an engine that shares this one's weights and caches, but uses that network."""


@runtime_checkable
class Calibrated(Protocol):
    """An engine whose confidence comes from a `confidence.json`. Other engines need no entry there."""

    def with_confidence(self, confidence: ConfidenceModel) -> Engine:
        """Return an engine that shares this one's weights and caches, but judges its masks by that model."""


@dataclass(frozen=True, kw_only=True)
class EngineSpec:
    """What an entry point in the group `suffice.engines` names. Importing it must be quick: no PyTorch."""

    build: Callable[[Settings], Engine]
    """Loads the engine for a project's settings. Projects with the same fingerprint may share what it returns."""
    version: int = 1
    """Raise it whenever the engine's answers or `forecasts_like` change. Its stored results are then made anew."""
    forecasts_like: str = "grabcut"
    """The shipped engine whose tool forecasts stand in, until `suffice train --engine NAME` gives this one its own."""
    fingerprint: Callable[[Settings], str] = lambda _: ""
    """Stands for whatever `build` takes from the settings that changes its answers, such as a file of weights.

    It is empty for the defaults, the same on every machine, and quick, since each request asks for it.
    """


def find_spec(name: str) -> EngineSpec:
    """Return the spec of an installed engine. An entry point may also name a class that takes no arguments."""
    found = plugins.load("engine", name)
    return found if isinstance(found, EngineSpec) else EngineSpec(build=lambda _: found())


def engine_key(name: str, version: int, fingerprint: str, tuning: Tuning) -> str:
    """Return the key under which an engine's results are stored.

    Release 0.1 stored them under the bare name. So only what differs from that release is added to the name.

    >>> engine_key("flood", 1, "", Tuning()), engine_key("flood", 2, "0a1b2c", Tuning())
    ('flood', 'flood@2+0a1b2c')
    """
    key = name if version == 1 else f"{name}@{version}"
    if fingerprint:
        key += f"+{fingerprint}"
    if tuning.confidence and tuning.confidence != shipped_confidence().get(name):
        key += f"~{tuning.confidence.digest}"
    if tuning.box_network:
        key += f"~{tuning.box_network.digest}"
    return key


def tuned(engine: Engine, tuning: Tuning) -> Engine:
    """Return the engine with those parts of the tuning that it takes."""
    if tuning.confidence and isinstance(engine, Calibrated):
        engine = engine.with_confidence(tuning.confidence)
    if tuning.box_network and isinstance(engine, Adaptable):
        engine = engine.with_box_network(tuning.box_network)
    return engine


def build_engine(name: str, settings: Settings) -> Engine:
    """Load an engine of the caller's own, with the weights and the tuning that the settings name."""
    return tuned(find_spec(name).build(settings), read_tunings(settings.models).get(name, Tuning()))


def load_engine(name: str = "grabcut") -> Engine:
    """Load the installed engine of that name, with the settings of `suffice.toml` and the SUFFICE_* variables."""
    return build_engine(name, load_settings())
