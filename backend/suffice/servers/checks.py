"""What `suffice doctor` runs. A check returns what it found, or raises an error that says how to mend it."""

from collections.abc import Callable, Mapping

from suffice.errors import ImageError, SufficeError
from suffice.imaging.images import opened

Check = Callable[[], str]

SAMPLE = 5  # images that are fetched


class Caution(SufficeError):
    """Suffice works, but not as well or as safely as it could."""


def images(readers: Mapping[str, Callable[[], bytes]]) -> str:
    """Check that each image can be fetched and decoded. `readers` has a function that fetches each, by its name."""
    if not readers:
        raise Caution("The project has no tasks, so no image was tried. Import some.")
    tiffs = []
    for name, read in readers.items():
        try:
            with opened(read()) as picture:
                if picture.format == "TIFF":
                    tiffs.append(name)
                picture.load()
        except ImageError as error:
            raise SufficeError(f"{name} {error}.") from error
    if tiffs:
        raise Caution(f"{tiffs[0]} is a TIFF, which most browsers do not show. Convert such images to PNG.")
    return f"The first {len(readers)} can be fetched and decoded."
