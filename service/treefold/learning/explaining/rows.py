"""Explain a model's answers to some rows."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from treefold.core.nodes import LEAF
from treefold.core.shapley import contributions
from treefold.core.tracing import find_ends
from treefold.errors import TooLarge
from treefold.learning.explaining import wording
from treefold.learning.explaining.member import Member
from treefold.learning.keying import amounts, answers
from treefold.learning.model import Model
from treefold.schemas.explanations import DecisionPath, Explanations, Step

MAX_ROWS = 1_000
# Every row visits every node, and gets a number for every feature and class.
MAX_VISITS = 4_000_000_000
MAX_NUMBERS = 1_000_000

Row = Mapping[str, Any]


def row_limit(model: Model) -> int:
    n_numbers = len(model.encoding.features) * int(model.forest.slot_start[-1])
    return max(1, min(MAX_ROWS, MAX_VISITS // len(model.forest.nodes), MAX_NUMBERS // n_numbers))


def explain_rows(model_id: str, model: Model, rows: Sequence[Row], n_threads: int) -> Explanations:
    if len(rows) > (limit := row_limit(model)):
        raise TooLarge(
            "too_many_rows",
            f"This model explains up to {limit:,} rows at a time, not {len(rows):,}. "
            "Send them in several requests.",
        )
    forest, encoding = model.forest, model.encoding
    matrix, warnings = encoding.encode_rows(rows)
    names = {feature.name: player for player, feature in enumerate(encoding.features)}
    players = np.array([names[column.feature.name] for column in encoding.columns])
    base, values = contributions(forest, players, matrix, not model.is_regression, n_threads)
    predicted, paths = forest.predict(matrix), None
    if len(forest.roots) == 1:
        tree, ends = Member(forest, encoding.columns), find_ends(forest.nodes, matrix).tolist()
        paths = [_trace(tree, *each) for each in zip(rows, np.isnan(matrix), ends, strict=True)]
    return Explanations.model_construct(
        model_id=model_id,
        predictions=answers(model, predicted),
        probabilities=None if model.is_regression else amounts(model, predicted),
        base_value=amounts(model, base[None])[0],
        contributions=[dict(zip(names, amounts(model, each), strict=True)) for each in values],
        paths=paths,
        warnings=warnings,
    )


def _trace(tree: Member, row: Row, is_missing: np.ndarray, end: int) -> DecisionPath:
    met = []
    for node, child in pairwise(tree.lineage(end)):
        has_gap = is_missing[tree.nodes[node]["column"]]
        met.append(
            (node, wording.missing(tree.column(node), 1) if has_gap else tree.condition(child))
        )
    if tree.nodes[end]["kind"] != LEAF:
        shared = wording.missing(tree.column(end), 1)
        shared.text += ", so every branch counts by its weight"
        met.append((end, shared))
    steps = [Step(node=node, value=_echo(row[each.feature]), **vars(each)) for node, each in met]
    return DecisionPath(steps=steps, node=end)


def _echo(value: Any) -> Any:
    """JSON can carry half of a surrogate pair in, but UTF-8 cannot carry it out."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
