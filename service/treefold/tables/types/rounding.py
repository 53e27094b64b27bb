"""Round numbers that are shown together, so that different ones never read alike."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Value = TypeVar("Value")

# Past these, two floats differ only by the order in which they were summed.
MOST_DIGITS = 14


def write_apart(
    values: Sequence[Value],
    write: Callable[[Value, int], str],
    fewest: int,
    most: int = MOST_DIGITS,
) -> list[str]:
    """`write` takes a value and its digits. All get the fewest that tell as many apart as `most`."""
    n_different = len({write(value, most) for value in values})
    for digits in range(fewest, most + 1):
        texts = [write(value, digits) for value in values]
        if len(set(texts)) >= n_different:
            break
    return texts
