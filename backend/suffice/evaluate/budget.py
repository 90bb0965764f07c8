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
from suffice.planning.upgrades import UpgradeSteps
from suffice.runtime.progress import Track
from suffice.settings import Settings
from suffice.store.applied_plan import Work
from suffice.tools import TOOLS

ALL = "all sets"
BUDGETS = 22  # from all boxes to all polygons, closer together at the start


def compare(recordings: Sequence[Recording], settings: Settings, scale: ChanceScale, track: Track) -> list[Panel]:
    """Each set is a project of its own, and then all of them are one. Each image has one true mask, so one opinion."""
    settings = settings.updated({"kind": "foreground", "strategy": "tools", "annotators": 1})
    sets = {name: [r for r in recordings if r.dataset == name] for name in dict.fromkeys(r.dataset for r in recordings)}
    sets |= {ALL: list(recordings)} if len(sets) > 1 else {}
    named = track(sets.items(), "Replaying", len(sets))
    return [Panel(name, len(found), "Mean IoU", _curves(found, settings, scale)) for name, found in named]


def _curves(recordings: Sequence[Recording], settings: Settings, scale: ChanceScale) -> dict[str, SpendingCurve]:
    prices, ious = np.array(Prices.assumed(settings).by_column), np.array([each.ious for each in recordings])
    forecasts = [each.forecast for each in recordings]

    def planned(worth: np.ndarray, got: np.ndarray = ious) -> SpendingCurve:
        """Tools chosen beforehand for the most `worth`, at every budget."""
        ladder = UpgradeSteps.of(worth, np.tile(prices, (len(worth), 1)))
        start = prices[ladder.start].sum(), got[np.arange(len(got)), ladder.start].sum()
        spent, reached = np.append(start[0], ladder.cost), np.append(start[1], ladder.gains(got))
        return SpendingCurve(spent.cumsum() / len(got), reached.cumsum() / len(got))

    means = ious.mean(axis=0, keepdims=True)
    return {
        SCHEDULER: _scheduled(recordings, settings, scale, np.geomspace(prices.min(), prices.max(), BUDGETS)),
        "Suffice's one-shot plan": planned(np.array([list(map(each.iou, TOOLS.names)) for each in forecasts])),
        PAPER: planned(np.array([list(map(each.chance, TOOLS.names)) for each in forecasts])),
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
        """Every tool is paid for, and the last mask stands even where it is worse."""
        last = recording.ious[TOOLS.index(task.work[-1].tools[0])] if task.work else 0
        return sum(each.seconds or 0 for each in task.work), last

    simulation = Simulation([each.forecast for each in recordings], perform, settings, scale)
    runs = (simulation.run(each * len(recordings)) for each in budgets)
    spent, reached = np.array([list(map(outcome, tasks, recordings)) for tasks in runs]).mean(axis=1).T
    return SpendingCurve(spent, reached)
