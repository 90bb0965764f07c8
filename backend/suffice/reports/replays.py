"""A replay as tables and as a plot."""

import math
from collections.abc import Sequence

from matplotlib.figure import Figure

from suffice.evaluate.curves import PERFECT, SCHEDULER, Panel
from suffice.evaluate.instances import methods
from suffice.reports import ResultTable
from suffice.reports.rendering import as_png

COLUMNS = 3


def spending(title: str, panels: Sequence[Panel], wanted: float) -> ResultTable:
    """Return a table of what each method spends to reach `wanted`, with a column for each set."""
    rows = []
    for method in panels[0].curves:
        row: dict[str, object] = {"method": method}
        for panel in panels:
            spent = panel.curves[method].spent_for(wanted)
            row[f"{panel.dataset} ({panel.images})"] = None if spent is None else round(spent, 3)
        rows.append(row)
    return ResultTable(title, rows)


def draw(panels: Sequence[Panel], title: str, x_label: str) -> bytes:
    """Return a PNG that has a plot for each panel."""
    columns = min(COLUMNS, len(panels))
    rows = math.ceil(len(panels) / COLUMNS)
    figure = Figure(figsize=(max(8, 4.6 * columns), 3.8 * rows + 1.2), layout="constrained")
    figure.suptitle(title, parse_math=False)
    for place, panel in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, place)
        for index, (method, curve) in enumerate(panel.curves.items()):
            style = "-" if curve.is_line else "o"
            if method in (PERFECT, methods.PERFECT):
                style = ":"
            width, layer = (2.5, 3) if method in (SCHEDULER, methods.SUFFICE) else (1.2, 2)
            axes.plot(curve.spent, curve.reached, style, color=f"C{index}", linewidth=width, zorder=layer, label=method)
        axes.set_title(f"{panel.dataset}, {panel.images} images", parse_math=False)
        axes.set(xlabel=x_label, ylabel=panel.measure)
        axes.grid(color="#e9ecef")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return as_png(figure)
