"""Tables and parameters of unusual shape, on one core, against scikit-learn's nearest match."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier

from benchmarks.measuring import Line, median_seconds
from treefold import ForestClassifier, ForestRegressor, TreeClassifier


class Shape(NamedTuple):
    work: str
    ours: Any
    peer: Any
    matrix: np.ndarray
    answers: np.ndarray
    weights: np.ndarray | None = None
    are_categories: bool = False

    def fit_ours(self) -> None:
        features: Any = self.matrix
        if self.are_categories:
            features = pd.DataFrame(self.matrix).astype("category")
        self.ours.set_params(n_jobs=1).fit(features, self.answers, self.weights)

    def fit_peer(self) -> None:
        self.peer.fit(self.matrix, self.answers, self.weights)


def run(data: Path) -> Iterator[Line]:
    for n_rows in (2_000, 20_000):
        for shape in shapes(n_rows):
            works = {"ours": shape.fit_ours, "theirs": shape.fit_peer}
            ours, theirs = median_seconds(works, repeats=3, budget=0.4).values()
            size = "{:,} x {:,}".format(*shape.matrix.shape)
            yield Line(f"{shape.work}, {size}", ours, type(shape.peer).__name__, theirs)


def _trees(**given: Any) -> tuple[Any, Any]:
    return TreeClassifier(**given), DecisionTreeClassifier(**given)


def _forests(n_trees: int, **given: Any) -> tuple[Any, Any]:
    return ForestClassifier(n_trees, **given), RandomForestClassifier(n_trees, **given)


def shapes(n_rows: int) -> Iterator[Shape]:
    random = np.random.default_rng(0)

    def signal(matrix: np.ndarray) -> np.ndarray:
        score = matrix[:, 0] * matrix[:, 1] + matrix[:, 2:10].sum(axis=1) / 2
        return (score - score.mean()) / score.std() + random.normal(0, 0.5, len(matrix))

    def with_missing(matrix: np.ndarray, share: float) -> np.ndarray:
        return np.where(random.random(matrix.shape) < share, np.nan, matrix)

    numbers = random.normal(size=(n_rows, 20))
    score = signal(numbers)
    two, many = score > 0, score.argsort().argsort() * 500 // n_rows
    by_entropy = DecisionTreeClassifier(criterion="entropy")
    c45, reduced = TreeClassifier(algorithm="c45"), TreeClassifier(pruning="reduced_error")
    few, thousands = (random.integers(levels, size=(n_rows, 20)) for levels in (8, n_rows // 4))
    id3 = TreeClassifier(algorithm="id3")
    yield Shape("id3, 8 categories", id3, by_entropy, few, signal(few) > 0, are_categories=True)
    yield Shape("c45", c45, by_entropy, numbers, two)
    yield Shape("c45, 30% missing", c45, by_entropy, with_missing(numbers, 0.3), two)
    yield Shape("Reduced-error pruning", reduced, DecisionTreeClassifier(), numbers, two)
    yield Shape("The same, 500 classes", reduced, DecisionTreeClassifier(), numbers[:, :4], many)
    yield Shape("ccp_alpha", *_trees(ccp_alpha=1e-3), numbers, two)
    yield Shape("32 leaves, 10 trees", *_forests(10, max_leaf_nodes=32), numbers, two)
    yield Shape("Depth 2, 30 trees", *_forests(30, max_depth=2), numbers, two)
    yield Shape("500 classes, 2 trees", *_forests(2), numbers, many)
    yield Shape("4 rows a category", *_forests(10), thousands, two, are_categories=True)
    twenty = numbers + random.normal(size=numbers.shape)
    yield Shape("20 targets", ForestRegressor(1), RandomForestRegressor(1), numbers, twenty)
    weights = random.random(n_rows)
    yield Shape("Entropy, weights", *_trees(criterion="entropy"), numbers, two, weights)

    dense = random.normal(size=(200, n_rows))
    yield Shape("Wide, 30 trees", *_forests(30), dense, signal(dense) > 0)
    sparse = random.random((2_000, n_rows // 5))
    sparse[sparse < 0.95] = 0
    answers = signal(sparse) > 0
    yield Shape("Wide, 95% zeros, 20 trees", *_forests(20), sparse, answers)
    sparse[:, :3] = with_missing(sparse[:, :3], 0.3)
    yield Shape(
        "The same with missing values, out of bag", *_forests(30, oob_score=True), sparse, answers
    )
    n_trees = n_rows // 40
    yield Shape(f"{n_trees} trees", *_forests(n_trees), numbers[:50], two[:50])
