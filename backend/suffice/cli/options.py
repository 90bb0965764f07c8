"""The arguments that several commands share, and the checks of the files that they name."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from suffice.errors import SufficeError
from suffice.runtime import plugins
from suffice.settings import Settings
from suffice.tools import BOX, CONTOUR, POLYGON

MOST_IMAGES = 2000  # of a set, by default: each takes 2 MB while models train


class Split(StrEnum):
    test = "test"
    tune = "tune"
    all = "all"


def setting(name: str, help: str, *, unset: str | None = None, metavar: str | None = None) -> Any:
    """Return the option for a setting. Its flag, and the default in its help, come from `Settings`.

    The command's parameter must have the setting's name, which a test checks for every command.
    `unset` says what happens without the option, for a setting whose default is None.
    """
    field = Settings.model_fields[name]
    default = field.default
    flag = name.replace("_", "-")
    declaration = f"--{flag}/--no-{flag}" if field.annotation in (bool, bool | None) else f"--{flag}"
    if default is None:
        shown = unset
    elif isinstance(default, bool):
        shown = "yes" if default else "no"
    else:
        shown = str(default)
    if shown:
        help = f"{help} [default: {shown}]"
    return Option(declaration, help=help, metavar=metavar)


def settings_among(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return those of a command's arguments that are named after a setting."""
    return {name: value for name, value in arguments.items() if name in Settings.model_fields}


def either(names: Sequence[str]) -> str:
    """Join names for a help text, as in "box, contour or polygon"."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} or {names[-1]}"


# Options that take a setting's place
Engine = Annotated[
    str | None, setting("engine", f"What turns a box or contour into a mask: {either(plugins.installed('engine'))}.")
]
Engines = Annotated[list[str] | None, setting("engine", "Repeat it for more engines.")]
Quality = Annotated[float | None, setting("quality", "The IoU at which a mask is good enough.")]
Kind = Annotated[str | None, setting("kind", "foreground (the main object of each image) or instances (every object).")]
KindOfData = Annotated[str | None, Option("--kind", help="foreground or instances. [default: as the data tell]")]
Annotators = Annotated[int | None, setting("annotators", "How many people annotate. No task gets more.")]
Objects = Annotated[float | None, setting("objects", "Objects an image in an instances project, until answers show.")]
HourlyRate = Annotated[float | None, setting("hourly_rate", "The price of an annotator's hour, for a budget in money.")]
Budget = Annotated[
    str | None, setting("budget", "Time (90m, 10h, 1h30m) or money (120usd), work already done included.")
]
Strategy = Annotated[str | None, setting("strategy", "joint (tools and annotators together), tools, or redundancy.")]
Balance = Annotated[
    float | None, setting("balance", "For joint: from 0, only the masks' quality, to 1, every interpretation.")
]
ExtraAnnotators = Annotated[
    int | None, setting("extra_annotators", "Further people on an ambiguous task: at most, or for redundancy exactly.")
]
AuditShare = Annotated[float | None, setting("audit_share", "For joint: the share of the budget for checks at random.")]
QualityShare = Annotated[
    float | None,
    setting("quality_share", "For joint: the share of the budget that is kept for gold tasks, the audit and reviews."),
]
GoldShare = Annotated[
    float | None, setting("gold_share", "For joint: the share of the budget for answers to tasks with ground truth.")
]
ReviewSeconds = Annotated[float | None, setting("review_seconds", "The price of going over one object in a review.")]
BoxSeconds = Annotated[float | None, setting("box_seconds", f"The price of {BOX.wording}.")]
ContourSeconds = Annotated[float | None, setting("contour_seconds", f"The price of {CONTOUR.wording}.")]
PolygonSeconds = Annotated[float | None, setting("polygon_seconds", f"The price of {POLYGON.wording}.")]
CheckSeconds = Annotated[float | None, setting("check_seconds", "The price of checking one proposal.")]
ClicksSeconds = Annotated[float | None, setting("clicks_seconds", "The price of one corrective click.")]
Propose = Annotated[
    bool | None,
    setting("propose", "Learn the project's objects and propose them.", unset="yes in a newly connected project"),
]
Detections = Annotated[
    Path | None, setting("detections", "Your own model's masks or boxes to propose: COCO, YOLO or VOC.", metavar="FILE")
]
Label = Annotated[str | None, setting("label", "The class of a mask whose prompt has none.", unset="the first")]
Workers = Annotated[int | None, setting("workers", "Local processes for the models.", unset="one a core, at most 8")]
Dask = Annotated[str | None, setting("dask", "Run the models on this Dask scheduler's workers.", metavar="ADDRESS")]

# Other arguments
SourceArgument = Annotated[
    str,
    Argument(
        metavar="SOURCE",
        help="An image, a folder of them, a list of URLs, a forecasts CSV, label-studio:ID or cvat:ID.",
    ),
]
ProjectArgument = Annotated[str, Argument(metavar="PROJECT", help="label-studio:ID or cvat:ID")]
DataArgument = Annotated[
    list[str],
    Argument(metavar="DATA...", help="Data folders, COCO files, JSON exports, or projects such as label-studio:3."),
]
Box = Annotated[str | None, Option(metavar="X0,Y0,X1,Y1", help="Two corners around the object, in pixels.")]
Judgments = Annotated[Path | None, Option(help="Votes on these images, from `suffice judge read`.")]
Limit = Annotated[int | None, Option(min=1, help="At most this many images of each set.")]
Images = Annotated[
    Path | None, Option(exists=True, file_okay=False, help="The folder of the images that a file names.")
]
DataSplit = Annotated[
    str | None, Option("--split", metavar="SHARES", help="Split for training and validation: 80/20, or 80/10/10.")
]
Polygons = Annotated[bool, Option("--polygons", help="Write COCO's masks as polygons, not as run lengths.")]
MinConfidence = Annotated[
    float, Option(min=0, max=1, show_default=False, help="Leave out an engine's masks below this confidence.")
]
ExportConfig = Annotated[
    Path | None, Option(exists=True, dir_okay=False, help="The labeling config of a JSON export's project.")
]
Side = Annotated[Split, Option("--split", help="The side of split.csv to score. A set without one is scored whole.")]
Plots = Annotated[Path, Option("--output", "-o", help="The folder for the plots.")]
PLOTS = Path("suffice-plots")
QualityReport = Annotated[Path | None, Option(help="Write the measured quality to this file, as one page.")]
Reviewers = Annotated[
    str | None,
    Option(metavar="NAME,NAME", help="Count only these people's reviews, by name or login. [default: anyone]"),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def keep_all_apart(outputs: dict[str, Path | None], *sources: Path | None) -> None:
    """Refuse outputs that would overwrite a source or one another. `outputs` maps each flag to its path."""
    named = {flag: path for flag, path in outputs.items() if path}
    for flag, output in named.items():
        for source in filter(None, sources):
            keep_apart(output, source, flag)
    if len({path.resolve() for path in named.values()}) < len(named):
        raise SufficeError(f"{' and '.join(named)} name the same file. Give each its own.")


def keep_apart(output: Path, source: Path, flag: str) -> None:
    """Refuse an output that would overwrite its source."""
    if output.resolve() == source.resolve():
        raise SufficeError(f"The result would overwrite its source, {source}. Give {flag} another name.")


def require_png(output: Path, source: Path, flag: str) -> None:
    """Refuse an output that is not named as a PNG, or that would overwrite its source."""
    if output.suffix.lower() not in (".png", ""):
        raise SufficeError(f"{flag} writes a PNG. Name it {output.with_suffix('.png')}.")
    keep_apart(output, source, flag)
