"""The one place where raw frames are cropped, resized and given their colour channels."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from rwta_tf.errors import UserError
from rwta_tf.layers import arguments
from rwta_tf.ops.resampling import area_resize, smooth_resize_raw
from rwta_tf.ops.shapes import (
    Size,
    Tensor,
    branch,
    fold_time,
    in_groups,
    is_clip_shape,
    larger,
    smaller,
)

LUMA = [[0.299], [0.587], [0.114]]  # The shares of red, green and blue in grey.
# For each output channel count: the rows for red, green and blue input, then the row for grey.
_COLOURS = {1: [*LUMA, [1.0]], 3: [*np.eye(3).tolist(), [1.0, 1.0, 1.0]]}
_PIXELS_AT_ONCE = 2**21


@keras.saving.register_keras_serializable("rwta_tf")
class WorkingSize(keras.layers.Layer):
    """Brings `[batch, time, height, width, 1 or 3]` uint8 frames to a model's working size.

    The result is uint8 again, so cached frames equal what the model computes from raw ones.

    Args:
        frame_size: `(height, width)`.
        resize: `"shrink"` averages larger frames down to at most that many pixels, keeping the
            whole picture and its shape. `"exact"` stretches every frame to that size. `"fit"`
            is `"shrink"` for footage of any size: it skips pixels of very large frames before it
            averages, and enlarges tiny ones by a whole factor, to a quarter as many at most.
        channels: 1 for grey, 3 for colour.
        region: `(top, left, bottom, right)` as fractions of the frame, cut out first.
    """

    def __init__(
        self,
        frame_size: Sequence[int] = (176, 236),
        resize: str = "shrink",
        channels: int = 1,
        region: Sequence[float] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        arguments.pairs(frame_size=frame_size)
        arguments.counts(height=frame_size[0], width=frame_size[1])
        arguments.one_of("resize", resize, ("shrink", "exact", "fit"))
        arguments.one_of("channels", channels, _COLOURS)
        if region is not None:
            valid = isinstance(region, Sequence) and len(region) == 4
            valid = valid and all(0 <= region[i] < region[i + 2] <= 1 for i in (0, 1))
            arguments.require(valid, "region", "[top, left, bottom, right] within 0..1", region)
        self.frame_size, self.resize, self.channels = tuple(frame_size), resize, channels
        self.region = None if region is None else tuple(region)
        self.built = True

    def call(self, frames: Tensor) -> Tensor:
        _check(frames)
        if self.region is None and self._fits(frames.shape):
            return frames
        height, width = ops.shape(frames)[2:4]
        read = _sliced(frames, *self.pixels_read(height, width))
        return self.resized(read, *self.output_size(height, width))

    def pixels_read(self, height: Size, width: Size) -> tuple[slice, slice]:
        """The rows and columns of a frame that count: the region's, and of a large one only some.

        Those are the middles of equal squares, which leave 2 x 2 or more to average.
        """
        top, bottom, left, right = self._bounds(height, width)
        if self.resize != "fit":
            return slice(top, bottom, 1), slice(left, right, 1)
        rows, cols = self.output_size(height, width)
        step = larger(smaller((bottom - top) // rows, (right - left) // cols) // 2, 1)

        def middles(first: Size, last: Size) -> slice:
            return slice(first + step // 2, last - (last - first) % step, step)

        return middles(top, bottom), middles(left, right)

    def resized(self, frames: Tensor, rows: Size, cols: Size) -> Tensor:
        """The rest of a call, given the `pixels_read` of frames and their `output_size`."""
        images = fold_time(frames)
        count, height, width, colours = ops.shape(images)
        table = ops.convert_to_tensor(_COLOURS[self.channels], "float32")
        mixing = ops.take(table, ops.arange(colours) + (3 - colours) * 3 // 2, axis=0)

        def shrink(indices: Tensor) -> tuple[Tensor]:
            group = ops.take(images, indices, axis=0)
            if self.resize == "fit":
                small = smooth_resize_raw(group, rows, cols)
            else:  # The quicker kernel rounds a rare pixel otherwise, which moves sparse codes.
                small = area_resize(ops.cast(group, "float32"), rows, cols)
            mixed = ops.matmul(ops.reshape(small, (-1, colours)), mixing)
            return (ops.reshape(mixed, (-1, rows, cols, self.channels)),)

        most = larger(_PIXELS_AT_ONCE // (height * width), 1)
        (result,) = in_groups(shrink, count, most, (rows, cols, self.channels))
        shape = (*ops.shape(frames)[:2], rows, cols, self.channels)
        # Rounds half up, with a margin so that summation order cannot decide an exact half.
        return ops.reshape(ops.cast(ops.minimum(result + 0.501, 255.0), "uint8"), shape)

    def output_size(self, height: Size, width: Size) -> tuple[Size, Size]:
        """The rows and columns that frames of this size come out with."""
        top, bottom, left, right = self._bounds(height, width)
        return self._target(bottom - top, right - left)

    def _fits(self, shape: tuple[int | None, ...]) -> bool:
        known = None not in shape[2:]
        return known and tuple(shape[2:]) == (*self._target(shape[2], shape[3]), self.channels)

    def _bounds(self, height: Size, width: Size) -> tuple[Size, ...]:
        top, left, bottom, right = (round(10_000 * x) for x in self.region or (0, 0, 1, 1))
        first_row, first_col = top * height // 10_000, left * width // 10_000
        last_row = larger(bottom * height // 10_000, first_row + 1)
        return first_row, last_row, first_col, larger(right * width // 10_000, first_col + 1)

    def _target(self, height: Size, width: Size) -> tuple[Size, Size]:
        if self.resize == "exact":
            return self.frame_size[0], self.frame_size[1]
        area = self.frame_size[0] * self.frame_size[1]
        factor = 1
        if self.resize == "fit":
            factor = larger(_root_of_ratio(area, 1, 4 * height * width), 1)

        def side(own: Size, other: Size) -> Size:
            return factor * smaller(own, larger(_root_of_ratio(area, own, other), 1))

        return side(height, width), side(width, height)

    def compute_output_spec(self, frames: Tensor) -> keras.KerasTensor:
        _check(frames)
        known = self.resize == "exact" or None not in frames.shape[2:4]
        size = self.output_size(*(n or 1 for n in frames.shape[2:4])) if known else (None, None)
        return keras.KerasTensor((*frames.shape[:2], *size, self.channels), "uint8")

    def get_config(self) -> dict[str, Any]:
        names = ("frame_size", "resize", "channels", "region")
        return super().get_config() | {name: getattr(self, name) for name in names}


def _sliced(frames: Tensor, down: slice, across: slice) -> Tensor:
    """`frames[:, :, down, across]`, which in a graph would lose its rank to an open step."""

    def with_steps() -> Tensor:
        rows, cols = (ops.arange(part.start, part.stop, part.step) for part in (down, across))
        return ops.take(ops.take(frames, rows, axis=2), cols, axis=3)

    def whole() -> Tensor:
        return frames[:, :, down.start : down.stop, across.start : across.stop]

    return branch(down.step > 1, with_steps, whole)


def _root_of_ratio(area: int, above: Size, below: Size) -> Size:
    """The square root of `area * above / below`, rounded down."""
    if isinstance(above, int) and isinstance(below, int):
        return math.isqrt(area * above // below)
    square = area * ops.cast(above, "int64") // ops.cast(below, "int64")
    return ops.cast(ops.sqrt(ops.cast(square, "float32")), "int32")


def _check(frames: Tensor) -> None:
    shape, dtype = tuple(frames.shape), keras.backend.standardize_dtype(frames.dtype)
    if not is_clip_shape(shape):
        raise UserError(
            f"Frames must be [batch, time, height, width, 1 or 3], none empty; got {shape}. "
            "Pass grey or RGB; for one video, pass `video[None]`."
        )
    if dtype != "uint8":
        raise UserError(f"Frames must be uint8; got {dtype}. Scale them to 0..255 and cast.")
