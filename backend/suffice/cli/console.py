"""Results go to standard output or a file; progress and logs go to standard error."""

import io
import json
import logging
import re
import sys
import time
import traceback
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from rich import progress
from rich.console import Console

from suffice.reports import ResultTable
from suffice.runtime import plugins
from suffice.runtime.files import write_whole
from suffice.runtime.progress import T

log = logging.getLogger(__name__)

LOG_EVERY = 10  # seconds between progress lines, where there is no terminal to draw a bar on


class _Handler(logging.Handler):
    clock = ""  # a format for `strftime`

    def emit(self, record: logging.LogRecord) -> None:
        """Looks up standard error each time, since a progress bar swaps it to print above itself."""
        level = "" if record.levelno <= logging.INFO else f"{record.levelname.capitalize()}: "
        trace = traceback.format_exception(*record.exc_info) if record.exc_info else []
        with suppress(OSError):  # a full disk must not fail the work that is being logged
            line = f"{time.strftime(self.clock)}{level}{printable(record.getMessage())}\n"
            print(line, *trace, sep="", end="", file=sys.stderr, flush=True)


_handler = _Handler()


def prepare() -> None:
    """Logs are shown, and a name that the terminal cannot show is escaped."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    _handler.clock = ""
    for package in plugins.packages():
        logger = logging.getLogger(package)
        logger.handlers = [_handler]
        logger.setLevel(logging.INFO)


def show_times() -> None:
    """For the commands that run until they are stopped."""
    _handler.clock = "%Y-%m-%d %H:%M:%S "


def printable(text: str) -> str:
    """So that a name can neither forge a line of the log nor steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def track(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    console = Console(stderr=True)
    if not (console.is_terminal and total):
        yield from _log_progress(items, description, total)
        return
    columns = *progress.Progress.get_default_columns(), progress.MofNCompleteColumn()
    with progress.Progress(*columns, console=console, redirect_stdout=False) as bar:
        yield from bar.track(items, total, description=description)


def track_if_slow(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    """For steps that come again and again, and are mostly quick."""
    return _log_progress(items, description, total, says_done=False)


def _log_progress(items: Iterable[T], description: str, total: int, says_done: bool = True) -> Iterable[T]:
    due = time.monotonic() + LOG_EVERY
    for done, item in enumerate(items, start=1):
        yield item
        if (says_done and done == total) or time.monotonic() > due:
            log.info("%s: %d/%d", description, done, total)
            due = time.monotonic() + LOG_EVERY


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In aligned columns, and then an empty line."""
    lines = [header, *([_cell(each) for each in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
    print()


def print_tables(tables: Iterable[ResultTable], as_json: bool) -> None:
    if as_json:
        print(json.dumps(dict(tables)))
        return
    for title, rows in tables:
        print(title[0].upper() + title[1:])
        print_table([name.replace("_", " ") for name in rows[0]], [list(row.values()) for row in rows])


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def write_result(text: str, output: Path | None) -> None:
    content = text.encode(errors="backslashreplace")  # a file name need not be valid Unicode
    if output:
        write_whole(output, content)
    else:
        sys.stdout.buffer.write(content)
