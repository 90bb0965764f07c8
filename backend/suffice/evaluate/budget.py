"""Mean IoU against annotator seconds: the scheduler beside the ways of choosing tools beforehand."""

from collections.abc import Sequence

import numpy as np

from suffice.consensus.findings import BestMask, Findings
from suffice.domain.forecasts import ChanceScale
from suffice.domain.prices import Prices
from suffice.domain.tasks import Task
from suffice.evaluate.curves import PAPER, PERFECT, SCHEDULER, Panel, SpendingCurve
from suffice.evaluate.recordings import Recording
from suffice.evaluate.simulation import Simulation
from suffice.planning.upgrades import OptionTable, UpgradeSteps
from suffice.runtime.progress import Track
from suffice.settings import Settings
from suffice.store.applied_plan import Work
from suffice.tools import TOOLS

ALL = "all sets"
BUDGETS = 22  # from all boxes to all polygons, closer together at the start


def compare(recordings: Sequence[Recording], settings: Settings, scale: ChanceScale, track: Track) -> list[Panel]:
    """Replay each set as a project of its own, and then all as one. An image has one true mask, so one opinion."""
    settings = settings.updated({"kind": "foreground", "strategy": "joint", "annotators": 1})
    sets: dict[str, list[Recording]] = {}
    for recording in recordings:
        sets.setdefault(recording.dataset, []).append(recording)
    if len(sets) > 1:
        sets[ALL] = list(recordings)
    named = track(sets.items(), "Replaying", len(sets))
    return [Panel(name, len(found), "Mean IoU", _curves(found, settings, scale)) for name, found in named]


def _curves(recordings: Sequence[Recording], settings: Settings, scale: ChanceScale) -> dict[str, SpendingCurve]:
    prices, ious = Prices.assumed(settings).by_column, np.array([recording.ious for recording in recordings])
    forecasts = [recording.forecast for recording in recordings]

    def planned(worth: np.ndarray, got: np.ndarray = ious) -> SpendingCurve:
        """Choose the tools beforehand for the most `worth`, at every budget."""
        steps = UpgradeSteps.best_first(OptionTable(worth, np.tile(prices, (len(worth), 1))))
        spent = np.append(steps.start_cost, steps.cost)
        reached = np.append(got[np.arange(len(got)), steps.start].sum(), steps.gains(got))
        return SpendingCurve(spent.cumsum() / len(got), reached.cumsum() / len(got))

    means = ious.mean(axis=0, keepdims=True)
    return {
        SCHEDULER: _scheduled(recordings, settings, scale, np.geomspace(prices.min(), prices.max(), BUDGETS)),
        "Suffice's one-shot plan": planned(np.array([list(map(forecast.iou, TOOLS.names)) for forecast in forecasts])),
        PAPER: planned(np.array([list(map(forecast.chance, TOOLS.names)) for forecast in forecasts])),
        "Random mix": planned(means, means),
        "One tool for all": SpendingCurve(prices, means[0], is_line=False),
        PERFECT: planned(ious),
    }


def _scheduled(
    recordings: Sequence[Recording], settings: Settings, scale: ChanceScale, budgets: np.ndarray
) -> SpendingCurve:
    def perform(row: int, work: Work) -> tuple[float | None, Findings]:
        confidence = recordings[row].confidences[TOOLS.index(work.tool)]
        return confidence, Findings((BestMask(f"{row}/0", work.tool, None, work.tool, confidence),), annotators=("0",))

    def outcome(task: Task, recording: Recording) -> tuple[float, float]:
        """Return the seconds of every tool used, and the IoU of the last mask, even where it is worse."""
        last = recording.ious[TOOLS.index(task.work[-1].tools[0])] if task.work else 0
        return sum(answer.seconds or 0 for answer in task.work), last

    simulation = Simulation([recording.forecast for recording in recordings], perform, settings, scale)
    runs = (simulation.run(seconds * len(recordings)) for seconds in budgets)
    spent, reached = np.array([list(map(outcome, tasks, recordings)) for tasks in runs]).mean(axis=1).T
    return SpendingCurve(spent, reached)
