"""A project's status, with what has happened since its round: the scheduler's health, and the admin's changes."""

from dataclasses import dataclass

from suffice.domain.budget import Budget, parse_budget
from suffice.scheduler import pulse
from suffice.scheduler.pulse import Failure
from suffice.scheduler.status import Status
from suffice.segment.fingerprints import short_digest
from suffice.settings import Settings
from suffice.store.roster import Roster
from suffice.workspace import Workspace


@dataclass(frozen=True)
class Overview:
    """All that the project's page shows. It comes from the store alone, so its cost does not grow with the tasks."""

    key: str
    status: Status
    settings: Settings
    roster: Roster
    is_running: bool  # whether a scheduler holds the project now
    succeeded_at: float | None  # when the last round ended
    failure: Failure | None  # since then

    @classmethod
    def of(cls, workspace: Workspace, key: str, status: Status, last_round: Status | None) -> "Overview":
        store, succeeded_at = workspace.store, last_round.at if last_round else None
        failure = Failure.load(store, status.address)
        return cls(
            key,
            status,
            workspace.settings_for(key),
            Roster.load(store, key),
            pulse.is_running(store, key),
            succeeded_at,
            failure if failure.at > (succeeded_at or 0) else None,
        )

    @classmethod
    def stored(cls, workspace: Workspace) -> list["Overview"]:
        """Return each project as its last round left it."""
        return [cls.of(workspace, key, status, status) for key, status in Status.by_project(workspace.store).items()]

    def figures(self) -> dict[str, object]:
        """Return the status for scripts."""
        failure = self.failure and self.failure.reason
        scheduler = {"is_running": self.is_running, "succeeded_at": self.succeeded_at, "failure": failure}
        return self.status.figures() | {"scheduler": scheduler, "finishes_at": self.status.finishes_at}

    @property
    def page(self) -> str:
        """Return the last part of its page's address."""
        return short_digest(self.key.encode())

    @property
    def next_budget(self) -> Budget | None:
        """Return the budget in the settings, if no round has followed it yet."""
        budget = self.settings.budget and parse_budget(self.settings.budget, self.settings.hourly_rate)
        return budget if budget and budget.seconds != self.status.budget.seconds else None
