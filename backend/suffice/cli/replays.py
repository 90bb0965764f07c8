"""`evaluate budget` and `evaluate redundancy`."""

from typing import Annotated

from typer import Option

from suffice.cli import console, options
from suffice.cli.options import PLOTS, Plots, Side, Split
from suffice.errors import SufficeError
from suffice.runtime.files import write_whole
from suffice.workspace import Workspace

IOUS = 0.9, 0.95


def budget(
    data: options.DataArgument,
    output: Plots = PLOTS,
    engine: options.Engine = None,
    split: Side = Split.test,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Replay the scheduler on images with true masks: the mean IoU that each budget buys, beside other methods."""
    from suffice.datasets import read_examples, sample
    from suffice.evaluate.budget import compare
    from suffice.evaluate.recordings import record
    from suffice.reports import replays

    workspace = Workspace()
    settings = workspace.settings.updated({"engine": engine})
    examples = sample([each for each in read_examples(data) if each.has_mask and each.is_on(split)], limit)
    output.mkdir(parents=True, exist_ok=True)
    scale = workspace.models(settings).forecaster.scale(settings)
    if not (recordings := record(examples, workspace, settings, console.track)):
        raise SufficeError("No image can be replayed. Each needs an object in a mask of the same name, under masks/.")
    panels = compare(recordings, settings, scale, console.track)
    console.print_tables([replays.spending(f"seconds an image for IoU {iou}", panels, iou) for iou in IOUS], as_json)
    plot = replays.draw(panels, f"What a budget buys with {settings.engine}", "Annotator seconds an image")
    write_whole(output / f"budget-{settings.engine}.png", plot)


def redundancy(
    data: options.DataArgument,
    output: Plots = PLOTS,
    extra_annotators: options.ExtraAnnotators = None,
    orders: Annotated[int, Option(min=1, help="Random orders of each image's people, to average over.")] = 5,
    split: Side = Split.test,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Replay the scheduler on several people's answers: the diversity that each effort captures, beside others."""
    from suffice.datasets import read_examples, sample
    from suffice.evaluate.redundancy import MEASURES, compare
    from suffice.reports import replays

    workspace = Workspace()
    settings = workspace.settings.updated({"extra_annotators": extra_annotators})
    examples = sample([each for each in read_examples(data) if each.has_drawings and each.is_on(split)], limit)
    output.mkdir(parents=True, exist_ok=True)
    panels = compare(examples, orders, workspace, settings, console.track)
    by_measure = {name: [each for each in panels if each.measure == name] for name in MEASURES}
    tables = (
        replays.spending(f"effort for half of the {name.lower()}", found, 0.5) for name, found in by_measure.items()
    )
    console.print_tables(tables, as_json)
    plot = replays.draw(panels, "The share of the diversity that is captured", "Share of the redundant answers bought")
    write_whole(output / "redundancy.png", plot)
