import json
from pathlib import Path
from typing import Annotated

from typer import Option

from suffice.cli import console, options
from suffice.cli.prompts import parse_box
from suffice.domain.forecasts import Forecast
from suffice.domain.tasks import Task
from suffice.errors import SufficeError
from suffice.imaging.images import load_image, read_file
from suffice.imaging.shapes import Box
from suffice.reports.forecast import sentence
from suffice.runtime.files import write_whole
from suffice.sources.forecasts import forecast_rows, format_forecasts
from suffice.sources.source import Source
from suffice.workspace import Workspace


def forecast(
    source: options.SourceArgument,
    output: Annotated[Path | None, Option("--output", "-o", help="The file to write. [default: print]")] = None,
    engine: options.Engine = None,
    quality: options.Quality = None,
    box: options.Box = None,
    explain: Annotated[
        Path | None, Option(help="A PNG to draw one image's foreground estimate and competing objects in.")
    ] = None,
    workers: options.Workers = None,
    dask: options.Dask = None,
    as_json: options.Json = False,
) -> None:
    """Forecast each image's ambiguity and the quickest tool that will suffice."""
    opened = Source.open(Workspace(), source, options.settings_among(locals()))
    options.keep_all_apart({"-o": output, "--explain": explain}, Path(source))
    if opened.is_table:
        raise SufficeError(f"{source} is no image and no list of URLs. If it holds forecasts, give it to `plan`.")
    if opened.is_image:
        forecasts = _one(opened, None if box is None else parse_box(box), explain)
    elif box is not None or explain:
        raise SufficeError(f"--box and --explain need one image, and {source} is not one.")
    else:
        forecasts = dict(opened.read(console.track).by_task)

    if as_json:
        console.write_result(f"{json.dumps(forecast_rows(forecasts))}\n", output)
    elif opened.is_image and not output:
        (only,) = forecasts.values()
        console.say(sentence(only, opened.settings))
    else:
        console.write_result(format_forecasts(forecasts), output)
        if output:
            console.say(f"{output}: forecasts for {len(forecasts)} images")


def _one(source: Source, box: Box | None, explain: Path | None) -> dict[Task, Forecast]:
    path, workspace, settings = Path(source.address), source.workspace, source.settings
    if explain:
        options.require_png(explain, path, "--explain")
    image = load_image(path)
    mask = workspace.models(settings).engine.segment(image, box).mask if box else None  # refuses a box off the image
    task = Task(
        path.name,
        path.name,
        str(path),
        boxes_in_shares=(box.scaled(1 / image.shape[1], 1 / image.shape[0]),) if box else (),
    )
    found = workspace.models(settings).forecaster.forecast(task, lambda: read_file(path), settings, None)
    if explain:
        from suffice.reports.explanation import draw

        write_whole(
            explain, draw(image, mask, *workspace.models(settings).forecaster.load(), sentence(found, settings))
        )
    return {task: found}
