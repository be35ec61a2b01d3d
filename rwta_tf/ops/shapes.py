"""Arithmetic and loops over sizes that are Python integers or, for open axes, tensors."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
from keras import ops

type Tensor = Any
type Size = Any  # An int, or a scalar tensor when the axis is open.


def is_clip_shape(shape: Sequence[int | None]) -> bool:
    """Whether this is `[batch, time, height, width, 1 or 3]`, with no axis empty."""
    return len(shape) == 5 and 0 not in shape and shape[-1] in (None, 1, 3)


def with_channel_axis(images: Tensor) -> Tensor:
    """Adds the axis that grey `[n, height, width]` images lack."""
    grey = len(images.shape) == 3 and images.shape[-1] > 4  # Else it may be one colour image.
    return images[..., None] if grey else images


def ceil_div(a: Size, b: Size) -> Size:
    return (a + b - 1) // b


def smaller(a: Size, b: Size) -> Size:
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else ops.minimum(a, b)


def larger(a: Size, b: Size) -> Size:
    return max(a, b) if isinstance(a, int) and isinstance(b, int) else ops.maximum(a, b)


def branch(condition: Size, then: Callable[[], Tensor], otherwise: Callable[[], Tensor]) -> Tensor:
    """`ops.cond` on a comparison of sizes. If they are known, only one side is built."""
    if isinstance(condition, bool):
        return then() if condition else otherwise()
    return ops.cond(condition, then, otherwise)


def in_groups(
    function: Callable[[Tensor], tuple[Tensor, ...]],
    count: Size,
    most: Size,
    *row_shapes: tuple[Size, ...],
) -> tuple[Tensor, ...]:
    """Returns the float32 tensors `function(arange(count))`, `most` indices at a time.

    This bounds memory and keeps the working set in the processor's cache.
    """
    if isinstance(count, int) and isinstance(most, int) and count <= most:
        return function(ops.arange(count))
    groups = ceil_div(count, most)
    size = ceil_div(count, groups)
    indices = ops.reshape(ops.minimum(ops.arange(groups * size), count - 1), (groups, size))
    if keras.backend.backend() == "tensorflow":  # There `ops.map` would trace `function` twice.
        import tensorflow as tf

        types = tuple(tf.float32 for _ in row_shapes)
        overlap = 1 if tf.executing_eagerly() else 2  # One group's small ops leave a core idle.
        results = tf.map_fn(
            function, indices, parallel_iterations=overlap, fn_output_signature=types
        )
    else:
        results = ops.map(function, indices)
    pairs = zip(results, row_shapes, strict=True)
    return tuple(ops.reshape(rows, (groups * size, *shape))[:count] for rows, shape in pairs)


def fold_time(clips: Tensor) -> Tensor:
    """`[a, b, ...]` to `[a * b, ...]`."""
    first, second, *rest = ops.shape(clips)
    return ops.reshape(clips, (first * second, *rest))


def per_frame(function: Callable[[Tensor], Tensor], clips: Tensor) -> Tensor:
    """Applies a function of `[n, ...]` images to `[batch, time, ...]` clips."""
    result = function(fold_time(clips))
    return ops.reshape(result, (*ops.shape(clips)[:2], *ops.shape(result)[1:]))
