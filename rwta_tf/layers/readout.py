"""A linear classifier on features."""

from typing import Any

import keras
from keras import ops

from rwta_tf.layers import arguments
from rwta_tf.ops.shapes import Tensor


@keras.saving.register_keras_serializable("rwta_tf")
class Readout(keras.layers.Layer):
    """logits = (features − center) · kernel + bias.

    A fitted scikit-learn readout is folded into these weights. Subtracting `center` first keeps
    float32 accurate when a readout has large coefficients that nearly cancel.
    """

    def __init__(self, classes: int, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        arguments.counts(classes=classes)
        self.classes = classes

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.center = self.add_weight(input_shape[-1:], "zeros", trainable=False, name="center")
        self.kernel = self.add_weight((input_shape[-1], self.classes), name="kernel")
        self.bias = self.add_weight((self.classes,), "zeros", name="bias")

    def call(self, features: Tensor) -> Tensor:
        return ops.matmul(features - self.center, self.kernel) + self.bias

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*input_shape[:-1], self.classes)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"classes": self.classes}
