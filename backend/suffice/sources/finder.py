"""Finding the file of an image that a task or a data set names. Every command does it this way."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from suffice.errors import ImageError
from suffice.runtime.files import is_within
from suffice.sources.folder import image_files
from suffice.sources.names import NameIndex, spellings

log = logging.getLogger(__name__)


class Found(NamedTuple):
    """An image's file, and its path within the folder in which it was found."""

    path: Path
    name: str


class ImageFinder:
    """Looks in some folders, and nowhere outside them. Only the first is searched at every depth."""

    def __init__(self, *folders: Path) -> None:
        self.folders = folders
        self._claims: dict[Path, str] = {}  # the name that first led to each file, where it was not that file's own

    def find(self, names: Sequence[str]) -> Found | None:
        """Return the file that has one of the names, or None. Raise `ImageError` where two files could be meant.

        A name may be stale: its first folders are dropped one by one, and then its file is sought in any folder.
        """
        paths = [PurePosixPath(name) for name in spellings(names)]
        for path in paths:
            if found := self._at(path):
                return found if path == paths[0] else self._claimed(found, names)
            for start in range(1, len(path.parts) - 1):
                if found := self._at(PurePosixPath(*path.parts[start:])):
                    return self._claimed(found, names)
            if found := self._at(PurePosixPath(path.name)):
                return self._claimed(found, names)
        matches = self._index.best(names, is_strict=True)
        if len(matches) > 1:
            raise ImageError(f"could be {matches[0].path} or {matches[1].path}")
        return self._claimed(matches[0], names) if matches else None

    def require(self, names: Sequence[str]) -> Found:
        """Return what `find` does, and raise `ImageError` in place of None."""
        if found := self.find(names):
            return found
        raise ImageError(f"is not in {self.folders[0].absolute()}")

    def _at(self, path: PurePosixPath) -> Found | None:
        for folder in self.folders:
            place = folder / path
            with suppress(OSError):  # as for a name that is too long
                if is_within(place, folder) and place.is_file():
                    is_plain = not path.is_absolute() and ".." not in path.parts
                    name = path if is_plain else place.resolve().relative_to(folder.resolve())
                    return Found(place, name.as_posix())
        return None

    @cached_property
    def _index(self) -> NameIndex[Found]:
        root = self.folders[0]
        found = (Found(path, path.relative_to(root).as_posix()) for path in image_files(root))
        return NameIndex((each.name, each) for each in found)

    def _claimed(self, found: Found, names: Sequence[str]) -> Found:
        """Return the file, and warn if it has been taken for an image of another name too."""
        if (earlier := self._claims.setdefault(found.path, names[-1])) != names[-1]:
            log.warning(
                "%s is taken for both %s and %s. Check that they are one image.", found.path, earlier, names[-1]
            )
        return found
