"""The paper's solver: thresholding on r and projected gradient descent on x, in turn.

Tensors use the layout of `rwta_tf.ops.dictionary`: r is `[1, features, 1, sites]` and x is
`[transforms, features, time, sites]`, with one row for all features when they share x.
"""

from keras import ops

from rwta_tf.ops.dictionary import Dictionary
from rwta_tf.ops.shapes import Tensor


def project_to_simplex(values: Tensor) -> Tensor:
    """The nearest x ≥ 0 with a sum of at most one along the first axis (Michelot, 1986)."""
    x, threshold = ops.relu(values), 0.0
    for _ in range(4):
        surplus = ops.sum(x, axis=0) - 1.0
        threshold = threshold + ops.relu(surplus) / ops.maximum(ops.sum(ops.sign(x), axis=0), 1.0)
        x = ops.relu(values - threshold)
    # Four passes nearly always finish; this keeps the rare rest feasible.
    return x / ops.maximum(ops.sum(x, axis=0), 1.0)


def solve(
    dictionary: Dictionary,
    blocks: Tensor,
    sparsity: Tensor,
    iterations: int,
    step: Tensor,
    shared: bool = False,
) -> tuple[Tensor, Tensor]:
    """Returns r and x for the unit simplex. A `step` of 1 / `lipschitz` always descends.

    Two things are added to the paper's account, because it stalls without them: each feature and
    site has its own step size, and x is seeded again from the residual wherever r is zero.
    """

    def pooled(values: Tensor) -> Tensor:
        return ops.sum(values, axis=1, keepdims=True) if shared else values

    def responses(r: Tensor, x: Tensor) -> Tensor:
        return dictionary.analyze(blocks - dictionary.synthesize(r * x))

    def seed(response: Tensor) -> Tensor:
        return ops.mean(ops.relu(response), axis=1, keepdims=True) if shared else response

    def body(_: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        r, x = state
        response, weight = responses(r, x), pooled(r * r)
        moved = x + step * pooled(r * response) / ops.maximum(weight, 1e-12)
        # The factor drives a fresh x to a corner of the simplex, where r is likeliest to wake.
        x = project_to_simplex(ops.where(weight > 0, moved, 100.0 * seed(response)))
        slope = ops.sum(x * responses(r, x), axis=(0, 2), keepdims=True) - sparsity
        curvature = ops.maximum(ops.sum(x * x, axis=(0, 2), keepdims=True), 1e-3)
        return ops.relu(r + step * slope / curvature), x

    r = ops.zeros((1, dictionary.features, 1, dictionary.sites))
    x = project_to_simplex(seed(dictionary.analyze(blocks)))
    return ops.fori_loop(0, iterations, body, (r, x))
