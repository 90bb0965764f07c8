"""Arguments that several commands share."""

from typing import Annotated

from typer import Argument, Option

SourceArgument = Annotated[
    str, Argument(metavar="SOURCE", help="A folder of images, a forecasts CSV, or label-studio:ID.")
]
ProjectArgument = Annotated[str, Argument(metavar="PROJECT", help="label-studio:ID")]
Engine = Annotated[
    str | None, Option(help="What turns a box or contour into a mask: grabcut or sam2. [default: grabcut]")
]
Kind = Annotated[str | None, Option(help="foreground (the main object of each image) or instances (every object).")]
Annotators = Annotated[int | None, Option(help="How many people annotate. No task gets more. [default: 1]")]
Objects = Annotated[
    float | None, Option(help="Objects an image in an instances project, until answers show. [default: 1]")
]
HourlyRate = Annotated[float | None, Option(help="The price of an annotator's hour, for a budget in money.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
