import json
from pathlib import Path
from typing import Annotated

from typer import Option

from suffice.cli import console, options
from suffice.settings import load_settings


def train(
    data: options.DataArgument,
    output: Annotated[Path, Option("--output", "-o", help="The folder for the models.")] = Path("suffice-models"),
    engine: options.Engines = None,
    quality: options.Quality = None,
    judgments: options.Judgments = None,
    limit: options.Limit = options.MOST_IMAGES,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Do not start from the models in use. Needs masks and ambiguity labels.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Train the forecast models further, and keep each that does better on held-out images."""
    from suffice.datasets import read_labelled
    from suffice.train.pipeline import train

    settings = load_settings().updated({"quality": quality})
    examples = read_labelled(data, judgments, limit)
    report = train(examples, output, engine or [settings.engine], settings, from_scratch, console.track)
    if as_json:
        models = [vars(contest) | {"replaced": contest.replaced} for contest in report.contests]
        print(json.dumps({"version": report.version, "models": models, "scores": list(map(vars, report.scores))}))
        return
    console.print_table(
        ["Model", "Engine", "Held out", "Error before", "After", "Outcome"],
        [[*vars(contest).values(), "replaced" if contest.replaced else "kept"] for contest in report.contests],
    )
    console.print_table(
        ["Set", "Model", "Engine", "Held out", "AUC", "Mean forecast", "True share"],
        [list(vars(score).values()) for score in report.scores],
    )
    print(f"Wrote version {report.version}. To use it, set SUFFICE_MODELS={output}")
    print(f"For one project alone: suffice connect PROJECT --models {output}")
