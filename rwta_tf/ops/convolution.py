"""Same-padded convolution, by Winograd's minimal filtering where that is faster."""

import functools
from collections.abc import Callable

import numpy as np
from keras import ops

from rwta_tf.ops import device
from rwta_tf.ops.shapes import Tensor, ceil_div

_TILE = 4
# Interpolation points for each kernel size, chosen for a low float32 rounding error.
_POINTS = {3: (0, 1.5, -1.5, 2 / 3, -2 / 3), 5: (0, 1, -1, 2, -2, 0.5, -0.5)}
# With fewer channels the transforms cost more than the multiplications they save.
_MIN_CHANNELS = 16


def convolver(kernel: Tensor) -> Callable[[Tensor], Tensor]:
    """Returns `x -> conv(x, kernel)` for `[batch, rows, cols, channels]` maps.

    The kernel is transformed once, so a recurrence should call the result at every step.
    """
    size, width, inputs, outputs = kernel.shape
    suits = size == width and size in _POINTS and min(inputs, outputs) >= _MIN_CHANNELS
    if not (suits and device.tuned() and ops.dtype(kernel) == "float32"):
        return lambda x: ops.conv(x, kernel, padding="same", data_format="channels_last")
    spread = ops.matmul(_transforms(size)[1], ops.reshape(kernel, (size * size, -1)))
    return functools.partial(_winograd, ops.reshape(spread, (-1, inputs, outputs)), size)


@functools.cache
def _transforms(size: int) -> tuple[np.ndarray, ...]:
    """The input, kernel and output matrices of F(4x4, size x size), by Toom-Cook."""
    span = _TILE + size - 1

    def evaluation(terms: int) -> np.ndarray:
        at_infinity = np.eye(terms)[-1:]
        return np.vstack([np.vander(_POINTS[size], terms, increasing=True), at_infinity])

    matrices = np.linalg.inv(evaluation(span)).T, evaluation(size), evaluation(_TILE).T
    return tuple(np.kron(matrix, matrix).astype("float32") for matrix in matrices)


def _winograd(kernel: Tensor, size: int, x: Tensor) -> Tensor:
    points, inputs, outputs = kernel.shape
    to_points, _, from_points = _transforms(size)
    batch, rows, cols, _ = ops.shape(x)
    tile_rows, tile_cols = ceil_div(rows, _TILE), ceil_div(cols, _TILE)

    # Padding and cutting into overlapping tiles are one gather; the extra last pixel is zero.
    offsets = ops.arange(_TILE + size - 1)[:, None] - size // 2
    row = (offsets + _TILE * ops.arange(tile_rows))[:, None, None, :, None]
    col = (offsets + _TILE * ops.arange(tile_cols))[None, :, None, None, :]
    inside = (row >= 0) & (row < rows) & (col >= 0) & (col < cols)
    pixel = (ops.arange(batch)[:, None, None] * rows + row) * cols + col
    pixels = ops.concatenate([ops.reshape(x, (-1, inputs)), ops.zeros((1, inputs), "float32")])
    tiles = ops.take(pixels, ops.where(inside, pixel, batch * rows * cols), axis=0)

    spectrum = ops.matmul(to_points, ops.reshape(tiles, (points, -1)))
    product = ops.matmul(ops.reshape(spectrum, (points, -1, inputs)), kernel)
    y = ops.matmul(from_points, ops.reshape(product, (points, -1)))

    y = ops.reshape(y, (_TILE, _TILE, batch * tile_rows, tile_cols, outputs))
    y = ops.transpose(y, (2, 0, 3, 1, 4))
    y = ops.reshape(y, (batch, tile_rows * _TILE, tile_cols * _TILE, outputs))
    return y[:, :rows, :cols]
