"""Reading and writing the files that users name."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

from suffice.errors import SufficeError


def read_text(path: Path, remedy: str = "UTF-8") -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise SufficeError(f"{path} is not UTF-8 text. Save it as {remedy}.") from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise SufficeError(f"{path} is not JSON: {error}.") from error


def is_within(path: Path, folder: Path) -> bool:
    """For a path that a task or a table names. A link inside the folder is the admin's own, and may lead anywhere."""
    if "\0" in str(path):
        return False
    is_plainly = path.is_relative_to(folder) and ".." not in path.relative_to(folder).parts
    return is_plainly or path.resolve().is_relative_to(folder.resolve())


def write_whole(path: Path, content: bytes) -> None:
    with writing(path) as file:
        file.write(content)


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """Whatever happens midway, `path` holds either what it held before or all that the block wrote."""
    if path.is_dir():
        raise SufficeError(f"{path} is a folder. Name a file to write.")
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(target)
    except OSError as error:
        raise SufficeError(f"{path} cannot be written ({error.strerror}).") from error
    finally:
        partial.unlink(missing_ok=True)
