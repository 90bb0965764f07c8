"""Seeded histories of a live project, each checked at every step: tests/label_studio/promises.py lists for what.

Usage: python -m benchmarks.histories [COUNT [FIRST_SEED]]
"""

import logging
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.label_studio.histories import live_through


def attempt(seed):
    logging.disable()
    with tempfile.TemporaryDirectory() as home:
        try:
            return live_through(seed, Path(home))
        except Exception as error:
            print(f"Seed {seed}: {error!r}", flush=True)
            return Counter(broken=1)


def main(count=1000, first=0):
    started = time.monotonic()
    with ProcessPoolExecutor() as pool:
        totals = sum(pool.map(attempt, range(first, first + count)), Counter())
    broken = totals.pop("broken", 0)
    print(f"{count:,} histories in {time.monotonic() - started:.0f} s, of which {broken} broke a promise.")
    print(", ".join(f"{number:,} {name}" for name, number in totals.most_common()))
    return bool(broken)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
