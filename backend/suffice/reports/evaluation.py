"""Comparisons of forecasts as tables, and as files of plots."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from suffice.datasets.opinions import Agreement
from suffice.domain.prices import Prices
from suffice.evaluate.comparison import OURS, Comparison, standings
from suffice.evaluate.replay import cascade, replay
from suffice.evaluate.tools import PAPER, ToolResults
from suffice.forecast.manifest import PROMPTED
from suffice.reports import ResultTable, plots
from suffice.runtime.files import write_whole
from suffice.settings import Settings

log = logging.getLogger(__name__)


def ambiguity_tables(comparison: Comparison, agreement: Agreement) -> list[ResultTable]:
    counts = ResultTable("Images found ambiguous by judges and by drawings", [vars(agreement)])
    return [_standings(comparison), *([counts] if agreement.images else [])]


def tool_tables(outcome: ToolResults, settings: Settings) -> list[ResultTable]:
    seconds, ious = np.array(Prices.assumed(settings).by_column), np.column_stack(outcome.ious)
    chances = {name: np.array([each.methods[name].chances for each in outcome.comparisons]).T for name in (OURS, PAPER)}
    replays: list[dict[str, object]] = []
    cascades: list[dict[str, object]] = []
    datasets = outcome.comparisons[0].datasets
    for dataset in dict.fromkeys(datasets.tolist()):
        its = datasets == dataset
        for each in replay(chances[OURS][its], ious[its] >= settings.quality, seconds):
            replays.append({"dataset": dataset} | vars(each))
        for method, found in chances.items():
            spent, iou = cascade(found[its], ious[its], seconds)
            cascades.append({"dataset": dataset, "method": method, "seconds": spent, "iou": iou})
    weights: list[dict[str, object]] = [
        {"feature": name} | {tool: each[name] for tool, each in zip(PROMPTED, outcome.weights, strict=True)}
        for name in outcome.weights[0]
    ]
    return [
        *map(_standings, outcome.comparisons),
        ResultTable(f"{outcome.title}: share of masks that reach IoU {settings.quality:g} within a budget", replays),
        ResultTable(f"{outcome.title}: the cascade", cascades),
        ResultTable(f"{outcome.title}: the paper's feature weights", weights),
    ]


def write_plots(comparisons: Iterable[Comparison], folder: Path) -> None:
    for each in comparisons:
        write_whole(folder / (re.sub(r"\W+", "-", each.question) + ".png"), plots.draw(each))
    log.info("The plots are in %s.", folder)


def _standings(comparison: Comparison) -> ResultTable:
    return ResultTable(comparison.question, [vars(each) for each in standings(comparison)])
