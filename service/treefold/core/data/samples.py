"""Which rows a tree learns from, and how much each counts."""

from typing import NamedTuple

import numpy as np

from treefold.core.jit.kernel import kernel, unsigned
from treefold.core.jit.random import below, derive, uniform


class Population(NamedTuple):
    rows: np.ndarray  # uint32
    weights: np.ndarray  # float64, all above zero
    odds: np.ndarray  # float64; running total of the weights, or empty where all are equal
    n_draws: int
    bootstrap: bool


def population(
    rows: np.ndarray, weights: np.ndarray, n_draws: int | None = None, bootstrap: bool = False
) -> Population:
    """With `bootstrap`, weights set the odds of a draw; otherwise rows keep their weights."""
    rows, weights = rows[weights > 0].astype(np.uint32), weights[weights > 0].astype(np.float64)
    if not len(rows):
        raise ValueError("Every training row has a weight of zero.")
    odds = np.cumsum(weights) if bootstrap and np.ptp(weights) > 0 else np.empty(0)
    n_draws = n_draws or len(rows)
    return Population(
        rows, weights, odds, n_draws if bootstrap else min(n_draws, len(rows)), bootstrap
    )


def rows_left_out(source: Population, tree_seed: int) -> np.ndarray:
    draws, rows = np.empty(len(source.rows), np.uint32), np.empty(len(source.rows) + 1, np.uint32)
    draw_sample(source, tree_seed, draws, rows, np.empty(len(rows)))
    return source.rows[draws == 0]


@kernel
def draw_sample(
    source: Population, tree_seed: int, draws: np.ndarray, rows: np.ndarray, weights: np.ndarray
) -> int:
    """Fill `rows` and `weights`, and give their number. `draws` gets each member's count."""
    size, seed = len(source.rows), derive(tree_seed, -2)
    draws[:] = not source.bootstrap and source.n_draws == size
    if len(source.odds):
        for draw in range(source.n_draws):
            point = uniform(seed, draw) * source.odds[-1]
            low, span = 0, size
            while span > 1:
                half = span >> 1
                low += half * (source.odds[unsigned(low + half - 1)] <= point)
                span -= half
            draws[unsigned(low)] += 1
    elif source.bootstrap:
        for draw in range(source.n_draws):
            draws[unsigned(below(size, seed, draw))] += 1
    elif source.n_draws < size:
        for last in range(size - source.n_draws, size):  # Floyd's sampling without replacement.
            member = below(last + 1, seed, last)
            draws[last if draws[member] else member] = 1
    n_drawn = 0
    for member in range(size):
        rows[unsigned(n_drawn)] = source.rows[member]
        weights[unsigned(n_drawn)] = draws[member] if source.bootstrap else source.weights[member]
        n_drawn += draws[member] > 0
    return n_drawn
