"""The one shape of every model: `link(base + scale x the sum of its trees' leaves)`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from treefold.core.jit.kernel import kernel
from treefold.core.predict.predictor import Predictor
from treefold.core.tree.node_table import NodeTable

Link = Literal["identity", "softmax", "exp"]


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The defaults are those of a forest. A single tree is a forest of one."""

    trees: NodeTable
    is_average: bool = True  # The scale is 1 / trees, or else 1.
    base: np.ndarray | None = None  # float64 (n_slots,)
    link: Link = "identity"
    # By column, the number that trees see for each of its many categories. NaN is a missing value.
    category_values: Mapping[int, np.ndarray] = field(default_factory=dict)

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.trees, self.category_values)

    @property
    def divisor(self) -> int:
        """1 / scale. Dividing by it keeps a unanimous vote at exactly 1."""
        return self.trees.n_trees if self.is_average else 1

    def predict(self, matrix: np.ndarray, n_threads: int = 1) -> np.ndarray:
        """Class probabilities or numbers (n_rows, n_slots).

        `matrix` holds finite numbers, the codes of known categories, and NaN for what is missing.
        """
        return self.predictor.predict(matrix, self.finish, n_threads)

    def finish(self, sums: np.ndarray) -> np.ndarray:
        """Turn sums of leaves into predictions, in place."""
        if self.is_average:
            sums /= float(self.trees.n_trees)
        if self.base is not None:
            sums += self.base
        return apply_link(self.link, sums)

    def approximation(self, n_trees: int) -> "Ensemble":
        """A cheaper stand-in. An average's first trees are one; a sum needs all of its trees."""
        is_smaller = self.is_average and n_trees < self.trees.n_trees
        return replace(self, trees=self.trees.prefix(n_trees)) if is_smaller else self

    def to_plain(self) -> dict[str, Any]:
        """These names are a stored format."""
        plain = {name: getattr(self.trees, name) for name in _STORED}
        if not self.is_average:
            plain |= {"base": self.base, "link": self.link}
        return plain | {
            f"{_CATEGORIES}{column}": each for column, each in self.category_values.items()
        }

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> "Ensemble":
        trees = NodeTable(**{name: plain[name] for name in _STORED})
        category_values = {
            int(name.removeprefix(_CATEGORIES)): values
            for name, values in plain.items()
            if name.startswith(_CATEGORIES)
        }
        base, link = plain.get("base"), plain.get("link", "identity")
        return cls(trees, base is None, base, link, category_values)


def apply_link(link: Link, sums: np.ndarray) -> np.ndarray:
    """In place. Each row's result depends on that row alone."""
    if link == "softmax":
        _softmax(sums)
    elif link == "exp":
        np.exp(sums, out=sums)
    return sums


@kernel
def _softmax(sums: np.ndarray) -> None:
    for row in sums:
        top, total = -np.inf, 0.0
        for value in row:
            top = max(top, value)
        for slot in range(len(row)):
            row[slot] = 1.0 if row[slot] == top else np.exp(row[slot] - top)
            total += row[slot]
        for slot in range(len(row)):
            row[slot] /= total


_CATEGORIES = "category_values_"
_STORED = (
    *("roots", "nodes", "weight", "impurity", "value_start", "slots", "values", "decreases"),
    *("depths", "slot_start", "is_category", "hard_voting"),
)
