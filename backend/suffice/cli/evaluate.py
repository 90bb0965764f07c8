import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from suffice.cli import console, options
from suffice.errors import SufficeError
from suffice.segment import load_engine
from suffice.settings import load_settings

app = Typer(no_args_is_help=True, help="Score Suffice on labelled images.")


class Split(StrEnum):
    test = "test"
    tune = "tune"
    all = "all"


@app.command()
def masks(
    data: Annotated[list[Path], Argument(help="Data sets, or folders that hold data sets.")],
    engine: options.Engine = None,
    split: Annotated[Split, Option(help="Which side of split.csv. A set without one is scored whole.")] = Split.test,
    limit: Annotated[int | None, Option(min=1, help="At most this many images of each set.")] = None,
    as_json: options.Json = False,
) -> None:
    """Make masks from each image's box and contour, and compare them with the true ones."""
    from suffice.evaluate.datasets import read_examples
    from suffice.evaluate.masks import attempt, sample, summarize

    masked = [each for each in read_examples(data) if each.mask_path]
    examples = sample([each for each in masked if split == Split.all or each.split in (split, None)], limit)
    loaded = load_engine(engine or load_settings().engine)
    tracked = console.track(examples, "Making masks", len(examples))
    scores = summarize(trial for example in tracked for trial in attempt(loaded, example))
    if not scores:
        raise SufficeError("No image can be scored. Each needs an object in a mask of the same name, under masks/.")
    if as_json:
        print(json.dumps([asdict(each) for each in scores]))
        return
    print(f"{'Prompt':<9}{'Set':<14}{'Images':>7}{'IoU':>8}{'Confidence: error':>19}{'AUC':>6}{'Median ms':>11}")
    for each in scores:
        auc = "-" if each.confidence_auc is None else f"{each.confidence_auc:.2f}"
        print(
            f"{each.tool:<9}{each.dataset:<14}{each.images:>7}{each.iou:>8.3f}"
            f"{each.confidence_error:>19.3f}{auc:>6}{each.seconds * 1000:>11.0f}"
        )
