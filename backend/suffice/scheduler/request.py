"""What an admin asks of a plan, and what a project remembers of earlier requests."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from suffice.domain.proposals import Outlook
from suffice.errors import SufficeError
from suffice.planning import pilot
from suffice.planning.plan import Goal
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.store.applied_plan import AppliedPlan
from suffice.tools import TOOLS, Tool


@dataclass(frozen=True)
class PlanRequest:
    """A goal, and changes to the pilot and the pins. Whatever is None stays as the project has it."""

    goal: Goal
    settings: Settings
    pilot: int | None = None  # its size
    overrides: Path | None = None
    tool: Tool | None = None  # for every task that is not pinned to another
    forgets: bool = False  # whether the remembered overrides and pinned tool are dropped
    outlook: Outlook | None = None  # from examples, for a batch that has none of its own

    def shape(self, batch: Batch, applied: AppliedPlan) -> Batch:
        """Return the batch with the overrides, the pinned tool and the pilot that are to hold."""
        rows = {task.id: row for row, task in enumerate(batch.tasks)}
        overrides = replace(batch.overrides, pinned_tool=self.tool)
        if self.overrides:
            overrides = overrides.with_file(self.overrides, batch.forecasts.names)
        self._check(replace(batch, overrides=overrides))
        if not self.forgets:
            overrides = replace(overrides, pinned_tool=self.tool or applied.pinned_tool)
            if applied.overrides and not self.overrides:
                remembered = {rows[task]: cells for task, cells in applied.overrides.items() if task in rows}
                overrides = overrides.with_cells(remembered)

        sample = [rows[task] for task in applied.pilot if task in rows]
        if self.pilot is not None and self.pilot != len(sample):
            served = np.flatnonzero(batch.forecasts.is_readable & (overrides.annotators != 0))
            sample = served[pilot.sample([batch.forecasts.names[row] for row in served], self.pilot)].tolist()
        return replace(batch, overrides=overrides, pilot=sample, outlook=batch.outlook or self.outlook)

    def _check(self, batch: Batch) -> None:
        """Refuse new pins that cannot be kept. Remembered ones are kept as far as possible, so that rounds go on."""
        counts, tools = batch.overrides.annotators, batch.overrides.tool
        if (counts > self.settings.annotators).any():
            row = int(np.argmax(counts > self.settings.annotators))
            raise SufficeError(
                f"{batch.forecasts.names[row]} is pinned to {counts[row]:g} annotators, and the team has "
                f"{self.settings.annotators}. Give its size with --annotators."
            )
        for column, name in enumerate(TOOLS.names):
            if name not in batch.tools and (tools == column).any():
                raise SufficeError(f"The project does not offer the tool {name}. `suffice connect` adds what it can.")


def remembering(applied: AppliedPlan, batch: Batch) -> AppliedPlan:
    """Return the record with the batch's pilot, overrides and pinned tool."""
    return replace(
        applied,
        pilot=[batch.tasks[row].id for row in batch.pilot],
        overrides={batch.tasks[row].id: cells for row, cells in batch.overrides.by_row().items()},
        pinned_tool=batch.overrides.pinned_tool,
    )
