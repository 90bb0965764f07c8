"""Label Studio's files of tasks: JSON or CSV in, JSON out."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from suffice.errors import SufficeError
from suffice.runtime.files import read_json, writing
from suffice.sources.table import NoHeader, column_name, read_table
from suffice_label_studio import Json
from suffice_label_studio.api.bulk import in_batches
from suffice_label_studio.files import json_min
from suffice_label_studio.labeling.config import LabelingConfig

USUAL_FIELDS = "image", "image_url", "url", "img", "picture", "photo"
LARGEST_FILE = 200_000_000  # bytes; a stock server takes 250 MB


def read(path: Path, fields: Sequence[str], configs: Sequence[LabelingConfig] = ()) -> list[Json]:
    """Return a file's tasks, each with `data`. A table's header is found by one of the `fields` for the image."""
    if path.suffix.lower() != ".json":
        return _from_table(path, fields)
    content = read_json(path)
    tasks = []
    for number, entry in enumerate(
        json_min.expanded(content if isinstance(content, list) else [content], configs), start=1
    ):
        task: Json = entry if isinstance(entry, dict) and entry.get("data") else {"data": entry}
        if not isinstance(task["data"], dict):
            raise SufficeError(f'{path}: task {number} is not an object such as {{"data": {{"image": "..."}}}}.')
        if not all(isinstance(task.get(name) or [], list) for name in ("predictions", "annotations")):
            raise SufficeError(f"{path}: task {number} has predictions or annotations that are not a list.")
        # An export lists predictions by their ids, which say nothing and cannot be imported.
        predictions = [prediction for prediction in task.get("predictions") or [] if isinstance(prediction, dict)]
        tasks.append(task | {"predictions": predictions})
    return tasks


def write(tasks: Iterable[Json], path: Path) -> list[Path]:
    """Write the tasks into as many files as the server's limit needs, and return their paths."""
    paths = []
    for number, texts in in_batches(tasks, LARGEST_FILE, 1_000_000):
        paths.append(path.with_stem(f"{path.stem}-{number + 1}") if number else path)
        with writing(paths[-1]) as file:
            for index, text in enumerate(texts):
                file.write((b",\n" if index else b"[\n") + text)
            file.write(b"\n]\n")
    return paths


def _from_table(path: Path, fields: Sequence[str]) -> list[Json]:
    for field in fields:
        with suppress(NoHeader):
            table = read_table(path, [column_name(field)], optional=None)
            titles = table.titles | {column_name(field): field}
            columns = {titles[name]: table.texts(name, required=titles[name] == field) for name in table.columns}
            return [{"data": dict(zip(columns, row, strict=True))} for row in zip(*columns.values(), strict=True)]
    raise SufficeError(f"{path} has no header line with a column for the image: {', '.join(fields)}.")
