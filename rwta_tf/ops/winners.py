"""Finding each map's winner, and decoding from the winners alone."""

from keras import ops

from rwta_tf.ops.gradients import Backward, custom_gradient
from rwta_tf.ops.shapes import Tensor


def find(maps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The value, row and column, each `[batch, channels]`, of every map's largest entry.

    A tie goes to the first entry in reading order. The value carries the gradient.
    """
    batch, rows, cols, channels = ops.shape(maps)
    flat, fixed = ops.reshape(maps, (-1,)), ops.stop_gradient(maps)
    # A maximum is much cheaper than an argmax, so only one row of each map is searched.
    peaks = ops.max(fixed, axis=2)
    top = ops.max(peaks, axis=1)
    row = ops.argmax(ops.equal(peaks, top[:, None]), axis=1)
    first = (ops.arange(batch)[:, None] * rows + row) * cols * channels + ops.arange(channels)
    line = ops.take(ops.stop_gradient(flat), first[:, None] + ops.arange(cols)[:, None] * channels, 0)
    col = ops.argmax(ops.equal(line, top[:, None]), axis=1)
    return _pick(flat, first + col * channels), row, col


def _pick(flat: Tensor, index: Tensor) -> Tensor:
    """`flat[index]`. TensorFlow's own gradient keeps a counter for every entry of `flat`."""

    @custom_gradient
    def pick(flat: Tensor) -> tuple[Tensor, Backward]:
        return ops.take(flat, index, axis=0), lambda flow: ops.scatter(
            ops.reshape(index, (-1, 1)), ops.reshape(flow, (-1,)), ops.shape(flat)
        )

    return pick(flat)


def mask(maps: Tensor) -> Tensor:
    """One at each map's winner and zero elsewhere."""
    batch, rows, cols, channels = ops.shape(maps)
    winner = ops.argmax(ops.reshape(maps, (batch, rows * cols, channels)), axis=1)
    hit = ops.equal(ops.arange(rows * cols)[:, None], winner[:, None, :])
    return ops.cast(ops.reshape(hit, (batch, rows, cols, channels)), maps.dtype)


def decode(maps: Tensor, filters: Tensor) -> Tensor:
    """Adds one filter per map, centred on its winner and scaled by it.

    Equal to a transposed convolution of `maps * mask(maps)` with `filters`, which are
    `[channels, size, size, colours]`, without multiplying by all the zeros.
    """
    batch, rows, cols, _ = ops.shape(maps)
    _, size, _, colours = filters.shape
    value, row, col = find(maps)
    offsets = ops.arange(size) - size // 2

    # A scatter pays for each index, so it moves whole lines of a filter, each to its row and its
    # winner's column. Negative indices are dropped.
    row = row[..., None] + offsets
    pixel = (ops.arange(batch)[:, None, None] * rows + row) * cols + col[..., None]
    lines = value[..., None] * ops.reshape(filters, (filters.shape[0], -1))
    placed = ops.segment_sum(
        ops.reshape(lines, (-1, size * colours)),
        ops.reshape(ops.where((row >= 0) & (row < rows), pixel, -1), (-1,)),
        batch * rows * cols,
    )

    # A matrix product then lays each line out along its row.
    target = (ops.arange(cols)[:, None] + offsets)[..., None] * colours + ops.arange(colours)
    spread = ops.cast(ops.equal(ops.reshape(target, (-1, 1)), ops.arange(cols * colours)), "float32")
    painted = ops.matmul(ops.reshape(placed, (batch * rows, -1)), spread)
    return ops.reshape(painted, (batch, rows, cols, colours))
