"""Comparisons of forecasts as tables, and as files of plots."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from suffice.datasets.opinions import Agreement
from suffice.domain.prices import Prices
from suffice.evaluate.comparison import OURS, Comparison, standings
from suffice.evaluate.replay import PAPER_TOOLS, cascade, replay
from suffice.evaluate.tools import PAPER, EngineResults
from suffice.reports import ResultTable, plots
from suffice.runtime.files import write_whole
from suffice.settings import Settings
from suffice.tools import BOX, CONTOUR

log = logging.getLogger(__name__)


def ambiguity_tables(comparison: Comparison, agreement: Agreement) -> list[ResultTable]:
    """Return the methods' standings, and how judges and drawings agree if any image has both."""
    tables = [_standings(comparison)]
    if agreement.images:
        tables.append(ResultTable("Images found ambiguous by judges and by drawings", [vars(agreement)]))
    return tables


def tool_tables(results: EngineResults, settings: Settings) -> list[ResultTable]:
    """Return the methods' standings, what their forecasts would have bought, and the paper's feature weights."""
    return [*map(_standings, results.comparisons), *_purchases(results, settings), _feature_weights(results)]


def write_plots(comparisons: Iterable[Comparison], folder: Path) -> None:
    """Write a PNG for each comparison, named after its question."""
    for comparison in comparisons:
        name = re.sub(r"\W+", "-", comparison.question)
        write_whole(folder / f"{name}.png", plots.draw(comparison))
    log.info("The plots are in %s.", folder)


def _purchases(results: EngineResults, settings: Settings) -> list[ResultTable]:
    """Replay the paper's choice between a box, a contour and a polygon: within budgets, and by its cascade."""
    prices = Prices.assumed(settings).tool_seconds
    seconds = np.array([prices[spec.name] for spec in PAPER_TOOLS], float)
    box, contour = results.by_tool[BOX.name], results.by_tool[CONTOUR.name]
    ious = np.column_stack([box.ious, contour.ious])
    chances = {
        method: np.array([box.comparison.methods[method].chances, contour.comparison.methods[method].chances]).T
        for method in (OURS, PAPER)
    }
    replays: list[dict[str, object]] = []
    cascades: list[dict[str, object]] = []
    datasets = box.comparison.datasets
    for dataset in dict.fromkeys(datasets.tolist()):
        members = datasets == dataset
        for replayed in replay(chances[OURS][members], ious[members] >= settings.quality, seconds):
            replays.append({"dataset": dataset} | vars(replayed))
        for method, forecast in chances.items():
            spent, iou = cascade(forecast[members], ious[members], seconds)
            cascades.append({"dataset": dataset, "method": method, "seconds": spent, "iou": iou})
    return [
        ResultTable(f"{results.title}: share of masks that reach IoU {settings.quality:g} within a budget", replays),
        ResultTable(f"{results.title}: the cascade", cascades),
    ]


def _feature_weights(results: EngineResults) -> ResultTable:
    rows: dict[str, dict[str, object]] = {}
    for tool, result in results.by_tool.items():
        for feature, weight in result.weights.items():
            rows.setdefault(feature, {"feature": feature})[tool] = weight
    return ResultTable(f"{results.title}: the paper's feature weights", list(rows.values()))


def _standings(comparison: Comparison) -> ResultTable:
    return ResultTable(comparison.question, [vars(standing) for standing in standings(comparison)])
