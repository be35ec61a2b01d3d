"""IBSC inference as a convex problem.

With z = r·x, the smallest r that keeps x in the simplex of radius ρ is max_t Σ_j z_tj / ρ, so
inference in eq. 4 of the paper is exactly

    minimise  ½ ‖I − D z‖² + λ Σ_{feature, site} max_t Σ_j z_tj   over z ≥ 0,   λ = γ / 2ρ.

The filters overlap strongly, which makes gradient methods crawl. The solver is therefore the
relaxed primal-dual method of Chambolle and Pock (2011), its dual step whitened within each block.
Tensors use the layout of `rwta_tf.ops.dictionary`.
"""

from typing import NamedTuple

from keras import ops

from rwta_tf.ops.dictionary import Dictionary
from rwta_tf.ops.shapes import Tensor

# The primal step times λ, for clips of unit variance. From 0.4 to 0.9 does about as well.
STEP_TIMES_SPARSITY = 0.6
# D Dᵀ is at most 4 times its diagonal block. Taking it for `_OVERLAP` times that is stable for
# any filters while RELAXATION ≤ _OVERLAP − 2, and this pair converges fastest.
RELAXATION, _OVERLAP = 1.5, 3.5
_STEPS_PER_CHECK = 10


class State(NamedTuple):
    codes: Tensor  # z, sparse and feasible.
    point: Tensor  # z, overshot by the relaxation.
    dual: Tensor  # Tends to the residual I − D z.
    explained: Tensor  # D `point`
    thresholds: Tensor


def shrink(values: Tensor, budget: Tensor, thresholds: Tensor) -> tuple[Tensor, Tensor]:
    """One active-set pass towards the proximal map of the penalty; its fixed point is exact.

    That map is z_tj = (v_tj − θ_t)₊, with θ_t ≥ 0 that sum to `budget` and bring every frame with
    θ_t > 0 to one level s = Σ_j z_tj. Given the n_t entries above the previous `thresholds`, with
    sum c_t, θ_t = (c_t − s)₊ / n_t, and Newton's method finds s. Returns z and θ.
    """
    excess = ops.relu(values - thresholds)
    count = ops.maximum(ops.stop_gradient(ops.sum(ops.sign(excess), axis=0)), 1.0)
    # Where no entry is above the threshold, the largest one stands for the frame.
    top = ops.relu(ops.max(values, axis=0))
    total = ops.sum(excess, axis=0) + count * ops.minimum(thresholds, top)
    share, level = 1.0 / count, 0.0
    for _ in range(3):
        weight = ops.where(total > level, share, 0.0)
        surplus = ops.sum(weight * total, axis=1, keepdims=True) - budget
        level = ops.relu(surplus) / ops.maximum(ops.sum(weight, axis=1, keepdims=True), 1e-6)
    silent = ops.sum(top, axis=1, keepdims=True) <= budget
    thresholds = ops.where(silent, top, ops.relu(total - level) * share)
    # The margin keeps rounding errors from counting as non-zeros.
    return ops.relu(values - (thresholds + 1e-5)), thresholds


def whitener(dictionary: Dictionary, step: Tensor) -> Tensor:
    """The dual step matrix that makes a primal step of `step` safe."""
    return ops.inv(ops.eye(dictionary.depth) + _OVERLAP * step * dictionary.block_gram())


def start(dictionary: Dictionary, blocks: Tensor, dual_step: Tensor) -> State:
    codes, thresholds = ops.zeros(dictionary.code_shape), ops.zeros(dictionary.code_shape[1:])
    return State(codes, codes, dictionary.mix(dual_step, blocks), 0.0 * blocks, thresholds)


def advance(
    dictionary: Dictionary,
    blocks: Tensor,
    state: State,
    analysis: Tensor,
    budget: Tensor,
    dual_step: Tensor,
    relaxation: Tensor = RELAXATION,
    extrapolation: Tensor = 1.0,
) -> State:
    """One iteration. The solver repeats it with fixed arguments; the fast encoder learns them."""
    values = state.point + dictionary.analyze(state.dual, analysis)
    codes, thresholds = shrink(values, budget, state.thresholds)
    explained = dictionary.synthesize(codes)
    ahead = explained + extrapolation * (explained - state.explained)
    return State(
        codes,
        state.point + relaxation * (codes - state.point),
        state.dual + dictionary.mix(relaxation * dual_step, blocks - ahead - state.dual),
        state.explained + relaxation * (explained - state.explained),
        thresholds,
    )


def solve(
    dictionary: Dictionary,
    blocks: Tensor,
    sparsity: Tensor,
    iterations: int,
    tolerance: float | None = None,
) -> State:
    """Runs `iterations` steps, or fewer once every clip's relative gap is under `tolerance`."""
    step = STEP_TIMES_SPARSITY / sparsity
    analysis, dual_step = step * dictionary.analysis, whitener(dictionary, step)

    def run(state: State, count: int) -> State:
        def body(_: Tensor, now: State) -> State:
            return advance(dictionary, blocks, now, analysis, STEP_TIMES_SPARSITY, dual_step)

        return ops.fori_loop(0, count, body, state)

    state = start(dictionary, blocks, dual_step)
    if tolerance is None:
        return run(state, iterations)

    def unfinished(done: Tensor, now: State) -> Tensor:
        gap = duality_gap(dictionary, blocks, now.codes, now.dual, sparsity)
        return ops.logical_and(done < iterations, ops.max(gap) > tolerance)

    def more(done: Tensor, now: State) -> tuple[Tensor, State]:
        return done + _STEPS_PER_CHECK, run(now, _STEPS_PER_CHECK)

    return ops.while_loop(unfinished, more, (0, state))[1]


def objective(dictionary: Dictionary, blocks: Tensor, codes: Tensor, sparsity: Tensor) -> Tensor:
    """The value being minimised, `[batch]`."""
    error = ops.square(blocks - dictionary.synthesize(codes))
    strength = ops.max(ops.sum(codes, axis=0), axis=1)
    return 0.5 * dictionary.per_clip(error) + sparsity * dictionary.per_clip(strength)


def duality_gap(
    dictionary: Dictionary, blocks: Tensor, codes: Tensor, dual: Tensor, sparsity: Tensor
) -> Tensor:
    """A proven bound, `[batch]`, on the share of the objective that better codes could remove.

    Any y with Σ_t max_j (Dᵀy)₊ ≤ λ for every feature and site gives the lower bound
    ⟨y, I⟩ − ½‖y‖². `dual` is scaled down until it is such a y: first where needed, then everywhere.
    """

    def violation(y: Tensor) -> Tensor:
        pull = ops.sum(ops.relu(ops.max(dictionary.analyze(y), axis=0)), axis=1)
        return ops.maximum(ops.max(pull, axis=0) / sparsity, 1.0)

    dual = dual / dictionary.largest_over_blocks(violation(dual))
    scale = 1.0 / ops.max(ops.reshape(violation(dual), (dictionary.batch, -1)), axis=1)
    along, energy = dictionary.per_clip(dual * blocks), dictionary.per_clip(dual * dual)
    bound = scale * along - 0.5 * scale * scale * energy
    value = objective(dictionary, blocks, codes, sparsity)
    return (value - bound) / ops.maximum(value, 1e-12)
