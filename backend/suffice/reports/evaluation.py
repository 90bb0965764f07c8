"""Comparisons of forecasts as tables, and as files of plots."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from suffice.datasets.opinions import Agreement
from suffice.domain.prices import Prices
from suffice.evaluate.comparison import OURS, Comparison, standings
from suffice.evaluate.curves import Panel
from suffice.evaluate.replay import PAPER_TOOLS, cascade, papers_curve, replay
from suffice.evaluate.tools import PAPER, EngineResults
from suffice.reports import ResultTable, plots, replays
from suffice.runtime.files import write_whole
from suffice.settings import Settings
from suffice.tools import BOX, CONTOUR

log = logging.getLogger(__name__)

WANTED_IOU = 0.9  # at which Jain & Grauman compare budgets


def ambiguity_tables(comparison: Comparison, agreement: Agreement) -> list[ResultTable]:
    """Return the methods' standings, and how judges and drawings agree if any image has both."""
    tables = [_standings(comparison)]
    if agreement.images:
        tables.append(ResultTable("Images found ambiguous by judges and by drawings", [vars(agreement)]))
    return tables


def tool_tables(results: EngineResults, settings: Settings) -> list[ResultTable]:
    """Return the methods' standings, what their forecasts would have bought, and the paper's feature weights."""
    title = f"{results.title}: seconds an image for IoU {WANTED_IOU}"
    return [
        *map(_standings, results.comparisons),
        *_purchases(results, settings),
        replays.spending(title, _budget_panels(results, settings), WANTED_IOU),
        _feature_weights(results),
    ]


def write_budget_plot(results: EngineResults, settings: Settings, folder: Path) -> None:
    """Write a PNG of what the paper's plan buys with each method's forecasts."""
    plot = replays.draw(_budget_panels(results, settings), results.title, "Annotator seconds an image")
    write_whole(_plot_file(folder, f"budget, {results.title}"), plot)


def write_plots(comparisons: Iterable[Comparison], folder: Path) -> None:
    """Write a PNG for each comparison, named after its question."""
    for comparison in comparisons:
        write_whole(_plot_file(folder, comparison.question), plots.draw(comparison))
    log.info("The plots are in %s.", folder)


def _plot_file(folder: Path, title: str) -> Path:
    return folder / (re.sub(r"\W+", "-", title) + ".png")


def _seconds(settings: Settings) -> np.ndarray:
    return np.array([Prices.assumed(settings).tool_seconds[spec.name] for spec in PAPER_TOOLS], float)


def _budget_panels(results: EngineResults, settings: Settings) -> list[Panel]:
    """Plan each set with every method's chances. The scores of a method that has none lie between 0 and 1 too."""
    tools = results.by_tool[BOX.name], results.by_tool[CONTOUR.name]
    ious, datasets = np.column_stack([tool.ious for tool in tools]), tools[0].comparison.datasets
    panels = []
    for dataset in dict.fromkeys(datasets.tolist()):
        members, curves = datasets == dataset, {}
        for method in tools[0].comparison.methods:
            guesses = [tool.comparison.methods[method] for tool in tools]
            chances = np.column_stack([each.scores if each.chances is None else each.chances for each in guesses])
            curves[method] = papers_curve(chances[members], ious[members], _seconds(settings))
        panels.append(Panel(dataset, int(members.sum()), "Mean IoU", curves))
    return panels


def _purchases(results: EngineResults, settings: Settings) -> list[ResultTable]:
    """Replay the paper's choice between a box, a contour and a polygon: within budgets, and by its cascade."""
    seconds = _seconds(settings)
    box, contour = results.by_tool[BOX.name], results.by_tool[CONTOUR.name]
    ious = np.column_stack([box.ious, contour.ious])
    chances = {
        method: np.array([box.comparison.methods[method].chances, contour.comparison.methods[method].chances]).T
        for method in (OURS, PAPER)
    }
    shares: list[dict[str, object]] = []
    cascades: list[dict[str, object]] = []
    datasets = box.comparison.datasets
    for dataset in dict.fromkeys(datasets.tolist()):
        members = datasets == dataset
        for replayed in replay(chances[OURS][members], ious[members] >= settings.quality, seconds):
            shares.append({"dataset": dataset} | vars(replayed))
        for method, forecast in chances.items():
            spent, iou = cascade(forecast[members], ious[members], seconds)
            cascades.append({"dataset": dataset, "method": method, "seconds": spent, "iou": iou})
    return [
        ResultTable(f"{results.title}: share of masks that reach IoU {settings.quality:g} within a budget", shares),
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
