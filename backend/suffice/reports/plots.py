"""ROC, precision-recall and calibration plots of a comparison: a row for each set."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

from suffice.evaluate.comparison import OURS, Comparison
from suffice.evaluate.statistics import reliability
from suffice.reports.rendering import as_png

PANELS = (
    ("ROC", "False positive rate", "True positive rate"),
    ("precision and recall", "Recall", "Precision"),
    ("calibration", "Forecast chance", "Share that came true"),
)


def draw(comparison: Comparison) -> bytes:
    """Return the plots as one PNG."""
    sets = comparison.by_set()
    figure = Figure(figsize=(13, 4 * len(sets) + 1), layout="constrained")
    figure.suptitle(comparison.question)
    for (name, part), row in zip(sets.items(), figure.subplots(len(sets), 3, squeeze=False), strict=True):
        _draw_set(part, *row)
        for axes, (title, across, up) in zip(row, PANELS, strict=True):
            axes.set_title(f"{name}: {title}", parse_math=False)
            axes.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return as_png(figure)


def _draw_set(comparison: Comparison, roc: Axes, precision_recall: Axes, calibration: Axes) -> None:
    for axes in roc, calibration:
        axes.axline((0, 0), slope=1, color="lightgrey", linestyle=":")
    for index, (method, guesses) in enumerate(comparison.methods.items()):
        colour = f"C{index}"
        width = 2.5 if method == OURS else 1
        roc.plot(*roc_curve(comparison.labels, guesses.scores)[:2], color=colour, linewidth=width, label=method)
        precision, recall, _ = precision_recall_curve(comparison.labels, guesses.scores)
        precision_recall.step(recall, precision, where="post", color=colour, linewidth=width)
        if guesses.chances is not None and guesses.outcomes is not None:
            forecast, happened, sizes = reliability(guesses.chances, guesses.outcomes)
            calibration.plot(forecast, happened, color=colour, linewidth=width / 2)
            calibration.scatter(forecast, happened, 400 * sizes / sizes.sum(), color=colour)
