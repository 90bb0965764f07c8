"""The images to plan for, with what is known of each."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from suffice.domain.forecasts import Forecast
from suffice.domain.proposals import Outlook, Proposals
from suffice.domain.tasks import Task
from suffice.sources.forecasts import Forecasts
from suffice.sources.overrides import Overrides
from suffice.store.roster import Roster
from suffice.tools import TOOLS, Tool


@dataclass(frozen=True)
class Batch:
    """Images with their forecasts and overrides, a row for each."""

    forecasts: Forecasts
    overrides: Overrides
    # A forecasts CSV has neither of these: a million rows are planned by their columns alone.
    tasks: Sequence[Task] = ()
    by_task: Mapping[Task, Forecast] = field(default_factory=dict)
    pilot: Sequence[int] = ()  # the rows of a random sample, which is served first and in this order
    favoured: Sequence[int] = ()  # the rows to serve next: those whose proposals are ready, and those that teach most
    tools: Collection[Tool] = field(default_factory=lambda: TOOLS.names)  # those that its project offers
    outlook: Outlook | None = None  # for the tasks whose proposals are not made yet
    screened: Mapping[str, Proposals] = field(default_factory=dict)  # by task id: what a model sees on an answered one
    roster: Roster = field(default_factory=Roster)

    @classmethod
    def of(cls, tasks: Sequence[Task], by_task: Mapping[Task, Forecast]) -> "Batch":
        forecasts = Forecasts.gather([task.name for task in tasks], [by_task.get(task) for task in tasks])
        return cls(forecasts, Overrides.none(len(tasks)), tasks, by_task)

    def __len__(self) -> int:
        return len(self.forecasts.names)
