"""Turning SIGTERM and Ctrl-C into a request to save and stop."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator


class Interrupted(KeyboardInterrupt):
    """Training stopped on request, after saving."""

    def __init__(self, message: str, number: int) -> None:
        super().__init__(message)
        self.exit_code = 128 + number


@contextlib.contextmanager
def deferred() -> Iterator[list[int]]:
    """Collects the first signal in a list; a second one acts as it normally would."""
    received: list[int] = []
    main = threading.current_thread() is threading.main_thread()
    previous = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM) if main}

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def note(number: int, _: object) -> None:
        received.append(number)
        os.write(2, b"\nSaving after this step. Signal again to stop at once.\n")
        restore()

    for number in previous:
        signal.signal(number, note)
    try:
        yield received
    finally:
        restore()
