"""Numbers for classes that last from one export to the next, and file names that are safe and distinct."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from suffice.errors import SufficeError
from suffice.runtime.files import read_text
from suffice.sources.folder import SUFFIXES

UNLABELED = "unlabeled"
LONGEST_PART = 200  # bytes; file systems take 255


class ClassNumbers:
    """Numbers an export's classes from 1. A class keeps its number for good, and a new one takes the next."""

    def __init__(self, earlier: Sequence[str], present: Sequence[str], default: str | None) -> None:
        self.names = list(dict.fromkeys([*earlier, *sorted(present)]))
        self._default = default or (self.names[0] if len(self.names) == 1 else UNLABELED)
        self._file: Path | None = None

    @classmethod
    def read(cls, path: Path, default: str | None) -> "ClassNumbers":
        """Read the classes from a file, one a line. Any other class is then refused."""
        names = [line.strip() for line in read_text(path).splitlines() if line.strip()]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise SufficeError(f"{path} lists {repeated[0]!r} twice. Keep one.")
        fixed = cls(names, (), default)
        fixed._file = path
        return fixed

    def number(self, label: str | None) -> int:
        """Return a class's number. An object without a class counts as the default class."""
        name = self._default if label is None else label
        if name not in self.names:
            if self._file:
                raise SufficeError(f"The annotations have the class {name!r}. Add it to {self._file}.")
            self.names.append(name)
        return self.names.index(name) + 1

    def name(self, label: str | None) -> str:
        return self.names[self.number(label) - 1]


class FileNames:
    """Hands out the names of an export's files, none of them twice."""

    def __init__(self, dropped_folder: str | None = None) -> None:
        self._dropped_folder = dropped_folder
        self._taken: set[str] = set()

    def claim(self, wanted: str, task: str) -> PurePosixPath:
        """Return a path like `wanted` that stays inside the export.

        It differs from every earlier one even without its suffix, and in any letter case.
        """
        path = PurePosixPath(wanted.replace("\\", "/"))
        suffix = path.suffix if path.suffix.lower() in SUFFIXES else ""
        parts = [_safe(part) for part in str(path).removesuffix(suffix).split("/")]
        folders = [part for part in parts[:-1] if part != self._dropped_folder]
        stem = "/".join(filter(None, [*folders, parts[-1]])) or "task"
        while stem.casefold() in self._taken:
            stem += f"-{_safe(task)}"
        self._taken.add(stem.casefold())
        return PurePosixPath(stem + (suffix or ".jpg"))


def _safe(part: str) -> str:
    """Return one part of a path, without what some file system would refuse."""
    plain = re.sub(r'[\x00-\x1f<>:"|?*/\\\ud800-\udfff]', "_", part).strip(". ")
    return plain.encode()[:LONGEST_PART].decode(errors="ignore")
