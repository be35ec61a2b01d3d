"""Checks of constructor arguments, worded alike."""

from collections.abc import Collection, Sequence
from typing import Any

from rwta_tf.errors import UserError


def require(holds: bool, name: str, rule: str, value: Any) -> None:
    if not holds:
        raise UserError(f"`{name}` must be {rule}. Received: {name}={value!r}")


def one_of(name: str, value: Any, choices: Collection[Any]) -> None:
    require(value in choices, name, "one of " + ", ".join(map(str, choices)), value)


def counts(**values: Any) -> None:
    for name, value in values.items():
        require(isinstance(value, int) and value > 0, name, "a positive integer", value)


def odd_sizes(**values: Any) -> None:
    counts(**values)
    for name, value in values.items():
        require(value % 2 == 1, name, "odd", value)


def positive(**values: Any) -> None:
    for name, value in values.items():
        require(isinstance(value, int | float) and value > 0, name, "a positive number", value)


def pairs(**values: Any) -> None:
    for name, value in values.items():
        holds = isinstance(value, Sequence) and len(value) == 2
        holds = holds and all(isinstance(x, int | float) and x >= 0 for x in value)
        require(holds, name, "a pair of numbers such as [4, 4]", value)
