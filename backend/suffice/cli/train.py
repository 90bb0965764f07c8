import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from suffice.cli import console, options
from suffice.errors import TooFewLabels
from suffice.settings import load_settings

if TYPE_CHECKING:
    from suffice.train.pipeline import TrainingReport

log = logging.getLogger(__name__)


def train(
    data: options.DataArgument,
    output: Annotated[Path, Option("--output", "-o", help="The folder for the models.")] = Path("suffice-models"),
    engine: options.Engines = None,
    quality: options.Quality = None,
    kind: options.KindOfData = None,
    propose: Annotated[bool | None, options.setting("propose", "Train the proposer too.", unset="yes")] = None,
    judgments: options.Judgments = None,
    limit: options.Limit = options.MOST_IMAGES,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Do not start from the models in use. Needs masks and ambiguity labels.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Train the forecast models and the proposer, and keep each that does better on held-out images."""
    from suffice.datasets import kind_of, labelled_among, read_examples
    from suffice.train.pipeline import keep_models, train
    from suffice.train.proposer import train_proposer

    settings = load_settings().updated({"quality": quality, "kind": kind, "propose": propose})
    examples = read_examples(data, judgments, settings.kind if kind else None)
    settings = settings.updated({"kind": kind or kind_of(examples, settings.kind)})
    lesson = None
    if settings.propose is not False:
        lesson = train_proposer(examples, output, settings, from_scratch, console.track)
    try:
        labelled = labelled_among(examples, data, limit)
        report = train(labelled, output, engine or [settings.engine], settings, from_scratch, console.track)
    except TooFewLabels as error:
        if not (lesson and lesson.model):
            raise
        log.warning("The forecast models stay as they are. %s", error)
        report = keep_models(output, settings)
    if as_json:
        models = [vars(contest) | {"replaced": contest.replaced} for contest in report.contests]
        figures = {"version": report.version, "models": models, "scores": list(map(vars, report.scores))}
        print(json.dumps(figures | {"proposer": lesson and lesson.figures}))
        return
    if report.contests:
        _print_forecast_models(report)
    if lesson:
        console.say(lesson.summary)
    console.say(f"Wrote version {report.version}. To use it, set SUFFICE_MODELS={output}")
    console.say(f"For one project alone: suffice connect PROJECT --models {output}")


def _print_forecast_models(report: "TrainingReport") -> None:
    console.print_table(
        ["Model", "Engine", "Held out", "Error before", "After", "Outcome"],
        [[*vars(contest).values(), "replaced" if contest.replaced else "kept"] for contest in report.contests],
    )
    console.print_table(
        ["Set", "Model", "Engine", "Held out", "AUC", "Mean forecast", "True share"],
        [list(vars(score).values()) for score in report.scores],
    )
