"""Finding each map's winner, and decoding from the winners alone."""

from keras import ops

from rwta_tf.ops.shapes import Tensor


def find(maps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The value, row and column, each `[batch, channels]`, of every map's largest entry.

    A tie goes to the first entry in reading order. The value carries the gradient.
    """
    batch, rows, cols, channels = ops.shape(maps)
    flat, fixed = ops.reshape(maps, (-1,)), ops.stop_gradient(maps)
    # A maximum is much cheaper than an argmax, so only one row of each map is searched.
    row = ops.argmax(ops.max(fixed, axis=2), axis=1)
    first = (ops.arange(batch)[:, None] * rows + row) * cols * channels + ops.arange(channels)
    line = first[..., None] + ops.arange(cols) * channels
    col = ops.argmax(ops.take(ops.stop_gradient(flat), line, axis=0), axis=-1)
    return ops.take(flat, first + col * channels, axis=0), row, col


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
    height, width, margin = rows + size - 1, cols + size - 1, size // 2
    corner = (ops.arange(batch)[:, None] * height + row) * width + col
    within = ops.reshape(ops.arange(size)[:, None] * width + ops.arange(size), (-1,))
    canvas = ops.scatter(
        ops.reshape(corner[..., None] + within, (-1, 1)),
        ops.reshape(value[..., None] * ops.reshape(filters, (filters.shape[0], -1)), (-1, colours)),
        (batch * height * width, colours),
    )
    canvas = ops.reshape(canvas, (batch, height, width, colours))
    return canvas[:, margin : margin + rows, margin : margin + cols]
