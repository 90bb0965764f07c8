"""The `suffice` command. Each module parses one command's arguments and prints its result."""

import gc
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from suffice.cli import (
    connect,
    console,
    demo,
    disconnect,
    doctor,
    evaluate,
    export,
    forecast,
    gold,
    judge,
    people,
    plan,
    prelabel,
    run,
    segment,
    serve,
    status,
    steering,
    train,
)
from suffice.errors import SufficeError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    demo.demo,
    serve.serve,
    connect.connect,
    run.run,
    status.status,
    steering.budget,
    steering.pause,
    steering.resume,
    steering.review,
    people.people,
    gold.gold,
    plan.plan,
    prelabel.prelabel,
    export.export,
    disconnect.disconnect,
    doctor.doctor,
    forecast.forecast,
    segment.segment,
    train.train,
):
    app.command()(command)
app.add_typer(evaluate.app, name="evaluate")
app.add_typer(judge.app, name="judge")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(version("suffice"))
        raise typer.Exit


@app.callback()
def _start(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Get the best image masks that an annotation budget can buy."""
    console.prepare()


def main() -> None:
    """Run the command, and print any error that a user can mend as one line."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it leaves no partial file, as with Ctrl-C
    gc.set_threshold(50_000)  # a large project is millions of small records, which the collector would keep visiting
    try:
        app(prog_name="suffice")
    except (SufficeError, OSError) as error:
        sys.exit(console.for_standard_error(f"Error: {' '.join(str(error).splitlines())}"))
