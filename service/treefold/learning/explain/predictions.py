"""Explain a model's answers to some rows."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from treefold.core.data.category_means import look_up_categories
from treefold.core.predict.shap import Contributions, contributions
from treefold.core.tree.nodes import LEAF
from treefold.core.tree.trace import find_ends
from treefold.errors import TooLarge
from treefold.learning.explain import conditions
from treefold.learning.explain.tree_nodes import TreeNavigator
from treefold.learning.model.model import Model
from treefold.learning.model.outputs import answers, intervals, keyed_values
from treefold.schemas.explanations import DecisionPath, Explanations, Step

MAX_ROWS = 1_000
# Every row visits every node, and gets a number for every feature and class.
MAX_VISITS = 4_000_000_000
MAX_NUMBERS = 1_000_000

Row = Mapping[str, Any]


def row_limit(model: Model) -> int:
    n_numbers = len(model.encoder.features) * model.n_slots
    return max(
        1, min(MAX_ROWS, MAX_VISITS // len(model.ensemble.trees.nodes), MAX_NUMBERS // n_numbers)
    )


def contributions_of(model: Model, matrix: np.ndarray, n_threads: int) -> Contributions:
    players, are_shares = model.encoder.feature_of_column, model.scale == "probability"
    base, values = found = contributions(model.ensemble, players, matrix, are_shares, n_threads)
    if model.scale == "log_odds":  # Trees add to the second class alone, which the first one loses.
        base[0], values[..., 0] = -base[1], -values[..., 1]
    return found


def explain_rows(
    model_id: str, model: Model, rows: Sequence[Row], n_threads: int, interval: float | None = None
) -> Explanations:
    if len(rows) > (limit := row_limit(model)):
        raise TooLarge(
            "too_many_rows",
            f"This model explains up to {limit:,} rows at a time, not {len(rows):,}. "
            "Send them in several requests.",
        )
    trees, encoder = model.ensemble.trees, model.encoder
    matrix, warnings = encoder.encode_rows(rows)
    names, (base, values) = encoder.names, contributions_of(model, matrix, n_threads)
    predicted, paths = model.predict_values(matrix), None
    bounds = None
    if interval is not None:
        bounds = intervals(model, np.stack(model.intervals(matrix, predicted, interval), axis=1))
    if trees.n_trees == 1 and model.ensemble.is_average:
        tree, ends = (
            TreeNavigator(model.ensemble, encoder.columns),
            find_ends(
                trees.nodes, look_up_categories(matrix, model.ensemble.category_values)
            ).tolist(),
        )
        paths = [_trace(tree, *each) for each in zip(rows, np.isnan(matrix), ends, strict=True)]
    return Explanations.model_construct(
        model_id=model_id,
        predictions=answers(model, predicted),
        probabilities=None if model.is_regression else keyed_values(model, predicted),
        threshold=model.deciding_threshold,
        intervals=bounds,
        scale=model.scale,
        base_value=keyed_values(model, base[None])[0],
        contributions=[dict(zip(names, keyed_values(model, each), strict=True)) for each in values],
        paths=paths,
        warnings=warnings,
    )


def _trace(tree: TreeNavigator, row: Row, is_missing: np.ndarray, end: int) -> DecisionPath:
    met = []
    for node, child in pairwise(tree.lineage(end)):
        lacks_value = is_missing[tree.nodes[node]["column"]]
        met.append(
            (
                node,
                conditions.missing(tree.column(node), 1) if lacks_value else tree.condition(child),
            )
        )
    if tree.nodes[end]["kind"] != LEAF:
        shared = conditions.missing(tree.column(end), 1)
        shared.text += ", so every branch counts by its weight"
        met.append((end, shared))
    steps = [Step(node=node, value=_echo(row[each.feature]), **vars(each)) for node, each in met]
    return DecisionPath(steps=steps, node=end)


def _echo(value: Any) -> Any:
    """JSON can carry half of a surrogate pair in, but UTF-8 cannot carry it out."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
