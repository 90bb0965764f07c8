import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from suffice.cli import console, options
from suffice.forecast import manifest
from suffice.settings import load_settings


def train(
    data: Annotated[list[Path], Argument(help="Data sets, or folders that hold data sets.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the models.")] = Path("suffice-models"),
    engine: Annotated[
        list[str] | None, Option(help="The engine to train tool models for. Repeat it for more. [default: grabcut]")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Train the forecast models, and score them on held-out images."""
    from suffice.train.pipeline import train

    settings = load_settings()
    scores = train(data, output, engine or [settings.engine], settings, console.track)
    if as_json:
        print(json.dumps({"version": manifest.version(output), "scores": [asdict(each) for each in scores]}))
        return
    print(f"{'Model':<11}{'Engine':<9}{'Set':<14}{'Held out':>9}{'AUC':>7}{'Mean forecast':>15}{'True share':>12}")
    for each in scores:
        auc = "-" if each.auc is None else f"{each.auc:.2f}"
        print(
            f"{each.model:<11}{each.engine or '-':<9}{each.dataset:<14}{each.images:>9}{auc:>7}"
            f"{each.mean_forecast:>15.2f}{each.true_share:>12.2f}"
        )
    print(f"Wrote version {manifest.version(output)}. To use it, set SUFFICE_MODELS={output}")
