"""How large a tree or a forest is likely to be."""

from collections.abc import Callable
from typing import Any

from treefold.learning.algorithms.base import TableSize

# A leaf comes with one inner node, and holds at least one value for each target.
_BYTES_PER_LEAF, _BYTES_PER_VALUE = 56, 10

# A fully grown regression tree has a leaf for each row. Classes let it stop sooner, even if
# they are noise.
_LEAVES_PER_ROW_OF_TWO_CLASSES, _LEAVES_PER_ROW_OF_MORE = 0.3, 0.7

_DISTINCT_SHARE_OF_BOOTSTRAP = 0.632


def estimate_forest_bytes(values: Callable[[str], list[Any]], size: TableSize) -> float:
    leaves_per_row = 1.0
    if size.task == "classification":
        is_binary = size.n_slots == 2
        leaves_per_row = _LEAVES_PER_ROW_OF_TWO_CLASSES if is_binary else _LEAVES_PER_ROW_OF_MORE

    def rows(name: str) -> list[float]:
        shares = (1.0 if value is None else value for value in values(name))
        return [value * size.n_rows if isinstance(value, float) else value for value in shares]

    drawn = max(rows("max_samples"))
    if all(values("bootstrap")):
        drawn = min(drawn, size.n_rows * _DISTINCT_SHARE_OF_BOOTSTRAP)
    limits = [drawn * leaves_per_row, drawn / min(rows("min_samples_leaf"))]
    limits.append(2 * drawn / min(rows("min_samples_split")))
    if None not in values("max_depth"):
        limits.append(2 ** min(max(values("max_depth")), 64))
    if None not in values("max_leaf_nodes"):
        limits.append(max(values("max_leaf_nodes")))
    n_leaves = max(values("n_estimators")) * min(limits)
    return n_leaves * (_BYTES_PER_LEAF + size.n_targets * _BYTES_PER_VALUE)
