"""An image as the store knows it: by the digest of its content, and where that is safe by its address."""

import hashlib
from collections.abc import Callable
from typing import TypeVar

from suffice.store import Store

T = TypeVar("T")


class ImageLookup:
    """Finds what is stored about one image, and fetches the image only if it has to.

    Without a `project`, the address is that of a file, whose content is read each time.
    """

    def __init__(self, store: Store, read: Callable[[], bytes], project: str | None, address: str) -> None:
        self._store, self._read = store, read
        self._key = _digest(repr((project, address)).encode()) if project else None
        self._content: bytes | None = None
        self.digest = ""  # known after `find`

    @property
    def content(self) -> bytes:
        if self._content is None:
            self._content = self._read()
        return self._content

    def find(self, find: Callable[[str], T | None]) -> T | None:
        """Return what `find` has under the image's digest. The image is fetched only if its address leads nowhere."""
        if found := self.find_by_address(find):
            return found
        self.digest = _digest(self.content)
        if self._key:
            self._store.save_digest(self._key, self.digest)
        return find(self.digest)

    def find_by_address(self, find: Callable[[str], T | None]) -> T | None:
        """Return what `find` has for the image that was last seen at this address. Nothing is fetched."""
        if self._key and (seen := self._store.digest_at(self._key)) and (found := find(seen)):
            self.digest = seen
            return found
        return None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
