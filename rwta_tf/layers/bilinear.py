"""The bilinear dictionary of Gklezakos and Rao (2019)."""

from typing import Any

import keras
from keras import ops

from rwta_tf.errors import UserError
from rwta_tf.layers import arguments
from rwta_tf.ops.dictionary import Dictionary
from rwta_tf.ops.shapes import Tensor


@keras.saving.register_keras_serializable("rwta_tf")
class BilinearConvTranspose(keras.layers.Layer):
    """Draws frames from codes: I_t = Σ_ij (r_i x_ijt) *ᵀ B_ij, with B_ij = G_j U_i / ‖G_j U_i‖.

    Call it on `[r, x]`: r is `[batch, rows, cols, features]` and x is
    `[batch, time, rows, cols, features, transforms]`. The stride is half the kernel. The result
    keeps the pixels that four filter positions cover:
    `[batch, time, (rows − 1)·stride, (cols − 1)·stride, channels]`.

    Args:
        features: How many features U_i.
        transforms: How many transformations G_j. They start at the identity plus noise, so each
            group starts as one feature and stays related as it spreads.
        kernel_size: The filters' side, an even number.
        channels: The frames' channels.
    """

    def __init__(
        self,
        features: int = 36,
        transforms: int = 8,
        kernel_size: int = 12,
        channels: int = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        arguments.counts(
            features=features, transforms=transforms, kernel_size=kernel_size, channels=channels
        )
        arguments.require(kernel_size % 2 == 0, "kernel_size", "even", kernel_size)
        self.features, self.transforms = features, transforms
        self.kernel_size, self.channels = kernel_size, channels
        size = kernel_size**2 * channels
        normal = keras.initializers.RandomNormal
        self.U = self.add_weight((features, size), normal(stddev=size**-0.5), name="U")
        self.G = self.add_weight(
            (transforms, size, size),
            lambda shape, dtype: ops.eye(size) + normal(stddev=0.5 * size**-0.5)(shape, dtype),
            name="G",
        )
        self.built = True

    def filters(self) -> Tensor:
        """B, as `[transforms, features, size, size, channels]`."""
        product = ops.matmul(self.U, ops.transpose(self.G, (0, 2, 1)))
        unit = product * ops.rsqrt(ops.sum(product * product, axis=-1, keepdims=True) + 1e-12)
        size = self.kernel_size
        return ops.reshape(unit, (self.transforms, self.features, size, size, self.channels))

    def call(self, inputs: list[Tensor]) -> Tensor:
        r, x = inputs
        if tuple(x.shape[-2:]) != (self.features, self.transforms):
            raise UserError(
                f"x must end in [features, transforms] = [{self.features}, {self.transforms}]; "
                f"got {tuple(x.shape)}."
            )
        dictionary = Dictionary(self.filters(), self.compute_output_shape([None, ops.shape(x)]))
        codes = dictionary.from_maps(r[:, None, ..., None] * x)
        return dictionary.to_clips(dictionary.synthesize(codes))

    def compute_output_shape(self, input_shape: list[Any]) -> tuple[Any, ...]:
        batch, time, *grid = input_shape[1][:4]
        size = (None if n is None else (n - 1) * (self.kernel_size // 2) for n in grid)
        return (batch, time, *size, self.channels)

    def get_config(self) -> dict[str, Any]:
        names = ("features", "transforms", "kernel_size", "channels")
        return super().get_config() | {name: getattr(self, name) for name in names}
