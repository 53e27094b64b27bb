"""Each feature's importance, under the user's column names: a date's parts count as one."""

from dataclasses import replace

import numpy as np

from treefold.core.data.folds import sample_of
from treefold.core.jit.threads import ordered_map
from treefold.learning.model.model import Model
from treefold.learning.report.training_record import HoldoutSample
from treefold.learning.scores.metrics import score, score_sign
from treefold.learning.scores.summary import finite
from treefold.schemas.reports import Importance

MOST_PERMUTED = 100
# The work allowed, in walks of one row down one tree. Repeats give way first, then rows, then trees.
_MOST_WALKS = 20_000_000
_MOST_REPEATS, _FEWEST_REPEATS, _FEWEST_ROWS = 5, 2, 1_000
# Reading this many of a row's cells takes about as long as one walk.
_CELLS_PER_WALK = 25


def importances(
    model: Model, held_out: HoldoutSample | None, scoring: str, n_threads: int
) -> list[Importance]:
    names = model.encoder.names
    shares = np.bincount(
        model.encoder.feature_of_column, model.ensemble.trees.importances(), len(names)
    )
    found = [
        Importance(feature=name, impurity=share)
        for name, share in zip(names, shares.tolist(), strict=True)
    ]
    if held_out is not None:
        scored = replace(model, ensemble=held_out.ensemble or model.ensemble)
        for place, drops in _permute(scored, held_out, scoring, n_threads).items():
            found[place].permutation = finite(drops.mean())
            found[place].permutation_std = finite(drops.std())
    return sorted(found, key=lambda each: -each.impurity)


def _permute(
    model: Model, held_out: HoldoutSample, scoring: str, n_threads: int
) -> dict[int, np.ndarray]:
    """By feature: how much the score worsens in each repeat. An unused feature costs no work."""
    shares = np.bincount(held_out.owners, model.ensemble.trees.importances())
    used = np.argsort(-shares, kind="stable")[
        : min(MOST_PERMUTED, np.count_nonzero(shares))
    ].tolist()
    n_trees, (n_rows, n_columns) = model.ensemble.trees.n_trees, held_out.matrix.shape
    walks = _MOST_WALKS // max(len(used), 1)
    per_row = n_trees + n_columns // _CELLS_PER_WALK
    n_repeats = min(max(walks // (n_rows * per_row), _FEWEST_REPEATS), _MOST_REPEATS)
    rows = sample_of(n_rows, max(walks // (n_repeats * per_row), _FEWEST_ROWS))
    affordable = max(1, walks // (n_repeats * len(rows)))
    model = replace(model, ensemble=model.ensemble.approximation(affordable))
    matrix, truth = held_out.matrix[rows], held_out.truth.take(held_out.matrix_rows[rows])

    def signed_score(cells: np.ndarray) -> float:
        return score_sign(scoring) * score(scoring, model.predict_values(cells)[None], truth)[0]

    intact = signed_score(matrix)

    def drops_for(feature: int) -> np.ndarray:
        columns, random = np.flatnonzero(held_out.owners == feature), np.random.default_rng(feature)
        shuffled, drops = matrix.copy(), []
        for _ in range(n_repeats):
            shuffled[:, columns] = matrix[np.ix_(random.permutation(len(matrix)), columns)]
            drops.append(intact - signed_score(shuffled))
        return np.array(drops)

    unused = dict.fromkeys(np.flatnonzero(shares == 0).tolist(), np.zeros(1))
    return unused | dict(zip(used, ordered_map(drops_for, used, n_threads), strict=True))
