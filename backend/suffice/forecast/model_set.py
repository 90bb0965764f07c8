"""All the models that serve one project, as one value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from suffice.forecast.forecaster import Forecaster
from suffice.segment import Engine

if TYPE_CHECKING:
    from suffice.forecast.backbone import Backbone
    from suffice.segment.sam.network import SamNetwork


@dataclass(frozen=True)
class Networks:
    """The two pretrained networks whose features a proposer reads, whichever engine the project has."""

    version: str  # stands for their weights; empty for the published ones
    load_backbone: Callable[[], "Backbone"]
    load_sam: Callable[[], "SamNetwork"]  # the smallest, at the usual side


@dataclass(frozen=True)
class ModelSet:
    """A project's forecaster, and its engine with that engine's confidence model.

    Whoever holds a set keeps the same models, even if the project gets others. A fault in one half shows when that
    half is used: masks do not need the forecast models, and most forecasts do not need the engine.
    """

    get_forecaster: Callable[[], Forecaster]
    engine_key: str  # stands for the engine's version, weights and confidence in whatever stores its results
    load_engine: Callable[[], Engine]
    networks: Networks

    @property
    def forecaster(self) -> Forecaster:
        return self.get_forecaster()

    @property
    def engine(self) -> Engine:
        """Return the engine, which is loaded when it is first needed."""
        return self.load_engine()

    @property
    def version(self) -> str:
        """Return a text that changes whenever any of the models does, and is the same on every machine."""
        return f"{self.forecaster.version}/{self.engine_key}"
