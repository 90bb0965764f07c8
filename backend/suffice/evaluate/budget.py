"""Mean IoU against annotator seconds: the scheduler beside the ways of choosing tools beforehand."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np

from suffice.consensus.findings import BestMask, Findings
from suffice.datasets.example import Example
from suffice.domain.budget import Budget
from suffice.domain.clicks import after_clicks
from suffice.domain.forecasts import ChanceScale
from suffice.domain.prices import Prices
from suffice.domain.tasks import Answer, Task
from suffice.evaluate.curves import PAPER, PERFECT, SCHEDULER, Panel, SpendingCurve
from suffice.evaluate.papers.effort import EFFORT, EffortPredictor
from suffice.evaluate.recordings import Ending, Recording
from suffice.evaluate.replay import PAPER_TOOLS, papers_curve, planned_curve
from suffice.evaluate.simulation import Simulation
from suffice.runtime.progress import Track
from suffice.settings import Settings
from suffice.store.applied_plan import Work
from suffice.tools import CHECK, CLICKS, TOOLS

ALL = "all sets"
BUDGETS = 22  # from all boxes to all polygons, closer together at the start
FOLDS = 5


def with_effort_predictions(recorded: Mapping[Example, Recording]) -> list[Recording]:
    """Give each recording its ease, from an Effort Prediction that learned on the other images."""
    if len(recorded) < FOLDS:
        return list(recorded.values())
    predictor, ease = EffortPredictor.of(list(recorded)), np.zeros(len(recorded))
    for fold in range(FOLDS):
        asked = np.arange(len(ease)) % FOLDS == fold
        ease[asked] = predictor.ease(~asked, asked)
    return [replace(recording, ease=found) for recording, found in zip(recorded.values(), ease.tolist(), strict=True)]


def compare(recordings: Sequence[Recording], settings: Settings, scale: ChanceScale, track: Track) -> list[Panel]:
    """Replay each set as a project of its own, and then all as one. An image has one true mask, so one opinion."""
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
        return planned_curve(worth[:, columns], got[:, columns], prices[columns])

    budgets = np.geomspace(prices[starting].min(), prices[starting].max(), BUDGETS)
    runs = [schedule(recordings, settings, scale, seconds) for seconds in budgets]
    reached = [fmean(map(Recording.iou_after, recordings, endings)) for _, endings in runs]
    curves = {
        SCHEDULER: SpendingCurve(np.array([seconds for seconds, _ in runs]), np.array(reached)),
        "Suffice's one-shot plan": planned(forecast_ious, ious, starting),
        PAPER: planned(chances, ious, papers),
        "Random mix": planned(mean_ious, mean_ious, starting),
        "One tool for all": SpendingCurve(prices[starting], mean_ious[0, starting], is_line=False),
        PERFECT: planned(ious, ious, starting),
    }
    if recordings[0].ease is not None:
        ease = np.array([[recording.ease] * 2 for recording in recordings])  # it cannot tell a box from a contour
        curves[EFFORT] = papers_curve(ease, ious[:, papers[:2]], prices[papers])
    return curves


def schedule(
    recordings: Sequence[Recording], settings: Settings, scale: ChanceScale, seconds: float
) -> tuple[float, list[Ending | None]]:
    """Run the scheduler with so many seconds an image. Return those that it spent, and each image's last work.

    That work stands even where its mask is worse than the one before.
    """
    settings = settings.updated({"kind": "foreground", "strategy": "joint", "annotators": 1})
    endings: list[Ending | None] = [None] * len(recordings)
    perform = partial(_perform, recordings, Prices.assumed(settings), endings)
    simulation = Simulation([recording.forecast for recording in recordings], perform, settings, scale)
    tasks = simulation.run(Budget(seconds * len(recordings)))
    return fmean(sum(answer.seconds or 0 for answer in task.work) for task in tasks), endings


def _perform(
    recordings: Sequence[Recording], prices: Prices, endings: list[Ending | None], row: int, work: Work, _: Task
) -> tuple[Answer, Findings]:
    """Do the work as it was recorded, and note it among the endings. To look and find nothing to click is a check."""
    recording, tool = recordings[row], work.tool
    if tool == CLICKS.name and work.follow_up:
        tool = work.follow_up.doubts[0].drawn_with
        clicks, endings[row] = recording.clicked[TOOLS[tool].shape][0], Ending(tool, is_clicked=True)
        confidence: float | None = after_clicks(work.follow_up.doubts[0].confidence, clicks)
        answer = (
            Answer("0", (), None, clicks=clicks) if clicks else Answer("0", (CHECK.name,), None, confidences=(None,))
        )
    else:
        endings[row], confidence = Ending(tool), recording.confidences[tool]
        answer = Answer("0", (tool,), None, confidences=(confidence,))
    mask = BestMask(f"{row}/0", tool, None, tool, confidence)
    return replace(answer, seconds=prices.spent(answer)), Findings((mask,), annotators=("0",))
