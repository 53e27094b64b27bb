"""What a job keeps beside its model, so that reports and evaluations can do without the dataset.

It is a flat set of arrays of bounded size, but for a few bytes a row. Gathering it is cheap; all
that is costly waits for the first report.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from treefold.core.folds import sample_of
from treefold.core.forest import Forest
from treefold.core.targets import Targets
from treefold.learning.metrics import Truth
from treefold.learning.model import Model
from treefold.learning.results import Scored
from treefold.learning.seen_rows import KnownRows, has_natural_twins, hash_identities, hash_rows
from treefold.learning.splits import marks_of
from treefold.learning.workbench import Workbench
from treefold.tables.encoding import Encoding

Evidence = dict[str, Any]

_MOST_PREDICTION_CELLS = 1_000_000
_MOST_MATRIX_CELLS, _MOST_MATRIX_ROWS, _FEWEST_ROWS = 1_000_000, 5_000, 200
_MOST_NODES = 1_000_000
# With fewer dates than this among the held-out rows, their intervals resample rows instead.
_FEWEST_DATES = 20


class HeldOut(NamedTuple):
    predictions: np.ndarray
    truth: Truth
    units: np.ndarray | None  # Each row's group or date, where rows are not independent.
    matrix: np.ndarray  # Of the rows at `matrix_rows`.
    matrix_rows: np.ndarray
    owners: np.ndarray  # Each matrix column's place among the features.
    forest: Forest | None  # The first trees that were scored, where the model is a refit.


def owners_of(encoding: Encoding) -> np.ndarray:
    places = {feature: place for place, feature in enumerate(encoding.features)}
    return np.array([places[column.feature] for column in encoding.columns])


def first_trees(forest: Forest, n_trees: int) -> Forest:
    if n_trees >= len(forest.roots):
        return forest
    n_nodes = int(forest.roots[n_trees])
    lengths = {
        **dict.fromkeys(("roots", "decreases", "depths"), n_trees),
        **dict.fromkeys(("nodes", "weight", "impurity"), n_nodes),
        **dict.fromkeys(("slots", "values"), int(forest.value_start[n_nodes])),
        "value_start": n_nodes + 1,
    }
    return replace(
        forest, **{name: getattr(forest, name)[:n].copy() for name, n in lengths.items()}
    )


def keep_held_out(bench: Workbench, scored: Scored, encoding: Encoding) -> Evidence:
    n_rows, n_slots = scored.predictions.shape
    kept = sample_of(n_rows, max(_FEWEST_ROWS, _MOST_PREDICTION_CELLS // n_slots))
    most = min(_MOST_MATRIX_ROWS, max(_FEWEST_ROWS, _MOST_MATRIX_CELLS // scored.matrix.shape[1]))
    matrix_rows, truth = sample_of(len(kept), most), scored.truth.take(kept)
    evidence = {
        "predictions": scored.predictions[kept],
        **truth.targets._asdict(),
        "weights": truth.weights,
        "matrix": scored.matrix[kept[matrix_rows]],
        "matrix_rows": matrix_rows,
        "owners": owners_of(encoding),
    }
    if (holdout := bench.plan.holdout) and holdout.by is not None:
        units = marks_of(bench.table, holdout.by, scored.rows[kept], holdout.kind == "time")
        if holdout.kind == "group" or units.max() + 1 >= _FEWEST_DATES:
            evidence["units"] = units
    return evidence


def keep_trees(forest: Forest) -> Evidence:
    """A refitted model has seen the held-out rows, so it cannot be the one to permute them for."""
    n_trees = len(forest.roots)
    if len(forest.nodes) > _MOST_NODES:
        n_trees = max(1, int(np.searchsorted(forest.roots, _MOST_NODES)) - 1)
    arrays = first_trees(forest, n_trees).to_arrays()
    return {f"forest_{name}": array for name, array in arrays.items()}


def keep_rows(
    bench: Workbench, parts: list[tuple[np.ndarray, np.ndarray]], seen_rows: np.ndarray
) -> Evidence:
    """`parts` cover the labelled rows: their numbers, and their matrix as the model encodes it."""
    targets = bench.truth.targets
    answers = (
        targets.numbers if targets.is_regression else targets.labels - targets.slot_start[:-1, None]
    )
    hashes, is_seen = (
        np.zeros(bench.table.n_rows, np.uint64),
        np.zeros(bench.table.n_rows, np.bool_),
    )
    for rows, matrix in parts:
        hashes[rows] = hash_rows(matrix, answers[:, rows].T)
    is_seen[seen_rows] = True
    evidence = {"hashes": hashes[bench.rows], "is_seen": is_seen[bench.rows]}
    if (name := bench.plan.identifier) is not None and has_natural_twins(hashes[seen_rows]):
        evidence["identities"] = hash_identities(bench.table.values(name).take(bench.rows))
    return evidence


def held_out_part(n_rows: Mapping[str, int], params: Mapping[str, Any]) -> str | None:
    """Validation rows count as held out unless they pruned the tree."""
    if n_rows["test"]:
        return "holdout"
    return "validation" if n_rows["validation"] and not prunes_on_validation(params) else None


def prunes_on_validation(params: Mapping[str, Any]) -> bool:
    return params.get("pruning") == "reduced_error"


def seen_rows_of(bench: Workbench, params: Mapping[str, Any]) -> np.ndarray:
    if bench.plan.refit_on_all:
        return bench.rows
    train, validation, _ = bench.split
    return np.concatenate([train, validation]) if prunes_on_validation(params) else train


def recover_evidence(bench: Workbench, model: Model, params: Mapping[str, Any]) -> Evidence:
    """For a model that was stored without any, from its dataset."""
    matrix = model.encoding.encode_table(bench.table, bench.rows).matrix
    evidence = keep_rows(bench, [(bench.rows, matrix)], seen_rows_of(bench, params))
    if len(rows := bench.split.test) and not bench.plan.refit_on_all:
        matrix = matrix[np.searchsorted(bench.rows, rows)]
        predictions = model.forest.predict(matrix, bench.n_threads)
        scored = Scored(rows, matrix, bench.truth.take(rows), predictions)
        evidence |= keep_held_out(bench, scored, model.encoding)
    return evidence


def known_rows_in(evidence: Evidence) -> KnownRows | None:
    if "hashes" not in evidence:
        return None
    return KnownRows(evidence["hashes"], evidence["is_seen"], evidence.get("identities"))


def held_out_in(evidence: Evidence, model: Model) -> HeldOut | None:
    if "predictions" not in evidence:
        return None
    targets = Targets(*(evidence[name] for name in Targets._fields))
    trees = {
        name.removeprefix("forest_"): array if array.ndim else array.item()
        for name, array in evidence.items()
        if name.startswith("forest_")
    }
    return HeldOut(
        evidence["predictions"],
        Truth(targets, evidence["weights"], model.positive, model.threshold),
        evidence.get("units"),
        evidence["matrix"],
        evidence["matrix_rows"],
        evidence["owners"],
        Forest(**trees) if trees else None,
    )
