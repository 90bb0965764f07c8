"""A text file that lists images by their URLs."""

import re
from pathlib import Path

from suffice.domain.tasks import Task
from suffice.errors import SufficeError
from suffice.runtime.files import read_text


def is_list(path: Path) -> bool:
    """Tell whether the file's first line that is neither empty nor a comment is a URL."""
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return is_url(next(filter(None, map(_url, file)), ""))


def is_url(address: str) -> bool:
    """Tell whether an address is a URL, a cloud storage URI, or a path that the annotation server serves."""
    return bool(re.match(r"(?i)[a-z][\w+.-]+://|data:|/data/(upload/|local-files)", address))


def is_in_storage(address: str) -> bool:
    """Tell whether an address is in a storage whose credentials the server holds, such as s3:// or gs://."""
    return bool(re.match(r"(?i)(?!https?:|file:)[\w+.-]+://", address))


def is_local(address: str) -> bool:
    """Tell whether an address is a path on some machine's disk, which no browser could show."""
    return not is_url(address) or address.lower().startswith("file:")


def url_tasks(path: Path) -> list[Task]:
    """Return a task for the URL on each line. Empty lines and those that start with # are passed over."""
    lines: dict[str, int] = {}
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if not (url := _url(line)):
            continue
        if not is_url(url):
            raise SufficeError(
                f"{path}, line {number}: {url.partition('?')[0][:80]!r} is not a URL, such as https://host/cat.jpg."
            )
        if lines.setdefault(url, number) != number:
            raise SufficeError(f"{path}, line {number} repeats line {lines[url]}. Keep one of them.")
    if not lines:
        raise SufficeError(f"{path} lists no URLs.")
    return [Task(str(number), url_name(url, f"line {number}"), url) for url, number in lines.items()]


def url_name(url: str, place: str) -> str:
    """Return a name for a URL that is safe to show, without its login and query.

    A query may be a signature. Where something is left out, `place` tells such URLs apart in its stead.
    """
    plain = "data" if url.startswith("data:") else re.sub(r"[?#].*", "", without_login(url))
    return url if plain == url else f"{plain} ({place})"


def without_login(url: str) -> str:
    return re.sub(r"^([\w+.-]+://)[^/]*@", r"\1", url)


def _url(line: str) -> str:
    """Return the address on a line, or nothing for a comment."""
    return "" if line.lstrip().startswith("#") else line.strip().strip('"')
