"""Same-padded convolution, by Winograd's minimal filtering where that is faster.

A *spectrum* is `[points, tiles, channels]`: every tile of a batch of maps, evaluated at a grid of
interpolation points. There a convolution is one matrix product for each point.
"""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from keras import ops

from rwta_tf.ops import device
from rwta_tf.ops.gradients import Backward, custom_gradient
from rwta_tf.ops.shapes import Size, Tensor, ceil_div, larger

_TILE = 4
# Interpolation points for each kernel size, chosen for a low float32 rounding error. `_winograd`
# also uses them mirrored, which is as accurate because each set holds its own reciprocals.
_POINTS = {3: (0, 1.5, -1.5, 2 / 3, -2 / 3), 5: (0, 1, -1, 2, -2, 0.5, -0.5)}
# With fewer channels the transforms cost more than the multiplications they save.
_MIN_CHANNELS = 48
# Wider tiles are transformed one axis at a time: more passes, but far fewer multiplications.
_MAX_JOINT_SPAN = 6


def convolver(*kernels: Tensor) -> Callable[..., Tensor]:
    """Returns `(x, y, ...) -> conv(x, kernels[0]) + conv(y, kernels[1]) + ...`.

    Maps are `[batch, rows, cols, channels]`. The kernels are transformed once, so a recurrence
    should call the result at every step.
    """
    kernel = ops.concatenate(kernels, axis=2)
    size, width, inputs, outputs = kernel.shape
    narrowest = min(outputs, *(part.shape[2] for part in kernels))
    suits = size == width and size in _POINTS and narrowest >= _MIN_CHANNELS
    if not (suits and device.tuned() and ops.dtype(kernel) == "float32"):
        return lambda *maps: directly(ops.concatenate(maps, axis=-1), kernel)
    spread = ops.matmul(_both_axes(_transforms(size)[1]), ops.reshape(kernel, (size * size, -1)))
    spread = ops.reshape(spread, (-1, inputs, outputs))
    convolve = functools.partial(custom_gradient(functools.partial(_winograd, size)), spread)
    if len({part.shape for part in kernels}) > 1:
        return lambda *maps: convolve(ops.concatenate(maps, axis=-1))
    return convolve


def directly(maps: Tensor, kernel: Tensor, padding: str = "same") -> Tensor:
    """The vendor's convolution of `[batch, rows, cols, channels]` maps.

    Without AVX-512, oneDNN falls back on very slow reference code for a batch of one. So on a CPU
    a single map gets a blank companion.
    """
    convolve = functools.partial(ops.conv, padding=padding, data_format="channels_last")
    if not device.tuned() or maps.shape[0] not in (1, None):
        return convolve(maps, kernel)
    count = ops.shape(maps)[0]
    blanks = larger(2 - count, 0)
    return convolve(ops.pad(maps, ((0, blanks), (0, 0), (0, 0), (0, 0))), kernel)[:count]


@functools.cache
def _transforms(size: int) -> tuple[np.ndarray, ...]:
    """The input, kernel and output matrices of F(4, size) along one axis, by Toom-Cook."""

    def evaluation(terms: int) -> np.ndarray:
        at_infinity = np.eye(terms)[-1:]
        return np.vstack([np.vander(_POINTS[size], terms, increasing=True), at_infinity])

    return np.linalg.inv(evaluation(_TILE + size - 1)).T, evaluation(size), evaluation(_TILE).T


def _both_axes(matrix: np.ndarray) -> np.ndarray:
    return np.kron(matrix, matrix).astype("float32")


def _winograd(size: int, kernel: Tensor, *maps: Tensor) -> tuple[Tensor, Backward]:
    to_points, _, from_points = _transforms(size)
    spectrum = _to_spectrum(to_points, maps)
    (result,) = _to_maps(from_points, ops.matmul(spectrum, kernel), ops.shape(maps[0])[:3], 1)

    def backward(flow: Tensor) -> tuple[Tensor, ...]:
        # The maps' gradient is a convolution with the mirrored kernel, which spares the slow
        # scatter of overlapping tiles. Mirroring the tiles instead reuses the kernel's spectrum.
        mirrored = ops.matmul(_to_spectrum(to_points[:, ::-1], [flow]), ops.swapaxes(kernel, 1, 2))
        return (
            ops.matmul(ops.swapaxes(spectrum, 1, 2), _to_spectrum(from_points.T, [flow])),
            *_to_maps(from_points[::-1], mirrored, ops.shape(flow)[:3], len(maps)),
        )

    return result, backward


def _to_spectrum(matrix: np.ndarray, maps: Sequence[Tensor]) -> Tensor:
    """Applies `matrix` along both axes of each tile, with equally shaped `maps` side by side."""
    (points, span), parts = matrix.shape, len(maps)
    batch, rows, cols, channels = ops.shape(maps[0])
    tile_rows, tile_cols, margin = ceil_div(rows, _TILE), ceil_div(cols, _TILE), (span - _TILE) // 2
    zero = ops.zeros((1, channels), "float32")
    pixels = ops.concatenate([*(ops.reshape(x, (-1, channels)) for x in maps), zero])

    def tiled(count: Size) -> Tensor:
        return ops.arange(span)[:, None] + _TILE * ops.arange(count)

    def padded(row: Tensor, col: Tensor) -> Tensor:
        """Pads, cuts and joins the maps in one gather: `[..., batch, row, col, part, channel]`."""
        row, col = row[..., None, :, None, None] - margin, col[..., None, None, :, None] - margin
        image = ops.arange(batch)[:, None, None, None] + batch * ops.arange(parts)
        inside = (row >= 0) & (row < rows) & ((col >= 0) & (col < cols))
        index = ops.where(inside, (image * rows + row) * cols + col, parts * batch * rows * cols)
        return ops.take(pixels, index, axis=0)

    def transform(matrix: np.ndarray, x: Tensor) -> Tensor:
        return ops.matmul(matrix.astype("float32"), ops.reshape(x, (matrix.shape[1], -1)))

    if span <= _MAX_JOINT_SPAN:
        y = transform(_both_axes(matrix), padded(tiled(tile_rows)[:, None], tiled(tile_cols)))
    else:
        height = tile_rows * _TILE + 2 * margin
        y = transform(matrix, padded(ops.arange(height), tiled(tile_cols)))
        lines = ops.reshape(y, (-1, tile_cols * parts * channels))
        line = tiled(tile_rows)[:, None] + height * ops.arange(points * batch)[:, None]
        y = transform(matrix, ops.take(lines, line, axis=0))
    return ops.reshape(y, (points * points, -1, parts * channels))


def _to_maps(
    matrix: np.ndarray, spectrum: Tensor, shape: Sequence[Size], parts: int
) -> list[Tensor]:
    """Applies `matrix` along both axes of a spectrum, and parts its channels into equal maps."""
    (batch, rows, cols), channels = shape, spectrum.shape[-1] // parts
    tile_rows, tile_cols = ceil_div(rows, _TILE), ceil_div(cols, _TILE)
    y = ops.matmul(_both_axes(matrix), ops.reshape(spectrum, (spectrum.shape[0], -1)))
    y = ops.reshape(y, (_TILE, _TILE, batch * tile_rows, tile_cols, parts, channels))
    y = ops.transpose(y, (4, 2, 0, 3, 1, 5))
    y = ops.reshape(y, (parts, batch, tile_rows * _TILE, tile_cols * _TILE, channels))
    return [x[:, :rows, :cols] for x in ops.unstack(y, parts)]
