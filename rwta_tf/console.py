"""What commands print: a few plain lines and a progress bar."""

import sys
from typing import Any

from tqdm.auto import tqdm


def say(message: str) -> None:
    tqdm.write(message, file=sys.stdout)


def warn(message: str) -> None:
    tqdm.write(f"Warning: {message}", file=sys.stderr)


def progress(iterable: Any = None, **options: Any) -> tqdm:
    """A bar on standard error. In a log file it redraws twice a minute, and only for long jobs."""
    pace = {} if sys.stderr.isatty() else {"mininterval": 30, "maxinterval": 60, "delay": 5}
    return tqdm(iterable, dynamic_ncols=True, **pace, **options)
