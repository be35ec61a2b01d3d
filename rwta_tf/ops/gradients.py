"""Hand-written gradients, for where automatic differentiation makes needless passes over maps."""

from collections.abc import Callable
from typing import Any, TypeAlias

from keras import ops

from rwta_tf.ops.shapes import Tensor

Backward: TypeAlias = Callable[[Tensor], Any]


def custom_gradient(function: Callable[..., tuple[Tensor, Backward]]) -> Callable[..., Tensor]:
    """`ops.custom_gradient`, with a backward function that takes one argument on every backend."""

    @ops.custom_gradient
    def apply(*inputs: Tensor) -> tuple[Tensor, Any]:
        result, backward = function(*inputs)
        return result, lambda *args, upstream=None: backward(
            args[0] if upstream is None else upstream
        )

    return apply


@custom_gradient
def mean_square(x: Tensor) -> tuple[Tensor, Backward]:
    """The mean of x² over the last axis, which is kept."""
    return ops.mean(ops.square(x), axis=-1, keepdims=True), lambda flow: 2 / x.shape[-1] * flow * x
