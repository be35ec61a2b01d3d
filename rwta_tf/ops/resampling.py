"""Shrinking and blurring as two matrix products, for any frame size on any backend."""

from keras import ops

from rwta_tf.ops import device
from rwta_tf.ops.shapes import Size, Tensor, branch, larger


def _area_weights(source: Size, target: Size) -> Tensor:
    """`[target, source]`: the share of each target cell that each source cell covers."""
    left, cell = ops.arange(target)[:, None] * source, ops.arange(source) * target
    overlap = ops.minimum(left + source, cell + target) - ops.maximum(left, cell)
    return ops.cast(ops.maximum(overlap, 0), "float32") / ops.cast(source, "float32")


def _smooth_weights(source: Size, target: Size) -> Tensor:
    """`_area_weights`, but no cell is narrower than a source cell: enlarging interpolates."""
    centre = (2 * ops.arange(target)[:, None] + 1) * source
    reach, cell = larger(source, target), 2 * target * ops.arange(source)
    overlap = ops.minimum(centre + reach, cell + 2 * target) - ops.maximum(centre - reach, cell)
    weights = ops.cast(ops.maximum(overlap, 0), "float32")
    return weights / ops.sum(weights, axis=1, keepdims=True)


def _gaussian_weights(size: Size, sigma: float) -> Tensor:
    position = ops.cast(ops.arange(size), "float32")
    distance = ops.abs(position[:, None] - position) / sigma
    # Cut off before the tails become denormal numbers, which are very slow to multiply.
    weights = ops.where(distance <= 4.0, ops.exp(-0.5 * ops.square(distance)), 0.0)
    return weights / ops.sum(weights, axis=1, keepdims=True)


def _separable(images: Tensor, down: Tensor, across: Tensor) -> Tensor:
    count, rows, cols, channels = ops.shape(images)
    new_rows, new_cols = ops.shape(down)[0], ops.shape(across)[0]
    y = ops.matmul(down, ops.reshape(images, (count, rows, cols * channels)))
    y = ops.transpose(ops.reshape(y, (count * new_rows, cols, channels)), (0, 2, 1))
    y = ops.matmul(ops.reshape(y, (-1, cols)), ops.transpose(across))
    y = ops.transpose(ops.reshape(y, (count * new_rows, channels, new_cols)), (0, 2, 1))
    return ops.reshape(y, (count, new_rows, new_cols, channels))


def area_resize(images: Tensor, rows: Size, cols: Size) -> Tensor:
    """Averages float `[n, height, width, channels]` images over a grid of equal cells."""
    _, height, width, _ = ops.shape(images)
    return _separable(images, _area_weights(height, rows), _area_weights(width, cols))


def area_resize_raw(images: Tensor, rows: Size, cols: Size) -> Tensor:
    """`area_resize` of uint8 images, which may be large. The result is float."""
    if device.tuned() and not device.under_xla():
        import tensorflow as tf

        return tf.image.resize(images, (rows, cols), "area")
    return area_resize(ops.cast(images, "float32"), rows, cols)


def smooth_resize_raw(images: Tensor, rows: Size, cols: Size) -> Tensor:
    """`area_resize_raw` when shrinking, and bilinear interpolation when enlarging."""
    _, height, width, _ = ops.shape(images)

    def enlarged() -> Tensor:
        weights = _smooth_weights(height, rows), _smooth_weights(width, cols)
        return _separable(ops.cast(images, "float32"), *weights)

    return branch(rows > height, enlarged, lambda: area_resize_raw(images, rows, cols))


def gaussian_blur(images: Tensor, sigma: float) -> Tensor:
    """The Gaussian-weighted mean around each pixel, over the pixels that exist."""
    _, height, width, _ = ops.shape(images)
    return _separable(images, _gaussian_weights(height, sigma), _gaussian_weights(width, sigma))
