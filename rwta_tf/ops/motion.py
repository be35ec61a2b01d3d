"""Local velocity from the way that sparse codes change between frames.

Within a window r is fixed, so all change in z = r·x is change in x. If the patch B z at a site
drifts with velocity v, then B Δz ≈ −v · ∇(B z). That is solved for v by least squares over a
neighbourhood. It needs only the codes and inner products of the filters: nothing is fitted.
"""

from keras import ops

from rwta_tf.ops.resampling import gaussian_blur
from rwta_tf.ops.shapes import Tensor

_SMOOTHING = 1.0  # Pixels. It keeps the linearisation good up to two pixels a frame.
_NEIGHBOURHOOD = 2.0  # Sites.


def templates(filters: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The smoothed filters and their slopes down and across, `[features * transforms, pixels]`."""
    flat = ops.reshape(ops.swapaxes(filters, 0, 1), (-1, *filters.shape[2:]))
    smooth = gaussian_blur(ops.pad(flat, ((0, 0), (4, 4), (4, 4), (0, 0))), _SMOOTHING)
    down = (smooth[:, 2:, 1:-1] - smooth[:, :-2, 1:-1]) / 2
    across = (smooth[:, 1:-1, 2:] - smooth[:, 1:-1, :-2]) / 2
    parts = (smooth[:, 1:-1, 1:-1], down, across)
    smooth, down, across = (ops.reshape(part, (flat.shape[0], -1)) for part in parts)
    return smooth, down, across


def velocity(filters: Tensor, z: Tensor) -> Tensor:
    """Pixels a frame (down, across), `[batch, rows, cols, 2]`, for each clip's codes.

    `z` is `[batch, time, rows, cols, features, transforms]`. Along a straight edge and where there
    is no texture, motion cannot be seen and comes out as zero.
    """
    smooth, *slopes = templates(filters)
    z = ops.reshape(z, (*ops.shape(z)[:4], smooth.shape[0]))
    change = ops.matmul(z[:, 1:] - z[:, :-1], smooth)
    y, x = (ops.matmul((z[:, 1:] + z[:, :-1]) / 2, slope) for slope in slopes)
    pairs = ((y, y), (x, x), (x, y), (y, change), (x, change))
    sums = ops.stack([ops.sum(a * b, axis=(1, 4)) for a, b in pairs], axis=-1)
    yy, xx, xy, yt, xt = ops.unstack(gaussian_blur(sums, _NEIGHBOURHOOD), 5, axis=-1)
    ridge = 0.02 * (yy + xx) + 1e-3
    yy, xx = yy + ridge, xx + ridge
    return ops.stack([xy * xt - xx * yt, xy * yt - yy * xt], -1) / (yy * xx - xy * xy)[..., None]
