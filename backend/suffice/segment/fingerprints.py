"""Noticing that a file of weights has changed, and telling other weights from the published ones."""

import hashlib
from pathlib import Path

from suffice.runtime.cache import SharedCache

DIGITS = 12  # of a digest that goes into a key

FileStamp = tuple[int, ...] | None

_digests: SharedCache[str] = SharedCache(32)


def stamp(path: Path) -> FileStamp:
    """Return a value that changes whenever the file does, without reading it. A missing file gives None."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def short_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGITS]


def fingerprint(path: Path, published_sha256: str) -> str:
    """Return a short digest of the file's content, or "" if it is the published file. It is read only once.

    A file that cannot be read also gives "": stored results stay in use, and loading it reports the fault.
    """
    try:
        digest = _digests.get((path, stamp(path)), lambda: _sha256(path))
    except OSError:
        return ""
    return "" if digest == published_sha256 else digest[:DIGITS]


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
