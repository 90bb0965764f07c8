"""The commands `evaluate budget`, `redundancy` and `quality`, which replay the scheduler on labelled images."""

import json
from collections.abc import Mapping, Sequence
from itertools import starmap
from pathlib import Path
from typing import Annotated

from typer import Option

from suffice.cli import console, options
from suffice.cli.options import PLOTS, Plots, Side, Split
from suffice.datasets import finished_sets, kind_of, read_examples, read_sets, sample
from suffice.datasets.example import Example
from suffice.domain.submissions import FinishedImage
from suffice.errors import SufficeError
from suffice.reports import ResultTable
from suffice.runtime.files import write_whole
from suffice.settings import Settings
from suffice.workspace import Workspace

SIMULATED = "The annotators and their prices are simulated."
IOUS = 0.9, 0.95  # the mean IoUs whose prices are printed


def budget(
    data: options.DataArgument,
    output: Plots = PLOTS,
    engine: options.Engine = None,
    kind: Annotated[
        str | None, Option(help="Replay only as foreground or as instances. [default: each that the data allow]")
    ] = None,
    check_seconds: options.CheckSeconds = None,
    clicks_seconds: options.ClicksSeconds = None,
    seeds: Annotated[int, Option(min=1, help="For instances: the orders of the images to average over.")] = 1,
    pilot: Annotated[int, Option(min=0, help="For instances: also test quotes after a pilot of so many images.")] = 0,
    split: Side = Split.test,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Replay the scheduler on true masks, and compare the quality that each budget buys with other methods."""
    flags, workspace = options.settings_among(locals()), Workspace()
    settings = workspace.settings.updated(flags)
    if pilot == 1:
        raise SufficeError("A pilot of one image has no range. Give --pilot 40, for example.")
    examples = [example for example in read_examples(data) if example.is_on(split)]
    with_masks = sample([example for example in examples if example.has_mask], limit)
    output.mkdir(parents=True, exist_ok=True)
    tables, figures = list[ResultTable](), dict[str, object]()
    if (kind or kind_of(examples, "foreground")) == "instances":
        sets = _sets_of_instances(data, limit)
        tables, figures = _instances(sets, seeds, pilot, workspace, settings, output)
    if kind != "instances" and (with_masks or not tables):
        tables += _single_objects(with_masks, workspace, settings, output)
    if as_json:
        print(json.dumps(dict(tables) | figures))
    else:
        console.print_tables(tables, as_json)
        console.say(SIMULATED)


def _instances(
    sets: Mapping[str, Sequence[FinishedImage]],
    seeds: int,
    pilot: int,
    workspace: Workspace,
    settings: Settings,
    output: Path,
) -> tuple[list[ResultTable], dict[str, object]]:
    """Replay each set as a whole project, and write the plot. Return the tables, and the means over the sets."""
    from suffice.evaluate.instances.replays import Replays
    from suffice.reports import replays

    found = Replays.of(sets, seeds, pilot, workspace, settings, console.track)
    tables = [ResultTable(f"seconds an object, {part}", found.rows(part)) for part in found.panels]
    tables.append(ResultTable("with no mask sent back", found.only_checking_rows()))
    plot = replays.draw(
        found.panels["whole"], f"What a budget buys with {settings.engine}", "Annotator seconds an object"
    )
    write_whole(output / f"budget-instances-{settings.engine}.png", plot)
    means: dict[str, object] = {
        "seconds_an_object": found.seconds_an_object("whole"),
        "seconds_an_object_last_third": found.seconds_an_object("last third"),
    }
    return [*tables, *(ResultTable(f"quotes for {work}", found.quote_rows(work)) for work in found.bills)], means


def _single_objects(
    examples: Sequence[Example], workspace: Workspace, settings: Settings, output: Path
) -> list[ResultTable]:
    """Replay each image's first object, and write the plot."""
    from suffice.evaluate.budget import compare, with_effort_predictions
    from suffice.evaluate.recordings import record
    from suffice.reports import replays

    settings = settings.updated({"kind": "foreground"})
    scale = workspace.models(settings).forecaster.scale(settings)
    recordings = with_effort_predictions(record(examples, workspace, settings, console.track))
    if not recordings:
        raise SufficeError("No image can be replayed. Each needs an object in a mask of the same name, under masks/.")
    panels = compare(recordings, settings, scale, console.track)
    plot = replays.draw(panels, f"What a budget buys with {settings.engine}", "Annotator seconds an image")
    write_whole(output / f"budget-{settings.engine}.png", plot)
    return [replays.spending(f"seconds an image for IoU {iou}", panels, iou) for iou in IOUS]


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


def quality(
    data: options.DataArgument,
    engine: options.Engine = None,
    seeds: Annotated[int, Option(min=1, help="The runs of each team on each set.")] = 3,
    drawn: Annotated[bool, Option("--drawn", help="Open every task empty. The proposer then only screens.")] = False,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Replay COCO files with poor and with careful annotators, and hold the measured quality against the truth."""
    from suffice.evaluate.teams import runs

    workspace = Workspace()
    sets = _sets_of_instances(data, limit)
    found = runs.runs(sets, seeds, drawn, workspace, workspace.settings.updated({"engine": engine}), console.track)
    console.print_tables(starmap(ResultTable, runs.tables(list(found)).items()), as_json)
    if not as_json:
        console.say(SIMULATED)


def _sets_of_instances(data: Sequence[str], limit: int | None) -> dict[str, list[FinishedImage]]:
    if not (sets := finished_sets(read_sets(data, "instances", limit))):
        raise SufficeError("No image can be replayed as instances. That takes a COCO file with every object marked.")
    return sets
