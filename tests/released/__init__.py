"""What release 7594093 stored and offered. The files beside this one were written by that commit, and never change.

`store.sql`, `label-studio-*.json` and `coco.json` are one connected and scheduled project on Label Studio 1.23.2: its
store, the server's JSON export and further state, and Suffice's export. Its answers are scripted, and its pictures
are thumbnails of scikit-image's public-domain photographs. `cvat.json` is an answer and its follow-up on CVAT.
`models` has the weights and the confidence that it shipped, in the form that `suffice train` wrote.
`surface.json` lists the commands, flags, settings, routes, signatures, columns and `--json` keys.
"""

import json
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent


def read(name):
    return json.loads((FOLDER / name).read_text())


@cache
def surface():
    return read("surface.json")


def require_json_keys(arguments, output):
    """Insist that a command's `--json` output has the released keys. Every test that runs such a command does."""
    released = surface()["json"]
    command = next((name for name in (" ".join(arguments[:2]), arguments[0]) if name in released), None)
    if command == "evaluate budget" and "--kind" in arguments:  # a later flag, which asks for other tables
        return
    for path, found in objects_in(json.loads(output)):
        assert set(released.get(command, {}).get(path, ())) <= found.keys(), (
            f"`{command} --json` has lost a key at {path!r}"
        )


def objects_in(value, path=""):
    """Yield each JSON object with the keys that lead to it."""
    if isinstance(value, list):
        for item in value:
            yield from objects_in(item, path)
    elif isinstance(value, dict):
        yield path, value
        for key, item in value.items():
            yield from objects_in(item, f"{path}/{key}")
