"""Arguments that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from suffice.errors import SufficeError
from suffice.settings import Settings

MOST_IMAGES = 2000  # of a set, by default: each takes 2 MB while models train


class Split(StrEnum):
    test = "test"
    tune = "tune"
    all = "all"


SourceArgument = Annotated[
    str,
    Argument(
        metavar="SOURCE",
        help="An image, a folder of them, a list of URLs, a forecasts CSV, label-studio:ID or cvat:ID.",
    ),
]
ProjectArgument = Annotated[str, Argument(metavar="PROJECT", help="label-studio:ID or cvat:ID")]
Engine = Annotated[
    str | None, Option(help="What turns a box or contour into a mask: grabcut or sam2. [default: grabcut]")
]
Engines = Annotated[list[str] | None, Option("--engine", help="Repeat it for more engines. [default: grabcut]")]
Quality = Annotated[float | None, Option(help="The IoU at which a mask is good enough. [default: 0.85]")]
DataArgument = Annotated[
    list[str], Argument(metavar="DATA...", help="Data folders, COCO files, or projects such as label-studio:3.")
]
Box = Annotated[str | None, Option(metavar="X0,Y0,X1,Y1", help="Two corners around the object, in pixels.")]
Judgments = Annotated[Path | None, Option(help="Votes on these images, from `suffice judge read`.")]
Limit = Annotated[int | None, Option(min=1, help="At most this many images of each set.")]
Kind = Annotated[str | None, Option(help="foreground (the main object of each image) or instances (every object).")]
Annotators = Annotated[int | None, Option(help="How many people annotate. No task gets more. [default: 1]")]
Objects = Annotated[
    float | None, Option(help="Objects an image in an instances project, until answers show. [default: 1]")
]
HourlyRate = Annotated[float | None, Option(help="The price of an annotator's hour, for a budget in money.")]
Budget = Annotated[str | None, Option(help="Time (90m, 10h, 1h30m) or money (120usd), work already done included.")]
Strategy = Annotated[
    str | None, Option(help="joint (tools and annotators together), tools, or redundancy. [default: joint]")
]
Balance = Annotated[
    float | None, Option(help="For joint: from 0, only the masks' quality, to 1, every interpretation. [default: 0.5]")
]
ExtraAnnotators = Annotated[
    int | None, Option(help="Further people on an ambiguous task: at most, or for redundancy exactly. [default: 4]")
]
BoxSeconds = Annotated[float | None, Option(help="The price of a box. [default: 7]")]
ContourSeconds = Annotated[float | None, Option(help="The price of a rough contour. [default: 20]")]
PolygonSeconds = Annotated[float | None, Option(help="The price of a polygon. [default: 54]")]
Label = Annotated[str | None, Option(help="The class of a mask whose prompt has none. [default: the first]")]
Images = Annotated[
    Path | None, Option(exists=True, file_okay=False, help="The folder of the images that a file names.")
]
ExportConfig = Annotated[
    Path | None, Option(exists=True, dir_okay=False, help="The labeling config of a JSON export's project.")
]
Workers = Annotated[int | None, Option(help="Local processes for the models. [default: one a core, at most 8]")]
Dask = Annotated[str | None, Option(metavar="ADDRESS", help="Run the models on this Dask scheduler's workers.")]
Side = Annotated[Split, Option("--split", help="The side of split.csv to score. A set without one is scored whole.")]
Plots = Annotated[Path, Option("--output", "-o", help="The folder for the plots.")]
PLOTS = Path("suffice-plots")
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def settings_among(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of a command's arguments that are named after a setting."""
    return {name: value for name, value in arguments.items() if name in Settings.model_fields}


def keep_all_apart(outputs: dict[str, Path | None], *sources: Path | None) -> None:
    """`outputs` are by their flags."""
    named = {flag: path for flag, path in outputs.items() if path}
    for flag, output in named.items():
        for source in filter(None, sources):
            keep_apart(output, source, flag)
    if len({path.resolve() for path in named.values()}) < len(named):
        raise SufficeError(f"{' and '.join(named)} name the same file. Give each its own.")


def keep_apart(output: Path, source: Path, flag: str) -> None:
    if output.resolve() == source.resolve():
        raise SufficeError(f"The result would overwrite its source, {source}. Give {flag} another name.")


def require_png(output: Path, source: Path, flag: str) -> None:
    if output.suffix.lower() not in (".png", ""):
        raise SufficeError(f"{flag} writes a PNG. Name it {output.with_suffix('.png')}.")
    keep_apart(output, source, flag)
