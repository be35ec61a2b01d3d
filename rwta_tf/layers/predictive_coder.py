"""One layer of a convolutional Deep Predictive Coding Network (Chalasani and Principe, 2015)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from rwta_tf.ops import convolution
from rwta_tf.ops.fista import fista
from rwta_tf.ops.shapes import Tensor

_SMOOTHING = 0.1  # The transition's L1 norm is quadratic below this, so that it has a gradient.


class Belief(NamedTuple):
    states: Tensor
    causes: Tensor


class _Filters:
    """A convolution with unit-norm filters, its adjoint, and a bound on its squared norm."""

    def __init__(self, kernel: Tensor) -> None:
        norm = ops.sqrt(ops.sum(ops.square(kernel), axis=(0, 1, 3), keepdims=True) + 1e-12)
        self.kernel = kernel / norm
        self._adjoint = ops.transpose(ops.flip(ops.flip(self.kernel, 0), 1), (0, 1, 3, 2))
        noise = np.random.default_rng(0).random((1, 12, 12, kernel.shape[2]), "float32") - 0.25

        def iterate(_: Tensor, x: Tensor) -> Tensor:
            return ops.stop_gradient(self.back(self(x / ops.sqrt(ops.sum(x * x)))))

        x = ops.stop_gradient(ops.fori_loop(0, 10, iterate, ops.convert_to_tensor(noise)))
        self.lipschitz = 1.5 * ops.sqrt(ops.sum(x * x))

    def __call__(self, x: Tensor) -> Tensor:
        return convolution.directly(x, self.kernel)

    def back(self, y: Tensor) -> Tensor:
        return convolution.directly(y, self._adjoint)


class PredictiveCoder(keras.layers.Layer):
    """Explains a frame x by sparse states s, and where those are active by causes u:

        E = ½‖x − C s‖² + λ‖s − A s_{t−1}‖₁ + Σ γ₀ (1 + exp(−B u)) / 2 · |s| + β‖u‖₁

    (eqs. 3 and 4 of the RWTA paper). Causes live on a grid of half the states' resolution.
    """

    def __init__(
        self,
        sizes: tuple[int, int, int],
        kernel_size: int,
        weights: tuple[float, float, float],
        iterations: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(dtype="float32", **kwargs)
        channels, states, causes = self.sizes = sizes
        self.slowness, self.state_sparsity, self.cause_sparsity = weights
        self.iterations = iterations
        self.C = self.add_weight((kernel_size, kernel_size, states, channels), name="C")
        self.A = self.add_weight((states, states), "identity", name="A")
        self.B = self.add_weight((3, 3, causes, states), name="B")
        self.built = True

    def filters(self) -> Tensor:
        return ops.transpose(_Filters(self.C).kernel, (2, 0, 1, 3))

    def prepared(self, frozen: bool) -> "Problem":
        hold: Callable[[Tensor], Tensor] = ops.stop_gradient if frozen else ops.convert_to_tensor
        return Problem(self, _Filters(hold(self.C)), hold(self.A), _Filters(ops.abs(hold(self.B))))


class Problem(NamedTuple):
    """A layer's energy, with its filters normalised once."""

    layer: PredictiveCoder
    draw: _Filters
    transition: Tensor
    gate: _Filters

    def expectation(self, before: Belief) -> Tensor:
        """The next input as this layer foresees it: the top-down input of the layer below."""
        return self.draw(ops.matmul(before.states, self.transition))

    def infer(self, x: Tensor, before: Belief | None, top_down: Tensor) -> Belief:
        """The states by FISTA under the previous causes, then the causes by FISTA."""
        layer, (batch, rows, cols, _) = self.layer, ops.shape(x)
        if before is None:
            foreseen, slowness = ops.zeros((batch, rows, cols, layer.sizes[1])), 0.0
            causes = ops.zeros((batch, (rows + 1) // 2, (cols + 1) // 2, layer.sizes[2]))
        else:
            foreseen, slowness = ops.matmul(before.states, self.transition), layer.slowness
            causes = before.causes
        step = 1.0 / (self.draw.lipschitz + slowness / _SMOOTHING)
        threshold = step * self._state_costs(causes, rows, cols)

        def move_states(s: Tensor, _: Tensor) -> tuple[Tensor, Tensor]:
            pull = slowness * ops.clip((s - foreseen) / _SMOOTHING, -1.0, 1.0)
            s = s + step * (self.draw.back(x - self.draw(s)) - pull)
            return ops.reshape(s - ops.clip(s, -threshold, threshold), ops.shape(foreseen)), _

        states = fista(move_states, foreseen, layer.iterations)
        pooled = ops.average_pool(ops.abs(states), 2, 2, "same", data_format="channels_last")
        mass = 2.0 * layer.state_sparsity * pooled  # Four states to a cause, each at half of γ₀.
        prior = 0.0 if top_down is None else 1.0
        rate = 1.0 / (self.gate.lipschitz * ops.max(mass, (1, 2, 3), keepdims=True) + prior + 1e-3)

        def move_causes(u: Tensor, _: Tensor) -> tuple[Tensor, Tensor]:
            gain = self.gate.back(mass * ops.exp(-ops.relu(self.gate(u)))) - layer.cause_sparsity
            gain = gain if top_down is None else gain + top_down - u
            return ops.reshape(ops.relu(u + rate * gain), ops.shape(causes)), _

        return Belief(states, fista(move_causes, causes, layer.iterations))

    def _state_costs(self, causes: Tensor, rows: Tensor, cols: Tensor) -> Tensor:
        costs = 0.5 * self.layer.state_sparsity * (1.0 + ops.exp(-self.gate(causes)))
        costs = ops.take(costs, ops.arange(rows) // 2, axis=1)
        return ops.take(costs, ops.arange(cols) // 2, axis=2)

    def energy(self, x: Tensor, now: Belief, before: Belief | None) -> Tensor:
        """E per pixel, `[batch]`."""
        layer, (_, rows, cols, _) = self.layer, ops.shape(x)
        terms = [
            0.5 * ops.square(x - self.draw(now.states)),
            self._state_costs(now.causes, rows, cols) * ops.abs(now.states),
            layer.cause_sparsity * now.causes,
        ]
        if before is not None:
            surprise = now.states - ops.matmul(before.states, self.transition)
            terms.append(layer.slowness * ops.abs(surprise))
        return sum(ops.sum(term, axis=(1, 2, 3)) for term in terms) / ops.cast(
            rows * cols, "float32"
        )

    def overlap(self) -> Tensor:
        """The mean cosine between the causes' filters. Under E alone they all become one."""
        return ops.sum(ops.square(ops.mean(self.gate.kernel, axis=2)))
