"""The project's page at 100,000 tasks: summing up a round for it, showing it, and previewing a budget.

Usage: python benchmarks/page.py
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np

from suffice.consensus.findings import BestMask, Findings
from suffice.domain.budget import Budget
from suffice.domain.forecasts import Forecast
from suffice.domain.tasks import Answer, Task
from suffice.planning.estimates import Estimates
from suffice.planning.planner import make_plan
from suffice.scheduler.observer import Observation
from suffice.scheduler.proposing.summary import ProposalsSummary
from suffice.scheduler.status import Status
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.store.spending import Spending
from suffice.web.app import create_app
from suffice.workspace import Workspace

TASKS, ANSWERED, PEOPLE = 100_000, 30_000, 20


def timed(name, work):
    start = time.perf_counter()
    result = work()
    print(f"{name}: {time.perf_counter() - start:.3f} s")
    return result


def project():
    """Return generated tasks with their forecasts, and the findings of those that have an answer."""
    forecasts, findings = {}, {}
    for row, (ambiguity, iou) in enumerate(np.random.default_rng(0).uniform((0, 0.6), 1, (TASKS, 2)).round(3).tolist()):
        person, answers = str(row % PEOPLE), ()
        if row < ANSWERED:
            answers = (Answer(person, ("box",), 5 + row % 7, confidences=(iou,), id=f"a{row}"),)
            findings[str(row)] = Findings((BestMask(f"a{row}", "r", "Cup", "box", iou),), annotators=(person,))
        figures = {"box": iou, "contour": (1 + iou) / 2}
        forecasts[Task(str(row), f"{row}.jpg", "", answers)] = Forecast(ambiguity, figures, figures)
    return Batch.of(list(forecasts), forecasts), findings


def main(home):
    settings, (batch, findings) = Settings(home=home), project()
    workspace = Workspace(settings)
    scale = workspace.models(settings).forecaster.scale(settings)
    plan = timed("A budget's plan", lambda: make_plan(Estimates.of(batch, findings, settings, scale), Budget(1e6)))
    server = SimpleNamespace(title="Large", people=dict, link=str, routes_work=False)
    seen, proposals = Observation(batch, findings, {}, (), ()), ProposalsSummary([], 0, 2, [])
    status = timed("The summary", lambda: Status.of(server, plan, plan.queue, seen, batch.tasks, proposals, Spending()))
    status.confirmed(workspace.store, "large")
    web = create_app(workspace, guarded=False).test_client()
    web.get("/status")  # which compiles the templates
    reply = timed("The page", lambda: web.get("/status"))
    print(f"It has status {reply.status_code} and {len(reply.data) // 1000} kB, without its 24 pictures at most.")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
