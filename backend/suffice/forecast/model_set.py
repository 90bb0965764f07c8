"""All the models that serve one project, as one value."""

from collections.abc import Callable
from dataclasses import dataclass

from suffice.forecast.forecaster import Forecaster
from suffice.segment import Engine


@dataclass(frozen=True)
class ModelSet:
    """A project's forecaster and engine. Whoever holds one keeps the same models, even if the project gets others."""

    forecaster: Forecaster
    engine_key: str  # stands for the engine and its version in whatever stores its results
    load_engine: Callable[[], Engine]

    @property
    def engine(self) -> Engine:
        """Return the engine, which is loaded when it is first needed."""
        return self.load_engine()

    @property
    def version(self) -> str:
        """Return what changes whenever any of the models does."""
        return f"{self.forecaster.version}/{self.engine_key}"
