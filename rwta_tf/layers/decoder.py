"""The linear decoder of the winner-take-all models."""

from typing import Any

import keras
from keras import ops

from rwta_tf.layers import arguments
from rwta_tf.ops import convolution, winners
from rwta_tf.ops.shapes import Tensor


@keras.saving.register_keras_serializable("rwta_tf")
class ConvDecoder(keras.layers.Layer):
    """A same-padded transposed convolution: every entry of a map paints its channel's filter.

    Args:
        channels: The output's channels.
        kernel_size: The filters' side, an odd number.
    """

    def __init__(self, channels: int, kernel_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        arguments.counts(channels=channels)
        arguments.odd_sizes(kernel_size=kernel_size)
        self.channels, self.kernel_size = channels, kernel_size

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        shape = (self.kernel_size, self.kernel_size, input_shape[-1], self.channels)
        self.kernel = self.add_weight(shape, "glorot_uniform", name="kernel")
        self.bias = self.add_weight((self.channels,), "zeros", name="bias")

    def filters(self) -> Tensor:
        """`[maps, size, size, channels]`, as they appear in the output."""
        return ops.transpose(self.kernel, (2, 0, 1, 3))

    def call(self, maps: Tensor) -> Tensor:
        kernel = ops.cast(ops.flip(ops.flip(self.kernel, 0), 1), maps.dtype)
        painted = convolution.directly(maps, kernel)
        return painted + ops.cast(self.bias, maps.dtype)

    def decode_winners(self, maps: Tensor) -> Tensor:
        """`self(WinnerTakeAll()(maps))` in float32, touching only the winners."""
        return winners.decode(maps, self.filters()) + self.bias

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*input_shape[:-1], self.channels)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"channels": self.channels, "kernel_size": self.kernel_size}
