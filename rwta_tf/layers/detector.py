"""A linear detector of timed behaviours, which judges each window with its neighbours."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from rwta_tf.layers import arguments
from rwta_tf.ops import convolution
from rwta_tf.ops.shapes import Tensor


@keras.saving.register_keras_serializable("rwta_tf")
class Detector(keras.layers.Layer):
    """Turns `[batch, windows, dim]` features into `[batch, windows, classes]` scores:

        score = sigmoid(open(((features − center) · projection) ⋆ kernel + bias))

    ⋆ runs along time. `open` lowers every peak that is narrower than its class's `shortest`, so
    that at any threshold no event is shorter. The first and last windows repeat past the ends.

    Args:
        components: The size of a projected window.
        reach: How many windows before and after it the kernel sees.
        shortest: For each class, the fewest windows that make an event.
        moments: For each class, whether its events are points in time.
    """

    def __init__(
        self,
        components: int,
        reach: int,
        shortest: Sequence[int],
        moments: Sequence[bool],
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        arguments.counts(components=components, shortest=min(shortest))
        self.components, self.reach = components, reach
        self.shortest, self.moments = tuple(shortest), tuple(moments)
        # How many windows on either side a score depends on.
        self.delay = reach + max(shortest) - 1

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        size, classes = input_shape[-1], len(self.shortest)
        self.center = self.add_weight((size,), "zeros", trainable=False, name="center")
        self.projection = self.add_weight((size, self.components), name="projection")
        self.kernel = self.add_weight((2 * self.reach + 1, self.components, classes), name="kernel")
        self.bias = self.add_weight((classes,), "zeros", name="bias")

    def call(self, features: Tensor) -> Tensor:
        count = ops.shape(features)[1]
        padded = ops.clip(ops.arange(count + 2 * self.delay) - self.delay, 0, count - 1)
        return self.judge(ops.take(self.project(features), padded, axis=1))

    def project(self, features: Tensor) -> Tensor:
        return ops.matmul(features - self.center, self.projection)

    def judge(self, projected: Tensor) -> Tensor:
        """The scores of all but the first and last `delay` of the projected windows."""
        column = convolution.directly(projected[:, :, None], self.kernel[:, None], "valid")
        logits = column[:, :, 0] + self.bias
        count, opened = ops.shape(projected)[1] - 2 * self.delay, []
        for number, width in enumerate(self.shortest):
            eroded = -_largest_of(width, -logits[..., number : number + 1])
            spare = max(self.shortest) - width
            opened.append(_largest_of(width, eroded)[:, spare : spare + count])
        return ops.sigmoid(ops.concatenate(opened, axis=-1))

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*input_shape[:-1], len(self.shortest))

    def get_config(self) -> dict[str, Any]:
        names = ("components", "reach", "shortest", "moments")
        return super().get_config() | {name: getattr(self, name) for name in names}


def _largest_of(width: int, values: Tensor) -> Tensor:
    return ops.max_pool(values, width, strides=1, data_format="channels_last")
