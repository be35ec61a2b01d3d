"""Chooses between the tuned CPU path and the vendor's kernels.

The choice follows the backend and the devices, never a timing, so that runs are repeatable.
"""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np

from rwta_tf.ops.shapes import is_clip_shape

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


def under_xla() -> bool:
    """Whether TensorFlow is tracing for XLA, which lacks some of the CPU's kernels."""
    import tensorflow as tf

    return tf.__internal__.get_enclosing_xla_context() is not None


def is_concrete(value: Any) -> bool:
    """Whether `value` is an array that can be looked at now, not a node of a graph."""
    return isinstance(value, np.ndarray) or hasattr(value, "numpy")


def for_any_size(graph: Any) -> Callable[[Any], Any]:
    """A `tf.function` of clips that is traced once, not again for each new length or frame size."""
    import tensorflow as tf

    def spec(value: tf.Tensor) -> tf.TensorSpec:
        shape = [None] * value.shape.rank
        return tf.TensorSpec([*shape[:4], *value.shape[4:]], value.dtype)

    def call(data: Any) -> Any:
        if not all(isinstance(leaf, tf.Tensor | np.ndarray) for leaf in tf.nest.flatten(data)):
            return graph(data)  # Values spread over replicas.
        tensors = tf.nest.map_structure(tf.convert_to_tensor, data)
        if not is_clip_shape(tuple(tf.nest.flatten(tensors)[0].shape)):
            return graph.python_function(tensors)  # Untraced, the error can name the shape.
        return graph.get_concrete_function(tf.nest.map_structure(spec, tensors))(tensors)

    return call
