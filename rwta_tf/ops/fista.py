"""Accelerated proximal gradient descent (Beck and Teboulle, 2009)."""

from collections.abc import Callable

from keras import ops

from rwta_tf.ops.shapes import Tensor


def fista(
    descend: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]],
    start: Tensor,
    iterations: int,
    carry: Tensor = 0.0,
) -> Tensor:
    """Accelerates `descend(point, carry) -> (point, carry)`, one proximal gradient step."""

    def body(number: Tensor, state: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        previous, ahead, carry = state
        point, carry = descend(ahead, carry)
        count = ops.cast(number, "float32")
        return point, point + count / (count + 3.0) * (point - previous), carry

    return ops.fori_loop(0, iterations, body, (start, start, carry))[0]
