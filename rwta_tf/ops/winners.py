"""Finding each map's winner, and decoding from the winners alone."""

from keras import ops

from rwta_tf.ops.gradients import Backward, custom_gradient
from rwta_tf.ops.shapes import Tensor

_MANY_COLOURS = 8


def find(maps: Tensor) -> Tensor:
    """`[batch, channels]`: the place in reading order of every map's first largest entry."""
    batch, rows, cols, channels = ops.shape(maps)
    flat = ops.reshape(ops.stop_gradient(maps), (batch, rows * cols, channels))
    # On a CPU two maxima are much cheaper than one argmax.
    largest = ops.cast(ops.equal(flat, ops.max(flat, axis=1, keepdims=True)), "float32")
    last = rows * cols - 1
    to_go = ops.cast(last - ops.arange(rows * cols), "float32")
    return last - ops.cast(ops.max(largest * to_go[:, None], axis=1), "int32")


def mask(maps: Tensor) -> Tensor:
    """One at each map's winner and zero elsewhere."""
    batch, rows, cols, channels = ops.shape(maps)
    hit = ops.equal(ops.arange(rows * cols)[:, None], find(maps)[:, None, :])
    return ops.cast(ops.reshape(hit, (batch, rows, cols, channels)), maps.dtype)


def decode(maps: Tensor, filters: Tensor) -> Tensor:
    """Adds one filter per map, centred on its winner and scaled by it.

    Equal to a transposed convolution of `maps * mask(maps)` with `filters`, which are
    `[channels, size, size, colours]`, without multiplying by all the zeros.
    """
    batch, rows, cols, channels = ops.shape(maps)
    _, size, _, colours = filters.shape
    place, offsets = find(maps), ops.arange(size) - size // 2
    pixel = ops.arange(batch)[:, None] * rows * cols + place
    value = _pick(ops.reshape(maps, (-1,)), pixel * channels + ops.arange(channels))

    # A scatter pays for each index, so it moves whole lines of a filter, each to its own row and
    # its winner's column. Negative indices are dropped.
    row = (place // cols)[..., None] + offsets
    index = ops.where((row >= 0) & (row < rows), pixel[..., None] + offsets * cols, -1)
    scaled = value[..., None] * ops.reshape(filters, (channels, -1))

    def scatter(width: int, index: Tensor) -> Tensor:
        pieces = ops.reshape(scaled, (-1, width))
        return ops.segment_sum(pieces, ops.reshape(index, (-1,)), batch * rows * cols)

    if colours >= _MANY_COLOURS:  # One pixel is worth an index, and laying lines out is not.
        col = (place % cols)[..., None, None] + offsets
        inside = (index[..., None] >= 0) & (col >= 0) & (col < cols)
        painted = scatter(colours, ops.where(inside, index[..., None] + offsets, -1))
        return ops.reshape(painted, (batch, rows, cols, colours))
    placed = scatter(size * colours, index)

    # A matrix product then lays each line out along its row.
    target = (ops.arange(cols)[:, None] + offsets)[..., None] * colours + ops.arange(colours)
    layout = ops.equal(ops.reshape(target, (-1, 1)), ops.arange(cols * colours))
    painted = ops.matmul(ops.reshape(placed, (batch * rows, -1)), ops.cast(layout, "float32"))
    return ops.reshape(painted, (batch, rows, cols, colours))


def _pick(flat: Tensor, index: Tensor) -> Tensor:
    """`flat[index]`, with a gradient that is quicker than TensorFlow's own for a few indices."""

    @custom_gradient
    def pick(flat: Tensor) -> tuple[Tensor, Backward]:
        def backward(flow: Tensor) -> Tensor:
            places = ops.reshape(index, (-1, 1))
            return ops.scatter(places, ops.reshape(flow, (-1,)), ops.shape(flat))

        return ops.take(flat, index, axis=0), backward

    return pick(flat)
