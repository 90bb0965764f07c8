"""Mean IoU against annotator seconds: the scheduler beside the ways of choosing tools beforehand."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np

from suffice.consensus.findings import BestMask, Findings
from suffice.domain.budget import Budget
from suffice.domain.clicks import after_clicks
from suffice.domain.forecasts import ChanceScale
from suffice.domain.prices import Prices
from suffice.domain.tasks import Answer, Task
from suffice.evaluate.curves import PAPER, PERFECT, SCHEDULER, Panel, SpendingCurve
from suffice.evaluate.recordings import Recording
from suffice.evaluate.replay import PAPER_TOOLS
from suffice.evaluate.simulation import Simulation
from suffice.planning.upgrades import OptionTable, UpgradeSteps
from suffice.runtime.progress import Track
from suffice.settings import Settings
from suffice.store.applied_plan import Work
from suffice.tools import CHECK, CLICKS, TOOLS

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
    """Return each method's curve. The paper's plan has only the paper's tools, whatever others are installed."""
    prices = Prices.assumed(settings).by_column
    ious = np.array([[recording.ious.get(tool, 0) for tool in TOOLS.names] for recording in recordings])
    mean_ious = ious.mean(axis=0, keepdims=True)
    forecast_ious = np.array([list(map(recording.forecast.iou, TOOLS.names)) for recording in recordings])
    chances = np.array([list(map(recording.forecast.chance, TOOLS.names)) for recording in recordings])
    starting = [TOOLS.index(spec.name) for spec in TOOLS if spec.may_start]
    papers = [TOOLS.index(spec.name) for spec in PAPER_TOOLS]

    def planned(worth: np.ndarray, got: np.ndarray, columns: list[int]) -> SpendingCurve:
        """Choose among the tools in `columns` beforehand, for the most `worth` at every budget."""
        worth, got = worth[:, columns], got[:, columns]
        steps = UpgradeSteps.best_first(OptionTable(worth, np.tile(prices[columns], (len(worth), 1))))
        spent = np.append(steps.start_cost, steps.cost)
        reached = np.append(got[np.arange(len(got)), steps.start].sum(), steps.gains(got))
        return SpendingCurve(spent.cumsum() / len(got), reached.cumsum() / len(got))

    budgets = np.geomspace(prices[starting].min(), prices[starting].max(), BUDGETS)
    return {
        SCHEDULER: _scheduled(recordings, settings, scale, budgets),
        "Suffice's one-shot plan": planned(forecast_ious, ious, starting),
        PAPER: planned(chances, ious, papers),
        "Random mix": planned(mean_ious, mean_ious, starting),
        "One tool for all": SpendingCurve(prices[starting], mean_ious[0, starting], is_line=False),
        PERFECT: planned(ious, ious, starting),
    }


def _scheduled(
    recordings: Sequence[Recording], settings: Settings, scale: ChanceScale, budgets: np.ndarray
) -> SpendingCurve:
    """Return the scheduler's curve, from one simulation for each budget in seconds an image."""

    prices, runs = Prices.assumed(settings), []
    for seconds in budgets:
        ious = np.zeros(len(recordings))  # of each image's last mask, even where that is worse than the one before
        simulation = Simulation(
            [recording.forecast for recording in recordings],
            partial(_perform, recordings, prices, ious),
            settings,
            scale,
        )
        tasks = simulation.run(Budget(seconds * len(recordings)))
        runs.append((fmean(sum(answer.seconds or 0 for answer in task.work) for task in tasks), ious.mean()))
    return SpendingCurve(*np.array(runs).T)


def _perform(
    recordings: Sequence[Recording], prices: Prices, ious: np.ndarray, row: int, work: Work, _: Task
) -> tuple[Answer, Findings]:
    """Do the work as it was recorded, and note the mask's true IoU. To look and find nothing to click is a check."""
    recording, tool = recordings[row], work.tool
    if tool == CLICKS.name and work.follow_up:
        tool = work.follow_up.doubts[0].drawn_with
        clicks, ious[row] = recording.clicked[TOOLS[tool].shape]
        confidence: float | None = after_clicks(work.follow_up.doubts[0].confidence, clicks)
        answer = (
            Answer("0", (), None, clicks=clicks) if clicks else Answer("0", (CHECK.name,), None, confidences=(None,))
        )
    else:
        ious[row], confidence = recording.ious[tool], recording.confidences[tool]
        answer = Answer("0", (tool,), None, confidences=(confidence,))
    mask = BestMask(f"{row}/0", tool, None, tool, confidence)
    return replace(answer, seconds=prices.spent(answer)), Findings((mask,), annotators=("0",))
