"""What commands print. Results go to standard output or a file; progress and logs go to standard error."""

import io
import json
import logging
import re
import sys
import textwrap
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from rich import progress
from rich.console import Console
from rich.markup import escape
from rich.table import Column, Table
from rich.text import Text
from typer import Abort, confirm

from suffice.reports import ResultTable
from suffice.runtime import plugins
from suffice.runtime.files import write_whole
from suffice.runtime.progress import T

log = logging.getLogger(__name__)

LOG_EVERY = 10  # seconds between progress lines, where there is no terminal to draw a bar on
WIDTH = 100  # columns
WRAPPED_FROM = 24  # characters, beyond which a table's cell may take several lines
CAPTION = re.compile(r" *(\S.{0,22}?(?<=  )(?=\S))?")  # a line's indent, or its caption and the gap after it


class _Formatter(logging.Formatter):
    """Formats a record as one line, which names its level only from a warning up."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        record.severity = f"{record.levelname.capitalize()}: " if record.levelno > logging.INFO else ""
        return for_standard_error(printable(super().formatMessage(record)))


class _StandardError:
    """Writes to whatever `sys.stderr` is at that moment, since a progress bar swaps it to print above itself."""

    def write(self, text: str) -> None:
        with suppress(OSError):  # a full disk must not fail the work that is being logged
            print(text, end="", file=sys.stderr, flush=True)


_handler = logging.StreamHandler(_StandardError())


def prepare() -> None:
    """Send the logs to standard error, and have standard output escape what it cannot encode."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    _handler.setFormatter(_Formatter("%(severity)s%(message)s"))
    for package in plugins.packages():
        logger = logging.getLogger(package)
        logger.handlers = [_handler]
        logger.setLevel(logging.INFO)


def show_times() -> None:
    """Begin each log line with the time, for the commands that run until they are stopped."""
    _handler.setFormatter(_Formatter("%(asctime)s %(severity)s%(message)s", "%Y-%m-%d %H:%M:%S"))


def printable(text: str) -> str:
    """Escape control characters, so that a name can neither forge a line nor steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", lambda found: repr(found[0])[1:-1], text)


def track(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    """Yield the items, and show progress as a bar on a terminal or as log lines elsewhere."""
    console = Console(stderr=True)
    if not (console.is_terminal and total):
        yield from _log_progress(items, description, total)
        return
    columns = *progress.Progress.get_default_columns(), progress.MofNCompleteColumn()
    with progress.Progress(*columns, console=console, redirect_stdout=False) as bar:
        yield from bar.track(items, total, description=escape(description))


def track_if_slow(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    """Yield the items, and log progress only if they take long. It suits steps that recur and are mostly quick."""
    return _log_progress(items, description, total, says_done=False)


def _log_progress(items: Iterable[T], description: str, total: int, says_done: bool = True) -> Iterable[T]:
    due = time.monotonic() + LOG_EVERY
    for done, item in enumerate(items, start=1):
        yield item
        if (says_done and done == total) or time.monotonic() > due:
            log.info("%s: %d/%d", description, done, total)
            due = time.monotonic() + LOG_EVERY


def wrapped(text: str) -> str:
    """Break each line to fit the width. What follows a caption stays under its own start, and no word is cut."""

    def fitted(line: str) -> str:
        indent = " " * next(CAPTION.finditer(line)).end()
        return textwrap.fill(line, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)

    return "\n".join(line if len(line) <= WIDTH else fitted(line) for line in text.split("\n"))


def say(text: str) -> None:
    """Print text that is for people to read."""
    print(wrapped(text), flush=True)


def for_standard_error(line: str) -> str:
    """Wrap a message for a terminal. In a log file it stays one line."""
    return wrapped(line) if sys.stderr.isatty() else line


def user_agrees() -> bool:
    """Ask whether to go ahead. No input at all counts as no."""
    try:
        agrees = confirm("Go ahead?", err=True)
    except Abort:
        print(file=sys.stderr)
        return False
    if not sys.stdin.isatty():  # nobody pressed Enter on this screen, so the prompt's line is still open
        print(file=sys.stderr)
    return agrees


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows in aligned columns, and then an empty line. Long cells wrap, and further columns follow below."""
    names, *others = zip(*(map(_cell, row) for row in [header, *rows]), strict=True)
    part = [names]
    for column in others:
        if len(part) > 1 and sum(_least_width(each) + 2 for each in [*part, column]) > WIDTH:
            _print_columns(part)
            part = [names]
        part.append(column)
    _print_columns(part)


def _least_width(column: Sequence[Text]) -> int:
    """Return the width below which a column would be hard to read. Its title may wrap, and so may a long cell."""
    title, *cells = (cell.plain for cell in column)
    return max(*map(len, title.split() or [""]), min(WRAPPED_FROM, max(map(len, cells), default=0)), 1)


def _print_columns(columns: Sequence[Sequence[Text]]) -> None:
    widths = [max(cell.cell_len for cell in column) for column in columns]
    while sum(widths) + 2 * len(widths) > WIDTH:
        slack = [width - _least_width(column) for width, column in zip(widths, columns, strict=True)]
        widths[slack.index(max(slack))] -= 1
    titles = (Column(column[0], width=width, overflow="fold") for column, width in zip(columns, widths, strict=True))
    table = Table(*titles, box=None, padding=(0, 2, 0, 0))
    for row in list(zip(*columns, strict=True))[1:]:
        table.add_row(*row)
    rendered = io.StringIO()
    Console(file=rendered, width=WIDTH, force_terminal=False, color_system=None).print(table)
    for line in rendered.getvalue().splitlines():
        print(line.rstrip())
    print()


def print_tables(tables: Iterable[ResultTable], as_json: bool) -> None:
    """Print each table under its title, or all of them as one JSON object whose keys are the titles."""
    if as_json:
        print(json.dumps(dict(tables)))
        return
    for title, rows in tables:
        say(printable(title[0].upper() + title[1:]))
        print_table([name.replace("_", " ") for name in rows[0]], [list(row.values()) for row in rows])


def _cell(value: object) -> Text:
    """Return a value as `Text`, in which Rich interprets neither markup nor emoji codes."""
    if value is None:
        return Text("-")
    if isinstance(value, float):
        return Text(f"{value:.3f}")
    return Text(printable(str(value)))


def write_result(text: str, output: Path | None) -> None:
    """Write the text to the file, or to standard output if there is none."""
    content = text.encode(errors="backslashreplace")  # a file name need not be valid Unicode
    if output:
        write_whole(output, content)
    else:
        sys.stdout.buffer.write(content)
