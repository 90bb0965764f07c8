import json
from pathlib import Path
from typing import Annotated

from typer import Option

from suffice.cli import console, options
from suffice.schedule.source import Source
from suffice.sources.forecasts import forecast_rows, format_forecasts
from suffice.workspace import Workspace


def forecast(
    source: options.SourceArgument,
    output: Annotated[Path | None, Option("--output", "-o", help="The file to write. [default: print]")] = None,
    engine: options.Engine = None,
    as_json: options.Json = False,
) -> None:
    """Forecast each image's ambiguity and the quickest tool that will suffice."""
    _, forecasts = Source.open(Workspace(), source, {"engine": engine}).read(console.track)
    console.write_result(
        f"{json.dumps(forecast_rows(forecasts))}\n" if as_json else format_forecasts(forecasts), output
    )
    if output and not as_json:
        print(f"{output}: forecasts for {len(forecasts)} images")
