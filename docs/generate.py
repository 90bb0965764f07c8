"""Write the pages that are made from the code. A test holds them current.

Usage: python docs/generate.py
"""

import ast
import inspect
import json
import re
from collections import Counter
from enum import Enum
from itertools import pairwise
from pathlib import Path

import typer.main

from suffice.cli import app
from suffice.settings import Settings

NOTICE = "<!-- Made from the code by `make docs`. -->"

SETTINGS = """# Settings

Strongest first: a command's flags; what `suffice connect` or `suffice run` stored for the project; variables such as
`SUFFICE_HOURLY_RATE`; and `suffice.toml` in the working folder ([an example](../config/suffice.example.toml)).
`connect` stores `kind`, `engine` and `annotators`, and both commands store whatever they get as flags.

These come only from variables:

| Variable | Holds |
|---|---|
| `LABEL_STUDIO_URL`, `LABEL_STUDIO_API_KEY` | the server's address, and a personal access token or a legacy one |
| `LABEL_STUDIO_PUBLIC_URL` | where browsers reach that server, for links, if not at the same address |
| `CVAT_URL`, `CVAT_ACCESS_TOKEN` | CVAT's address, and a personal access token |
| `CVAT_ORG` | the organization in which `judge start` makes its project, if the token can see several |
| `SUFFICE_PASSWORD` | [the backend's password](deployment.md#who-may-call-the-backend), if you choose it |"""

COMMANDS = """# Commands

Results go to standard output, and progress and logs to standard error. A mistake gets a message that names its cause,
and a non-zero exit. For scripts, use `--json`, since the text for people is wrapped at 100 columns. A flag that is
named after a [setting](settings.md) takes that setting's place. Several commands share these arguments:
"""


def settings():
    """Return the lines of the settings page, from the comments and docstrings in the class `Settings`."""
    source = inspect.getsource(Settings)
    lines = source.splitlines()
    (model,) = ast.parse(source).body
    page = [SETTINGS]
    for field, docstring in pairwise(model.body):
        if not isinstance(field, ast.AnnAssign):
            continue
        if heading := re.fullmatch(r" +# (.*)", lines[field.lineno - 2]):
            page += ["", f"## {heading[1]}", "", "| Setting | Default | Meaning |", "|---|---|---|"]
        info = Settings.model_fields[field.target.id]
        default = "" if info.default is None or info.default_factory else f"`{json.dumps(info.default)}`"
        page.append(f"| `{field.target.id}` | {default} | {' '.join(docstring.value.value.split())} |")
    return page


def leaves(command, name):
    """Yield the name and the definition of a command, or of each command of a group."""
    if not hasattr(command, "commands"):
        yield name, command
    for child_name, child in getattr(command, "commands", {}).items():
        yield from leaves(child, f"{name} {child_name}")


def commands():
    """Return the lines of the commands page. A setting or a shared argument is explained once."""
    found = dict(leaves(typer.main.get_command(app), "suffice"))
    entries = Counter(entry(each) for command in found.values() for each in command.params if is_plain(each))
    labels = Counter(text.partition(": ")[0] for text, count in entries.items() if count > 1)
    shared = [text for text, count in entries.items() if count > 1 and labels[text.partition(": ")[0]] == 1]
    page = [COMMANDS, *shared]
    for name, command in found.items():
        arguments = [label(each) for each in command.params if each.param_type_name == "argument"]
        own = [each for each in command.params if not is_setting(each) and entry(each) not in shared]
        flags = [f"`{each.opts[0]}`" for each in command.params if each not in own and each.param_type_name == "option"]
        page += ["", f"## `{' '.join([name, *arguments])}`", "", command.help]
        page += [f"It also takes {', '.join(flags)}."] * bool(flags) + [""] * bool(own) + list(map(entry, own))
    return page


def is_plain(parameter):
    return parameter.name not in Settings.model_fields


def is_setting(parameter):
    return parameter.name in Settings.model_fields and parameter.default is None and not parameter.multiple


def entry(parameter):
    return f"- `{label(parameter)}`: {meaning(parameter)}"


def label(parameter):
    """Return how a parameter is typed."""
    if parameter.param_type_name == "argument":
        return parameter.metavar or parameter.name.upper()
    return " ".join(filter(None, [", ".join(parameter.opts), parameter.metavar]))


def meaning(parameter):
    """Return a parameter's help, with its choices and its default."""
    parts = [re.sub(r"\[default: (.*)\]", r"Default: \1.", parameter.help)]
    if isinstance(parameter.default, Enum):
        parts.append(f"One of {', '.join(type(parameter.default))}.")
    if parameter.default not in (None, False):
        parts.append(f"Default: {parameter.default}.")
    if parameter.required and parameter.param_type_name == "option":
        parts.append("Required.")
    return " ".join(parts)


def pages():
    """Return the text of each generated page, by its path."""
    found = {"settings.md": settings(), "commands.md": commands()}
    return {Path(__file__).with_name(name): "\n".join([NOTICE, "", *lines, ""]) for name, lines in found.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
