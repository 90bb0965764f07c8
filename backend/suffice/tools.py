"""The table of the tools with which annotators work. Everything else asks it which tools exist and what each may do."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

from pydantic import AfterValidator

from suffice.errors import UnknownTool
from suffice.runtime import plugins

Shape = Literal["none", "clicks", "box", "contour", "polygon"]


@dataclass(frozen=True, kw_only=True)
class ToolSpec:
    """One row of the table. A package adds a row through an entry point in the group `suffice.tools`."""

    name: str
    """What flags, columns and stored records call the tool."""
    wording: str
    """How advice names it, as in "Use a rough contour"."""
    seconds: float
    """An annotator's time for one use, unless the team's own pace or a setting such as `box_seconds` differs."""
    shape: Shape
    """What the annotator leaves in the editor. A tool that has no forecast of its own takes that of its shape."""
    may_start: bool
    """Whether it may draw an object that has no mask yet."""
    may_correct: bool
    """Whether a doubtful mask may be sent back for it."""
    is_exact: bool = False
    """Whether its outline is taken as the true one, so that it needs no engine and no forecast."""

    @property
    def draws(self) -> bool:
        """Tell whether it makes a mask from nothing. The other tools work on one that is there."""
        return self.shape not in ("none", "clicks")

    @property
    def forecast_shape(self) -> Shape:
        """Return the shape whose forecast it takes. A tool that does not draw starts from a mask like a box's."""
        return self.shape if self.draws else "box"


# The seconds are those that Jain & Grauman (2013) measured.
BOX = ToolSpec(name="box", wording="a box", seconds=7, shape="box", may_start=True, may_correct=False)
CONTOUR = ToolSpec(
    name="contour", wording="a rough contour", seconds=20, shape="contour", may_start=True, may_correct=True
)
POLYGON = ToolSpec(
    name="polygon", wording="a polygon", seconds=54, shape="polygon", may_start=True, may_correct=True, is_exact=True
)
# These seconds are assumptions, which no study of ours has measured. One use of `clicks` is one click.
CHECK = ToolSpec(name="check", wording="a check", seconds=2, shape="none", may_start=False, may_correct=True)
CLICKS = ToolSpec(name="clicks", wording="clicks", seconds=3, shape="clicks", may_start=False, may_correct=True)
BUILT_IN = CHECK, CLICKS, BOX, CONTOUR, POLYGON


class ToolTable:
    """Every installed tool, the quickest first. An array with a column for each tool has them in this order."""

    @cached_property
    def _rows(self) -> dict[str, ToolSpec]:
        added = [plugins.load("tool", name) for name in plugins.installed("tool")]
        return {spec.name: spec for spec in sorted([*BUILT_IN, *added], key=lambda spec: spec.seconds)}

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self._rows)

    @cached_property
    def quickest(self) -> ToolSpec:
        """Return the quickest tool that may start an object."""
        return next(spec for spec in self if spec.may_start)

    @property
    def drawing(self) -> tuple[str, ...]:
        """Return the names of the tools that draw."""
        return tuple(spec.name for spec in self if spec.draws)

    @property
    def for_reports(self) -> tuple[str, ...]:
        """Return every name, those of the tools that draw first."""
        return tuple(dict.fromkeys([*self.drawing, *self.names]))

    def index(self, name: str) -> int:
        """Return the tool's column."""
        return self.names.index(self[name].name)

    def __getitem__(self, name: str) -> ToolSpec:
        if name not in self._rows:
            raise UnknownTool(f"There is no tool called {name!r}. Choose from: {', '.join(self.names)}.")
        return self._rows[name]

    def __iter__(self) -> Iterator[ToolSpec]:
        return iter(self._rows.values())

    def __len__(self) -> int:
        return len(self._rows)


TOOLS = ToolTable()

# A name in the table. A stored record outlives a tool's package, and then reads as if it named the polygon.
Tool = Annotated[str, AfterValidator(lambda name: name if name in TOOLS.names else POLYGON.name)]
# A stored pin of a tool that is gone is dropped.
PinnedTool = Annotated[str | None, AfterValidator(lambda name: name if name in TOOLS.names else None)]
