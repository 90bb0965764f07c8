"""Reading and writing the files that users name."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

from suffice.errors import SufficeError


def read_text(path: Path, remedy: str = "UTF-8") -> str:
    """Read a UTF-8 file, with or without a byte order mark. `remedy` names the format to save any other in."""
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
    """Tell whether a path that a task or a table names lies within the folder.

    A link inside the folder is the admin's own, and may lead anywhere.
    """
    if "\0" in str(path):
        return False
    is_written_within = path.is_relative_to(folder) and ".." not in path.relative_to(folder).parts
    return is_written_within or path.resolve().is_relative_to(folder.resolve())


def write_whole(path: Path, content: bytes) -> None:
    """Write a file so that it is either replaced whole or left as it was."""
    with writing(path) as file:
        file.write(content)


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """Open a file to write. Whatever happens midway, it holds either what it held before or all that was written."""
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
