"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from suffice.errors import SufficeError

MOST_IMAGES = 2000  # of a set, by default: each takes 2 MB while models train

SourceArgument = Annotated[
    str, Argument(metavar="SOURCE", help="An image, a folder of them, a forecasts CSV, or label-studio:ID.")
]
ProjectArgument = Annotated[str, Argument(metavar="PROJECT", help="label-studio:ID")]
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
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def keep_apart(output: Path, source: Path, flag: str) -> None:
    if output.resolve() == source.resolve():
        raise SufficeError(f"The result would overwrite its source, {source}. Give {flag} another name.")


def require_png(output: Path, source: Path, flag: str) -> None:
    if output.suffix.lower() not in (".png", ""):
        raise SufficeError(f"{flag} writes a PNG. Name it {output.with_suffix('.png')}.")
    keep_apart(output, source, flag)
