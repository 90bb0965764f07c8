import os
from typing import Annotated

from typer import Option

from suffice.cli import console, options
from suffice.settings import load_settings
from suffice.workspace import Workspace


def serve(
    host: Annotated[str | None, options.setting("host", "The address to listen on.")] = None,
    port: Annotated[int | None, options.setting("port", "The port to listen on.")] = None,
    run: Annotated[
        list[str] | None,
        Option(metavar="PROJECT", help="Also schedule this project, by its stored budget. Repeatable."),
    ] = None,
    no_auth: Annotated[
        bool, Option("--no-auth", help="Ask for no password, even where other machines can reach the backend.")
    ] = False,
) -> None:
    """Run the backend that gives advice, turns prompts into masks, and shows the status page."""
    from suffice.web.serve import serve

    console.show_times()
    settings = load_settings().updated({"host": host, "port": port})
    serve(Workspace(settings), run or [], guarded=not no_auth)
    os._exit(0)  # Python would wait for the background's threads, or abort in one that is inside PyTorch
