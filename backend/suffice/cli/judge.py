import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from suffice.cli import console, options
from suffice.errors import ImageError
from suffice.imaging.images import Image
from suffice.workspace import Workspace

if TYPE_CHECKING:
    from suffice.datasets.example import Example

log = logging.getLogger(__name__)

app = Typer(no_args_is_help=True, help="Ask five people whether each image has one clear object.")


@app.command()
def start(
    data: Annotated[str, Argument(help="A folder of images, a data set, a COCO file, or label-studio:ID.")],
    limit: Annotated[int, Option(min=1, help="At most this many images, evenly spaced.")] = 200,
    server: Annotated[str, Option(help="Where to make the project: label-studio or cvat.")] = "label-studio",
) -> None:
    """Make a judging project with these images."""
    from suffice.datasets import read_examples, require_unique, sample

    target = Workspace().server(server)
    examples = sample(read_examples([data]), limit)
    require_unique(examples)
    images = _images(console.track(examples, "Reading images", len(examples)))
    identifier = target.start_judging(f"Judging {examples[0].dataset}", images)
    project = f"{server}:{identifier}"
    console.say(f"Made {project}. When five people have labeled it, run: suffice judge read {project} -o judgments.csv")


@app.command()
def read(
    project: options.ProjectArgument,
    output: Annotated[Path, Option("--output", "-o", help="The CSV to write, for `suffice train --judgments`.")],
    drawings: Annotated[
        str | None, Option(metavar="DATA", help="The judged images, to compare with people's drawings of them.")
    ] = None,
) -> None:
    """Save a judging project's votes."""
    from suffice.datasets import agreement, opinions, read_examples

    judgments = Workspace().project(project).judgments()
    verdicts = opinions.judged_ambiguous(judgments)
    console.write_result(opinions.format_judgments(judgments), output)
    console.say(
        f"{output}: {len(judgments)} votes settle {len(verdicts)} images, {sum(verdicts.values())} as ambiguous."
    )
    if drawings:
        console.say(agreement(read_examples([drawings], output)).sentence())


def _images(examples: "Iterable[Example]") -> Iterator[tuple[str, Image]]:
    """Yield each example's id and image. One that cannot be read is logged and left out."""
    for example in examples:
        try:
            yield example.id, example.read_image()
        except ImageError as error:
            log.warning("%s is left out. %s", example.name, error)
