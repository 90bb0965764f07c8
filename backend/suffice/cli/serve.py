from typing import Annotated

from typer import Option

from suffice.settings import load_settings
from suffice.workspace import Workspace


def serve(
    host: Annotated[str | None, Option(help="The address to listen on. [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option(help="[default: 9090]")] = None,
    run: Annotated[
        list[str] | None,
        Option(metavar="PROJECT", help="Also schedule this project, by its stored budget. Repeatable."),
    ] = None,
) -> None:
    """Run the backend that gives advice, turns prompts into masks, and shows the status page."""
    from suffice.web.serve import serve

    serve(Workspace(load_settings().updated({"host": host, "port": port})), run or [])
