import json
from dataclasses import asdict, replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from suffice.cli import console, experiments, options, replays
from suffice.cli.options import PLOTS, Plots, Side, Split
from suffice.errors import SufficeError
from suffice.reports import ResultTable
from suffice.runtime.files import write_whole
from suffice.segment import load_engine
from suffice.settings import load_settings
from suffice.workspace import Workspace

app = Typer(no_args_is_help=True, help="Score Suffice on labelled images.")


class PromptStyle(StrEnum):
    usual = "usual"
    paper = "paper"


FINISHED = 10, 20, 40, 80  # images, after which proposals are scored

Folds = Annotated[int, Option(min=2, help="How many folds the cross-validation within each set has.")]


@app.command()
def masks(
    data: options.DataArgument,
    engine: options.Engine = None,
    split: Side = Split.test,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Make masks from each image's box and contour, and compare them with the true ones."""
    from suffice.datasets import read_examples, sample
    from suffice.evaluate.masks import attempt, summarize

    examples = sample([example for example in read_examples(data) if example.has_mask and example.is_on(split)], limit)
    loaded_engine = load_engine(engine or load_settings().engine)
    tracked = console.track(examples, "Making masks", len(examples))
    scores = summarize(trial for example in tracked for trial in attempt(loaded_engine, example))
    if not scores:
        raise SufficeError("No image can be scored. Each needs an object in a mask of the same name, under masks/.")
    if as_json:
        print(json.dumps([asdict(score) for score in scores]))
        return
    console.print_table(
        ["Prompt", "Set", "Images", "IoU", "Confidence: error", "AUC", "Median ms"],
        [
            [
                score.tool,
                score.dataset,
                score.images,
                score.iou,
                score.confidence_error,
                score.confidence_auc,
                round(score.seconds * 1000),
            ]
            for score in scores
        ],
    )


@app.command()
def predictions(
    data: Annotated[str, Argument(metavar="DATA", help="A data folder, label-studio:ID, or its JSON export.")],
    folder: Annotated[
        Path, Option("--masks", exists=True, file_okay=False, help="A model's masks, each named after its image.")
    ],
    split: Side = Split.test,
    images: options.Images = None,
    config: options.ExportConfig = None,
    as_json: options.Json = False,
) -> None:
    """Score a model's masks against a single truth, and against the closest valid interpretation."""
    from suffice.datasets import read_examples
    from suffice.evaluate import interpretations
    from suffice.export.job import open_archive
    from suffice.export.reading import ArchiveReader

    if Path(data).is_dir():
        examples = [example for example in read_examples([data]) if example.is_on(split)]
        truths = interpretations.truths_of_examples(console.track(examples, "Scoring", len(examples)))
    else:
        workspace = Workspace()
        archive, settings = open_archive(workspace, data, config, {})
        reader = ArchiveReader(workspace, settings, images)
        tasks = console.track(reader.read(archive), "Scoring", archive.survey().tasks)
        truths = interpretations.truths_of_tasks(data, filter(None, tasks))
    console.print_tables([ResultTable("scores", interpretations.score(truths, folder))], as_json)


@app.command()
def tools(
    data: options.DataArgument,
    output: Plots = PLOTS,
    engine: options.Engines = None,
    quality: options.Quality = None,
    prompts: Annotated[
        PromptStyle, Option(help="paper: tight boxes, and masks dilated by 20 pixels.")
    ] = PromptStyle.usual,
    split: Side = Split.test,
    folds: Folds = 3,
    limit: options.Limit = options.MOST_IMAGES,
    as_json: options.Json = False,
) -> None:
    """Compare forecasts of which tool suffices, training each method afresh for every fold."""
    from suffice.datasets import read_labelled
    from suffice.evaluate.papers.tools import MARGIN
    from suffice.evaluate.tools import compare
    from suffice.reports import evaluation

    settings = load_settings().updated({"quality": quality})
    examples = [example for example in read_labelled(data, None, limit) if example.has_mask]
    if prompts == PromptStyle.paper:
        examples = [replace(example, stored_prompts=None, margin=MARGIN) for example in examples]
    output.mkdir(parents=True, exist_ok=True)
    compared = compare(examples, engine or [settings.engine], split, folds, settings, console.track)
    console.print_tables(
        [table for results in compared for table in evaluation.tool_tables(results, settings)], as_json
    )
    for results in compared:
        evaluation.write_budget_plot(results, settings, output)
    evaluation.write_plots([comparison for results in compared for comparison in results.comparisons], output)


@app.command()
def ambiguity(
    data: options.DataArgument,
    output: Plots = PLOTS,
    judgments: options.Judgments = None,
    split: Side = Split.test,
    folds: Folds = 3,
    limit: options.Limit = options.MOST_IMAGES,
    as_json: options.Json = False,
    cnn: Annotated[bool, Option(help="Compare VGG16 and ResNet-18 too, which are a download of 600 MB.")] = True,
) -> None:
    """Compare forecasts of ambiguity, training each method afresh for every fold."""
    from suffice.datasets import agreement, read_labelled
    from suffice.evaluate.ambiguity import compare
    from suffice.reports import evaluation, sheets

    examples = read_labelled(data, judgments, limit)
    output.mkdir(parents=True, exist_ok=True)
    comparison, scored = compare(examples, split, folds, cnn, load_settings(), console.track)
    console.print_tables(evaluation.ambiguity_tables(comparison, agreement(examples)), as_json)
    write_whole(output / "ambiguity-sheet.png", sheets.ambiguity_sheet(comparison, scored))
    evaluation.write_plots([comparison], output)


@app.command()
def proposals(
    data: options.DataArgument,
    engine: options.Engine = None,
    kind: options.KindOfData = None,
    finished: Annotated[
        list[int] | None, Option(min=1, help="Learn from so many first images. Repeat it. [default: 10, 20, 40, 80]")
    ] = None,
    scored: Annotated[int, Option(min=1, help="Score at most so many of each set's last images.")] = 30,
    limit: Annotated[int | None, Option(min=1, help="Use only so many of each set's first images.")] = None,
    peer: Annotated[bool, Option(help="Score a matcher that needs no training too.")] = True,
    as_json: options.Json = False,
) -> None:
    """Learn each set's objects from its first images, and score the proposals on its last."""
    from suffice.datasets import kind_of, read_sets
    from suffice.evaluate.proposals import Evaluation

    settings = load_settings().updated({"engine": engine, "kind": kind})
    examples = read_sets(data, settings.kind, limit)
    settings = settings.updated({"kind": kind or kind_of(examples, settings.kind)})
    rows, means = Evaluation(Workspace(settings), scored, peer, console.track_if_slow).tables(
        examples, finished or FINISHED
    )
    console.print_tables([ResultTable("sets", rows), ResultTable("means", means)], as_json)


app.command()(replays.budget)
app.command()(replays.redundancy)
app.command()(replays.quality)
app.command()(experiments.recognition)
app.command()(experiments.sheet)
app.command()(experiments.shares)
app.command("map")(experiments.map_of)
