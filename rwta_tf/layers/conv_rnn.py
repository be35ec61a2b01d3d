"""A convolutional recurrence (Santana, Emigh and Principe, 2016, eq. 6)."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from rwta_tf.layers import arguments
from rwta_tf.ops.convolution import convolver
from rwta_tf.ops.gradients import mean_square
from rwta_tf.ops.shapes import Tensor

Shape = tuple[int | None, ...]


@keras.saving.register_keras_serializable("rwta_tf")
class ConvRNNCell(keras.layers.Layer):
    """h_t = activation(kernel ⋆ x_t + recurrent_kernel ⋆ h_{t−1} + bias), with same padding.

    Args:
        filters: The state's channels.
        kernel_size: Both kernels' side, an odd number.
        activation: Any Keras activation.
        state_limit: If set, h_{t−1} is first scaled down wherever its root mean square over
            channels is more than this many times that of x_t. A ReLU recurrence trained on short
            clips can grow without bound on long ones; with a limit it cannot, whatever its
            weights are.
    """

    def __init__(
        self,
        filters: int,
        kernel_size: int = 3,
        activation: Any = "relu",
        state_limit: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        arguments.counts(filters=filters)
        arguments.odd_sizes(kernel_size=kernel_size)
        if state_limit is not None:
            arguments.positive(state_limit=state_limit)
        self.filters, self.kernel_size, self.state_limit = filters, kernel_size, state_limit
        self.activation = keras.activations.get(activation)
        self.state_size = self.output_size = filters

    def build(self, input_shape: Shape) -> None:
        size = (self.kernel_size, self.kernel_size)
        self.kernel = self.add_weight((*size, input_shape[-1], self.filters), name="kernel")
        self.recurrent_kernel = self.add_weight(
            (*size, self.filters, self.filters), name="recurrent_kernel"
        )
        self.bias = self.add_weight((self.filters,), "zeros", name="bias")

    def stepper(self) -> Callable[[Tensor, Tensor | None], Tensor]:
        """Returns `(x_t, h_{t−1}) -> h_t` with the kernels prepared once. `None` is zero."""
        kernel, recurrent, bias = (
            ops.cast(weight, self.compute_dtype)
            for weight in (self.kernel, self.recurrent_kernel, self.bias)
        )
        # Side by side, the two convolutions share their output transform.
        alone, joint = convolver(kernel), convolver(kernel, recurrent)

        def step(x: Tensor, state: Tensor | None) -> Tensor:
            drive = alone(x) if state is None else joint(x, self._limited(state, x))
            return self.activation(ops.add(drive, bias))

        return step

    def pass_through(self) -> None:
        """Sets the weights so that h_t = activation(x_t), for inputs of `filters` channels."""
        identity, middle = np.zeros(self.kernel.shape, "float32"), self.kernel_size // 2
        identity[middle, middle] = np.eye(self.filters)
        self.kernel.assign(identity)
        for weight in (self.recurrent_kernel, self.bias):
            weight.assign(ops.zeros(weight.shape))

    def _limited(self, state: Tensor, x: Tensor) -> Tensor:
        if self.state_limit is None:
            return state
        power, driving = (mean_square(ops.cast(maps, "float32")) for maps in (state, x))
        allowed = self.state_limit**2 * driving + 1e-6
        return state * ops.cast(ops.rsqrt(ops.maximum(power / allowed, 1.0)), state.dtype)

    def call(self, inputs: Tensor, states: Any) -> tuple[Tensor, list[Tensor]]:
        state = self.stepper()(inputs, keras.tree.flatten(states)[0])
        return state, [state]

    def compute_output_shape(self, inputs_shape: Shape, states_shape: Any = None) -> Any:
        shape = (*inputs_shape[:-1], self.filters)
        return shape, [shape]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "filters": self.filters,
            "kernel_size": self.kernel_size,
            "activation": keras.activations.serialize(self.activation),
            "state_limit": self.state_limit,
        }


@keras.saving.register_keras_serializable("rwta_tf")
class ConvRNN(keras.layers.RNN):
    """Runs a `ConvRNNCell` over `[batch, time, rows, cols, channels]`; only channels is fixed.

    It takes the cell's arguments and `keras.layers.RNN`'s `return_sequences`, `return_state`,
    `go_backwards` and `unroll`, and is called with an optional `initial_state` and
    `[batch, time]` mask. To carry a state between calls, pass it as `initial_state`.
    """

    def __init__(
        self,
        filters: int,
        kernel_size: int = 3,
        activation: Any = "relu",
        state_limit: float | None = None,
        **kwargs: Any,
    ) -> None:
        stateful = kwargs.get("stateful", False)
        arguments.require(not stateful, "stateful", "False; pass `initial_state` instead", stateful)
        cell = ConvRNNCell(
            filters, kernel_size, activation, state_limit, dtype=kwargs.get("dtype"), name="cell"
        )
        super().__init__(cell, **kwargs)
        self.supports_masking = True

    def call(
        self,
        sequences: Tensor,
        initial_state: Any = None,
        mask: Tensor = None,
        training: bool = False,
    ) -> Any:
        if initial_state is None:
            batch, _, rows, cols, _ = ops.shape(sequences)
            initial_state = ops.zeros((batch, rows, cols, self.cell.filters), self.compute_dtype)
        return super().call(sequences, initial_state=initial_state, mask=mask, training=training)

    def inner_loop(
        self, sequences: Tensor, initial_state: Any, mask: Tensor, training: bool = False
    ) -> Any:
        # The base class would prepare the kernels at every step, and cannot mask maps.
        step = self.cell.stepper()
        if mask is not None:
            flag = ops.cast(keras.tree.flatten(mask)[0], sequences.dtype)[:, :, None, None, None]
            sequences = ops.concatenate([sequences, flag + 0 * sequences[..., :1]], axis=-1)

        def advance(x: Tensor, states: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
            if mask is None:
                output = state = step(x, states[0])
            else:
                present = x[..., -1:] > 0
                output = state = ops.where(present, step(x[..., :-1], states[0]), states[0])
                if self.zero_output_for_mask:
                    output = ops.where(present, state, 0)
            return output, [state]

        loop = keras.layers.RNN(
            _Step(advance, dtype=self.dtype_policy),
            return_sequences=self.return_sequences,
            go_backwards=self.go_backwards,
            unroll=self.unroll,
        )
        return loop.inner_loop(sequences, initial_state, None)

    def compute_output_shape(self, sequences_shape: Shape, initial_state_shape: Any = None) -> Any:
        state = (sequences_shape[0], *sequences_shape[2:-1], self.cell.filters)
        output = (*sequences_shape[:-1], self.cell.filters) if self.return_sequences else state
        return (output, state) if self.return_state else output

    def get_config(self) -> dict[str, Any]:
        config, cell = super().get_config(), self.cell.get_config()
        del config["cell"]
        names = ("filters", "kernel_size", "activation", "state_limit")
        return config | {name: cell[name] for name in names}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "ConvRNN":
        return cls(**config)


class _Step(keras.layers.Layer):
    """A function as a cell without weights."""

    state_size = 1

    def __init__(self, function: Callable[..., Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.function = function
        self.built = True

    def call(self, inputs: Tensor, states: list[Tensor]) -> Any:
        return self.function(inputs, states)
