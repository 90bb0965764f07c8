"""What an image is called in a task or a data set, and which of several things such a name means."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import Generic, TypeVar
from unicodedata import normalize
from urllib.parse import unquote

from suffice.sources import urls

UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # which Label Studio puts before the name of an uploaded file

T = TypeVar("T")


def file_names(address: str) -> tuple[str, ...]:
    """Return the paths that the file at an address may have on the team's own disk, the plainest first.

    >>> file_names("/data/upload/3/0a1b2c3d-cat.jpg"), file_names("/data/local-files/?d=day%5Ccat.jpg")
    (('cat.jpg', '0a1b2c3d-cat.jpg'), ('day/cat.jpg',))
    >>> file_names("s3://bucket/day/cat.jpg")
    ('cat.jpg', '/day/cat.jpg')
    """
    if local := re.search(r"/data/local-files/?\?d=([^&#]+)", address):
        return (unquote(local[1]).replace("\\", "/"),)
    if not address or address.startswith("data:"):
        return ()
    if not urls.is_url(address):
        return (address.replace("\\", "/"),)
    path = re.sub(r"^[\w+.-]+://[^/]*", "", re.split(r"[?#]", urls.without_login(address))[0])
    path = path if urls.is_in_storage(address) else unquote(path)
    name = PurePosixPath(path).name
    names = (UPLOAD_PREFIX.sub("", name), name) if "/data/upload/" in address else (name, path)
    return tuple(dict.fromkeys(names)) if name else ()


def spellings(names: Sequence[str]) -> list[str]:
    """Return the names, the most exact first, and then as they were before a tool encoded or prefixed them."""
    exact = [name.replace("\\", "/") for name in reversed(names)]
    decoded = [unquote(name) for name in exact]
    unprefixed = [UPLOAD_PREFIX.sub("", PurePosixPath(name).name) for name in decoded]
    bare = [name for name, whole in zip(unprefixed, decoded, strict=True) if name != PurePosixPath(whole).name]
    return list(dict.fromkeys([*exact, *decoded, *bare]))


class NameIndex(Generic[T]):
    """Finds things by their files' paths, whatever the letter case, the form of accents and the folders above."""

    def __init__(self, named: Iterable[tuple[str, T]]) -> None:
        self._by_file: dict[str, list[tuple[tuple[str, ...], str, T]]] = defaultdict(list)
        for name, thing in named:
            if parts := _parts(name):
                self._by_file[parts[-1]].append((parts, name, thing))

    def best(self, names: Sequence[str], is_strict: bool = False) -> list[T]:
        """Return the things whose paths end most like one of the names. If there are several, the names are ambiguous.

        With `is_strict`, a plain relative path is meant as it stands: `val/1.jpg` is never `train/1.jpg`.
        """
        for name in spellings(names):
            wanted = _parts(name)
            is_from_elsewhere = bool(re.match(r"/|[A-Za-z]:|\.\./", name))
            scored = []
            for parts, spelled, thing in self._by_file.get(wanted[-1] if wanted else "", ()):
                shared = _shared_ending(parts, wanted)
                if not is_strict or is_from_elsewhere or shared == min(len(parts), len(wanted)):
                    scored.append(((shared, parts == wanted, spelled == name), thing))
            if scored:
                top = max(score for score, _ in scored)
                return list({id(thing): thing for score, thing in scored if score == top}.values())
        return []


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(normalize("NFC", name).casefold().replace("\\", "/")).parts


def _shared_ending(first: Sequence[str], second: Sequence[str]) -> int:
    """Count the parts in which two paths end alike."""
    pairs = list(zip(reversed(first), reversed(second), strict=False))
    return next((count for count, (one, other) in enumerate(pairs) if one != other), len(pairs))
