"""Progress as plain lines, which read well in a log file and when jobs share a terminal."""

import sys
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import TypeVar

Item = TypeVar("Item")
SECONDS_BETWEEN_LINES = 15


def progress(items: Sequence[Item], label: str) -> Iterator[Item]:
    """Yield the items, and report the time left once the work has proved to be slow."""
    started = reported = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        now = time.monotonic()
        if now - reported >= SECONDS_BETWEEN_LINES and done < len(items):
            left = timedelta(seconds=round((now - started) / done * (len(items) - done)))
            print(f"{label}: {done}/{len(items)}, {left} left", file=sys.stderr, flush=True)
            reported = now
