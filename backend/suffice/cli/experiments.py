"""The commands `evaluate recognition`, `sheet`, `shares` and `map`, which repeat experiments of the two papers."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from suffice.cli import console, options
from suffice.cli.options import PLOTS, Plots, Side, Split
from suffice.cli.replays import SIMULATED
from suffice.datasets import finished_sets, kind_of, read_examples, read_sets, sample
from suffice.errors import SufficeError
from suffice.reports import ResultTable
from suffice.runtime.files import write_whole
from suffice.settings import load_settings
from suffice.sources.source import Source
from suffice.workspace import Workspace


def recognition(
    data: options.DataArgument,
    engine: options.Engine = None,
    kind: options.KindOfData = None,
    finished: Annotated[int, Option(min=1, help="For instances: learn from so many first images.")] = 40,
    scored: Annotated[int, Option(min=1, help="For instances: score on so many last images.")] = 20,
    split: Side = Split.test,
    as_json: options.Json = False,
) -> None:
    """Train on tight polygons and on cheaper masks, and compare each class's overlap and the time saved."""
    from suffice.evaluate import recognition as single
    from suffice.evaluate.instances import recognition as many
    from suffice.evaluate.recordings import record

    workspace = Workspace(load_settings().updated({"engine": engine}))
    examples = read_sets(data, None, None)
    if (kind or kind_of(examples, "foreground")) == "instances":
        sets = finished_sets(examples).items()
        rows = [row for each in sets for row in many.compare(*each, finished, scored, workspace, console.track)]
    else:
        settings = workspace.settings.updated({"kind": "foreground"})
        classes = single.by_class([example for example in examples if example.has_mask and example.is_on(split)])
        chosen = [example for found in classes.values() for example in found]
        rows = single.compare(record(chosen, workspace, settings, console.track), workspace, settings, console.track)
    if not rows:
        raise SufficeError("No scored image has an object. That takes a COCO file with every object marked.")
    console.print_tables([ResultTable("overlap after training on each kind of mask", rows)], as_json)
    if not as_json:
        console.say(SIMULATED)


def sheet(
    data: options.DataArgument,
    output: Plots = PLOTS,
    engine: options.Engine = None,
    quality: options.Quality = None,
    split: Side = Split.test,
    limit: options.Limit = None,
) -> None:
    """Draw the images on which the forecast chose each tool rightly, and those on which it chose wrongly."""
    from suffice.evaluate.recordings import record
    from suffice.reports.sheets import tool_sheet

    workspace = Workspace()
    settings = workspace.settings.updated({"engine": engine, "quality": quality, "kind": "foreground"})
    examples = sample([example for example in read_examples(data) if example.has_mask and example.is_on(split)], limit)
    if not (recorded := record(examples, workspace, settings, console.track)):
        raise SufficeError("No image can be shown. Each needs an object in a mask of the same name, under masks/.")
    output.mkdir(parents=True, exist_ok=True)
    path = output / f"sheet-{settings.engine}.png"
    write_whole(path, tool_sheet(recorded, workspace.models(settings).engine, settings.quality))
    console.say(f"{path}: successes and failures among {len(recorded)} images")


def shares(
    data: options.DataArgument,
    judgments: options.Judgments = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Print each set's share of ambiguous images, from labels where there are any and from forecasts elsewhere."""
    from suffice.evaluate.shares import ambiguous_shares

    rows = ambiguous_shares(sample(read_examples(data, judgments), limit), Workspace(), console.track)
    console.print_tables([ResultTable("ambiguous images", rows)], as_json)


def map_of(
    source: options.SourceArgument,
    output: Annotated[Path, Option("--output", "-o", help="The PNG to write.")] = Path("ambiguity-map.png"),
    images: options.Images = None,
    limit: Annotated[int, Option(min=1, max=2500, help="Show at most this many images.")] = 400,
    as_json: Annotated[bool, Option("--json", help="Print each image's row and column, as JSON.")] = False,
) -> None:
    """Draw a map on which images that look alike lie together, each framed by its forecast ambiguity."""
    from suffice.evaluate.layout import lay_out
    from suffice.reports.sheets import ambiguity_map

    options.require_png(output, Path(source), "-o")
    placed = lay_out(Source.open(Workspace(), source, {}), images, limit, console.track)
    write_whole(output, ambiguity_map(placed))
    if as_json:
        keys = "name", "ambiguity", "row", "column"
        print(json.dumps([{key: getattr(image, key) for key in keys} for image in placed]))
    else:
        console.say(f"{output}: a map of {len(placed)} images")
