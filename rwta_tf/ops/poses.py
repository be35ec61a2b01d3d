"""How strongly the features of a bilinear dictionary answer to a clip, and which way they move.

A feature's poses are mostly shifted copies of one edge. With c their responses, moving the edge
turns c, and c_tᵀ A c_t+1 measures that turn if A is the antisymmetric part of the filters' inner
products with their own slopes. So the sign of the motion is known without solving for codes.
"""

import itertools

from keras import ops

from rwta_tf.ops import motion
from rwta_tf.ops.shapes import Tensor, fold_time


def turning_forms(filters: Tensor) -> Tensor:
    """A, `[features, transforms, transforms]` at unit norm, for a shift across each edge.

    The shift is downwards for a feature that is mostly level. For an upright one it is to the
    right in the first half of the features, and to the left in the mirrored half.
    """
    transforms, features = filters.shape[:2]
    smooth, *slopes = (
        ops.reshape(part, (features, transforms, -1)) for part in motion.templates(filters)
    )
    products = (ops.matmul(smooth, ops.swapaxes(slope, 1, 2)) for slope in slopes)
    down, across = (product - ops.swapaxes(product, 1, 2) for product in products)
    across = (
        across * ops.sign(features / 2 - 0.5 - ops.arange(features, dtype="float32"))[:, None, None]
    )

    def inner(a: Tensor, b: Tensor) -> Tensor:
        return ops.sum(a * b, axis=(1, 2), keepdims=True)

    # The leading singular vector of the two forms, by the closed form for a 2 x 2 matrix.
    level, upright, shared = inner(down, down), inner(across, across), inner(down, across)
    lead = ops.abs(level - upright) / 2
    lead = lead + ops.sqrt(ops.square(lead) + ops.square(shared) + 1e-20)
    form = ops.where(level > upright, lead * down + shared * across, shared * down + lead * across)
    return form * ops.rsqrt(inner(form, form) + 1e-30)


def _patches(clips: Tensor, stride: int) -> Tensor:
    """`[time * n, rows, cols, pixels]`: what each site sees, as 2 x 2 blocks of `stride` a side.

    A convolution of one channel gathers these pixel by pixel, which takes several times as long.
    """
    count, time, height, width, _ = ops.shape(clips)
    rows, cols = height // stride + 1, width // stride + 1
    margins = (stride // 2, stride - stride // 2)
    padded = ops.pad(fold_time(clips[..., 0]), ((0, 0), margins, margins))
    cut = ops.reshape(padded, (count, time, rows, stride, cols, stride))
    blocks = ops.transpose(cut, (1, 0, 2, 4, 3, 5))
    blocks = ops.reshape(blocks, (time * count, rows, cols, stride * stride))
    above, below = blocks[:, :-1], blocks[:, 1:]
    corners = [above[:, :, :-1], above[:, :, 1:], below[:, :, :-1], below[:, :, 1:]]
    return ops.concatenate(corners, axis=-1)


def energies(filters: Tensor, clips: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Each feature's energy, change, and motion either way, as `[n, rows, cols, features]`.

    `filters` are `[transforms, features, size, size, 1]`, laid at a stride of half their size over
    `[n, time, height, width, 1]` clips.
    """
    transforms, features, size = filters.shape[:3]
    count, time = ops.shape(clips)[0], clips.shape[1]
    stride, forms = size // 2, turning_forms(filters)
    patches = _patches(clips, stride)
    grid, flat = ops.shape(patches)[:3], ops.reshape(patches, (-1, size * size))

    def responses(pose: Tensor) -> Tensor:
        quarters = ops.reshape(pose, (features, 2, stride, 2, stride))
        matrix = ops.reshape(ops.transpose(quarters, (1, 3, 2, 4, 0)), (size * size, features))
        return ops.reshape(ops.matmul(flat, matrix), (*grid, features))

    def over_time(maps: Tensor, steps: int) -> Tensor:
        return ops.mean(ops.reshape(maps, (steps, count, *grid[1:], features)), axis=0)

    poses = [responses(pose) for pose in ops.unstack(filters, transforms)]
    before, after = [pose[:-count] for pose in poses], [pose[count:] for pose in poses]
    energy = sum(ops.square(pose) for pose in poses)
    change = sum(ops.square(new - old) for old, new in zip(before, after, strict=True))
    turn = sum(
        (
            forms[:, i, j] * (before[i] * after[j] - before[j] * after[i])
            for i, j in itertools.combinations(range(transforms), 2)
        ),
        start=0.0 * change,
    )
    steps = time - 1
    return (
        over_time(energy, time),
        over_time(change, steps),
        over_time(ops.relu(turn), steps),
        over_time(ops.relu(-turn), steps),
    )
