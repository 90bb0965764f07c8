"""A replay as tables and as a plot."""

import io
import math
from collections.abc import Sequence

from matplotlib.figure import Figure

from suffice.evaluate.curves import PERFECT, SCHEDULER, Panel
from suffice.reports import ResultTable

COLUMNS = 3


def spending(title: str, panels: Sequence[Panel], wanted: float) -> ResultTable:
    """What each method spends to reach `wanted`, with a column for each set."""

    def spent(panel: Panel, method: str) -> float | None:
        found = panel.curves[method].spent_for(wanted)
        return None if found is None else round(found, 3)

    rows = [{"method": m} | {f"{p.dataset} ({p.images})": spent(p, m) for p in panels} for m in panels[0].curves]
    return ResultTable(title, [dict(each) for each in rows])


def draw(panels: Sequence[Panel], title: str, across: str) -> bytes:
    """A PNG."""
    columns, rows = min(COLUMNS, len(panels)), math.ceil(len(panels) / COLUMNS)
    figure = Figure(figsize=(max(8, 4.6 * columns), 3.8 * rows + 1.2), layout="constrained")
    figure.suptitle(title, parse_math=False)
    for place, panel in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, place)
        for index, (method, curve) in enumerate(panel.curves.items()):
            style = ":" if method == PERFECT else "-" if curve.is_line else "o"
            width, top = (2.5, 3) if method == SCHEDULER else (1.2, 2)
            axes.plot(curve.spent, curve.reached, style, color=f"C{index}", linewidth=width, zorder=top, label=method)
        axes.set_title(f"{panel.dataset}, {panel.images} images", parse_math=False)
        axes.set(xlabel=across, ylabel=panel.measure)
        axes.grid(color="#e9ecef")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()
