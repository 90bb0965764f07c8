import json
from dataclasses import asdict
from itertools import groupby
from typing import Annotated

from typer import Argument, Exit

from suffice.cli import console, options
from suffice.connection.doctor import examine
from suffice.workspace import Workspace


def doctor(
    project: Annotated[
        str | None, Argument(metavar="[PROJECT]", help="Check this one. Without it: each that is connected.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Check the store, the models, the token and the projects, and say how to mend what is wrong."""
    checks = []
    for subject, found in groupby(examine(Workspace(), project), lambda check: check.subject):
        if not as_json:
            console.say(console.printable(subject))
        for check in found:
            checks.append(check)
            if not as_json:
                console.say(f"  {check.state:<8} {check.name:<14} {console.printable(check.finding)}")
    if as_json:
        print(json.dumps(list(map(asdict, checks))))
    raise Exit(int(any(check.state == "failed" for check in checks)))
