"""A few steps of the convex solver, each with learned corrections."""

from typing import Any

import keras
from keras import ops

from rwta_tf.ops import convex
from rwta_tf.ops.dictionary import Dictionary
from rwta_tf.ops.shapes import Tensor


class LearnedSolver(keras.layers.Layer):
    """Unrolls `convex.advance`, after LISTA (Gregor and LeCun, 2010).

    Every weight is a correction to the solver's own value, so at zero this is the solver cut
    short. The corrections suit one dictionary and one sparsity, which `remember` records.
    """

    # Adam moves every weight about equally; these set how far that is for each kind.
    _ANALYSIS_SCALE, _DUAL_SCALE, _SCALAR_SCALE = 0.02, 0.03, 2.0

    def __init__(self, steps: int, filter_shape: tuple[int, ...], **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)
        transforms, features, size, _, channels = filter_shape
        pixels = size * size * channels
        self.steps = steps

        def zeros(name: str, *shape: int) -> keras.Variable:
            return self.add_weight(shape, "zeros", trainable=False, name=name)

        self.analysis = zeros("analysis", steps, transforms * features, pixels)
        self.dual = zeros("dual", steps + 1, pixels // 4, pixels // 4)
        self.step = zeros("step", steps + 1)
        self.budget = zeros("budget", steps, features, 1, 1)
        self.damping = zeros("damping", steps + 1)
        self.momenta = zeros("momenta", steps, 2)
        self.fitted_filters = zeros("fitted_filters", *filter_shape)
        self.fitted_sparsity = zeros("fitted_sparsity")
        self.built = True

    @property
    def corrections(self) -> list[keras.Variable]:
        return [self.analysis, self.dual, self.step, self.budget, self.damping, self.momenta]

    def remember(self, filters: Tensor, sparsity: float) -> None:
        self.fitted_filters.assign(filters)
        self.fitted_sparsity.assign(sparsity)

    def suits(self, filters: Tensor, sparsity: float) -> Tensor:
        """Whether the steps were fitted to this problem, give or take a device's rounding."""
        same_filters = ops.max(ops.abs(filters - self.fitted_filters)) < 2e-3
        return ops.logical_and(same_filters, ops.abs(self.fitted_sparsity - sparsity) < 1e-5)

    def solve(
        self, dictionary: Dictionary, blocks: Tensor, sparsity: float, unroll: bool = False
    ) -> Tensor:
        """The codes for `blocks`. `unroll` is for training: XLA has no gradient for the loop."""
        scale = self._SCALAR_SCALE
        steps = (convex.STEP_TIMES_SPARSITY / sparsity * ops.exp(scale * self.step))[:, None, None]
        damping = steps * ops.exp(scale * self.damping)[:, None, None]
        dual_steps = convex.whitener(dictionary, damping) + self._DUAL_SCALE * self.dual
        analyses = steps[:-1] * (dictionary.analysis + self._ANALYSIS_SCALE * self.analysis)
        budgets = steps[:-1, None] * sparsity * ops.exp(scale * self.budget)
        momenta = ops.array([convex.RELAXATION, 1.0]) + scale * self.momenta

        def advance(k: Tensor, state: convex.State) -> convex.State:
            # Thresholds are carried as shares of the budget, which changes from step to step.
            state = state._replace(thresholds=state.thresholds * budgets[k])
            arguments = (analyses[k], budgets[k], dual_steps[k + 1], momenta[k, 0], momenta[k, 1])
            state = convex.advance(dictionary, blocks, state, *arguments)
            return state._replace(thresholds=state.thresholds / budgets[k])

        state = convex.start(dictionary, blocks, dual_steps[0])
        state = state._replace(thresholds=state.thresholds + 0.2)
        if not unroll:
            return ops.fori_loop(0, self.steps, advance, state).codes
        for k in range(self.steps):
            state = advance(k, state)
        return state.codes
