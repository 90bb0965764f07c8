"""The commands `evaluate budget` and `evaluate redundancy`, which replay the scheduler on labelled images."""

from typing import Annotated

from typer import Option

from suffice.cli import console, options
from suffice.cli.options import PLOTS, Plots, Side, Split
from suffice.errors import SufficeError
from suffice.runtime.files import write_whole
from suffice.workspace import Workspace

IOUS = 0.9, 0.95  # the mean IoUs whose prices are printed


def budget(
    data: options.DataArgument,
    output: Plots = PLOTS,
    engine: options.Engine = None,
    split: Side = Split.test,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Replay the scheduler on true masks, and compare the mean IoU that each budget buys with other methods."""
    from suffice.datasets import read_examples, sample
    from suffice.evaluate.budget import compare
    from suffice.evaluate.recordings import record
    from suffice.reports import replays

    workspace = Workspace()
    settings = workspace.settings.updated({"engine": engine})
    examples = sample([example for example in read_examples(data) if example.has_mask and example.is_on(split)], limit)
    output.mkdir(parents=True, exist_ok=True)
    scale = workspace.models(settings).forecaster.scale(settings)
    recordings = record(examples, workspace, settings, console.track)
    if not recordings:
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
    """Replay the scheduler on several people's answers, and compare the diversity captured with other methods."""
    from suffice.datasets import read_examples, sample
    from suffice.evaluate.redundancy import MEASURES, compare
    from suffice.reports import replays

    workspace = Workspace()
    settings = workspace.settings.updated({"extra_annotators": extra_annotators})
    examples = sample(
        [example for example in read_examples(data) if example.has_drawings and example.is_on(split)], limit
    )
    output.mkdir(parents=True, exist_ok=True)
    panels = compare(examples, orders, workspace, settings, console.track)
    by_measure = {name: [panel for panel in panels if panel.measure == name] for name in MEASURES}
    tables = (
        replays.spending(f"effort for half of the {name.lower()}", found, 0.5) for name, found in by_measure.items()
    )
    console.print_tables(tables, as_json)
    plot = replays.draw(panels, "The share of the diversity that is captured", "Share of the redundant answers bought")
    write_whole(output / "redundancy.png", plot)
