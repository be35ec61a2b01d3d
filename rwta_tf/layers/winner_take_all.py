"""Spatial and lifetime sparsity (Makhzani and Frey, 2015)."""

from typing import Any

import keras
from keras import ops

from rwta_tf.layers import arguments
from rwta_tf.ops import winners
from rwta_tf.ops.gradients import Backward, custom_gradient
from rwta_tf.ops.shapes import Tensor, ceil_div, per_frame


@keras.saving.register_keras_serializable("rwta_tf")
class WinnerTakeAll(keras.layers.Layer):
    """Keeps the largest entry of each map and zeroes the rest; a tie goes to the first.

    Takes `[batch, rows, cols, channels]` or `[batch, time, rows, cols, channels]`.

    Args:
        gradient: What passes backwards. `"winners"`: the gradient at the winners, which learns
            best. `"identity"`: all of it. `"largest"`: its own largest entry in each map, which
            is eq. 8 of the RWTA paper read literally.
        lifetime: In training, keep for each channel only this share of the batch's frames: those
            with the strongest winners.
        region: Choose a winner in every `region` x `region` tile instead of every map.
    """

    def __init__(
        self,
        gradient: str = "winners",
        lifetime: float | None = None,
        region: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        arguments.one_of("gradient", gradient, ("winners", "identity", "largest"))
        arguments.require(lifetime is None or 0 < lifetime <= 1, "lifetime", "in (0, 1]", lifetime)
        if region is not None:
            arguments.counts(region=region)
        self.gradient, self.lifetime, self.region = gradient, lifetime, region
        self.built = True

    def call(self, maps: Tensor, training: bool = False) -> Tensor:
        if len(maps.shape) == 5:
            return per_frame(lambda frames: self.call(frames, training), maps)
        keep = self.winners(maps)
        if training and self.lifetime is not None:
            keep = keep * self._survivors(ops.max(maps, axis=(1, 2), keepdims=True))
        if self.gradient == "winners":
            return maps * keep

        @custom_gradient
        def select(x: Tensor, keep: Tensor) -> tuple[Tensor, Backward]:
            def backward(flow: Tensor) -> tuple[Tensor, Tensor]:
                passed = flow if self.gradient == "identity" else flow * self.winners(flow)
                return passed, ops.zeros_like(flow)

            return x * keep, backward

        return select(maps, keep)

    def winners(self, maps: Tensor) -> Tensor:
        """One at the winners of `[batch, rows, cols, channels]` maps, zero elsewhere."""
        if self.region is None:
            return winners.mask(maps)
        side, (batch, rows, cols, channels) = self.region, ops.shape(maps)
        down, across = ceil_div(rows, side), ceil_div(cols, side)
        padding = ((0, 0), (0, down * side - rows), (0, across * side - cols), (0, 0))
        padded = ops.pad(maps, padding, constant_values=float("-inf"))
        tiles = ops.swapaxes(ops.reshape(padded, (batch * down, side, across, side, -1)), 1, 2)
        keep = winners.mask(ops.reshape(tiles, (-1, side, side, channels)))
        keep = ops.swapaxes(ops.reshape(keep, (batch * down, across, side, side, -1)), 1, 2)
        return ops.reshape(keep, (batch, down * side, across * side, channels))[:, :rows, :cols]

    def _survivors(self, strongest: Tensor) -> Tensor:
        rank = ops.argsort(ops.argsort(-ops.stop_gradient(strongest), axis=0), axis=0)
        places = ops.cast(ops.shape(strongest)[0], "float32") * self.lifetime
        return ops.cast(ops.cast(rank, "float32") + 1e-4 < places, strongest.dtype)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        names = ("gradient", "lifetime", "region")
        return super().get_config() | {name: getattr(self, name) for name in names}
