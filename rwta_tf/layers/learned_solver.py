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
    _ANALYSIS_SCALE, _DUAL_SCALE, _SCALAR_SCALE = 0.1, 0.05, 2.0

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

    def solve(self, dictionary: Dictionary, blocks: Tensor, sparsity: float) -> Tensor:
        """The codes for `blocks`."""
        steps = convex.STEP_TIMES_SPARSITY / sparsity * ops.exp(self._SCALAR_SCALE * self.step)

        def dual_step(k: int) -> Tensor:
            damping = steps[k] * ops.exp(self._SCALAR_SCALE * self.damping[k])
            return convex.whitener(dictionary, damping) + self._DUAL_SCALE * self.dual[k]

        state = convex.start(dictionary, blocks, dual_step(0))
        budgets = [
            steps[k] * sparsity * ops.exp(self._SCALAR_SCALE * self.budget[k])
            for k in range(self.steps)
        ]
        for k, budget in enumerate(budgets):
            # The thresholds' single pass starts best from the last ones, rescaled.
            guess = state.thresholds * (budget / budgets[k - 1]) if k else state.thresholds
            state = convex.advance(
                dictionary,
                blocks,
                state._replace(thresholds=guess if k else guess + 0.2 * budget),
                analysis=steps[k] * (dictionary.analysis + self._ANALYSIS_SCALE * self.analysis[k]),
                budget=budget,
                dual_step=dual_step(k + 1),
                relaxation=convex.RELAXATION + self._SCALAR_SCALE * self.momenta[k, 0],
                extrapolation=1.0 + self._SCALAR_SCALE * self.momenta[k, 1],
            )
        return state.codes
