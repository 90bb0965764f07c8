"""The page at /metrics, in Prometheus' text format."""

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from suffice.scheduler.status import Status
from suffice.workspace import Workspace

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def metrics_page(workspace: Workspace) -> bytes:
    """Return this process's counts and times, and where each project stands, whichever process schedules it."""
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"suffice_{name}", meaning, ["project", "title", *labels], registry=registry)

    budget = gauge("budget_seconds", "The project's budget of annotators' time.")
    spent = gauge("spent_seconds", "Annotators' time that is spent.")
    committed = gauge("committed_seconds", "The price of the work that the queue holds.")
    tasks = gauge("tasks", "Tasks, by what they wait for.", "state")
    last_round = gauge("last_round_timestamp_seconds", "When the project's last round ended.")
    for project, status in Status.by_project(workspace.store).items():
        names = project, status.title
        budget.labels(*names).set(status.budget.seconds)
        spent.labels(*names).set(status.spent)
        committed.labels(*names).set(status.committed)
        last_round.labels(*names).set(status.at)
        for state, count in status.tasks.items():
            tasks.labels(*names, state).set(count)
    return generate_latest(workspace.metrics.registry) + generate_latest(registry)
