"""Chooses between the tuned CPU path and the vendor's kernels.

The choice follows the backend and the devices, never a timing, so that runs are repeatable.
"""

import contextlib
import contextvars
from collections.abc import Iterator

import keras

_forced: contextvars.ContextVar[bool | None] = contextvars.ContextVar("tuned", default=None)


def tuned() -> bool:
    """Whether graphs built now use the tuned CPU path."""
    forced = _forced.get()
    if forced is not None:
        return forced
    if keras.backend.backend() != "tensorflow":
        return False
    import tensorflow as tf

    return all(device.device_type == "CPU" for device in tf.config.list_logical_devices())


@contextlib.contextmanager
def use_tuned(value: bool) -> Iterator[None]:
    """Builds graphs for a CPU (`True`) or an accelerator (`False`), whatever this machine has."""
    token = _forced.set(value)
    try:
        yield
    finally:
        _forced.reset(token)
