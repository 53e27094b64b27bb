"""What a job keeps beside its model, so that reports and evaluations can do without the dataset.

Its size is bounded, but for a few bytes a row. Gathering it is cheap; all that is costly waits for
the first report. The names of its arrays are a stored format.
"""

from dataclasses import replace
from typing import IO, Any, NamedTuple

import numpy as np

from treefold.core.data.folds import sample_of
from treefold.core.data.targets import Targets
from treefold.core.predict.ensemble import Ensemble
from treefold.learning.checks.seen_rows import (
    TrainingRowHashes,
    has_natural_duplicates,
    hash_identities,
    hash_rows,
)
from treefold.learning.model.model import Model
from treefold.learning.scores.metrics import GroundTruth
from treefold.learning.search.job_data import JobData
from treefold.learning.search.result import Scored

# These keep the record small and the first report quick. Beyond each, a seeded sample is kept.
# Held-out predictions, as rows times classes, for the curves:
_MOST_PREDICTION_CELLS = 1_000_000
# Held-out rows, for permutation importance:
_MOST_MATRIX_CELLS, _MOST_MATRIX_ROWS, _FEWEST_ROWS = 1_000_000, 5_000, 200
# Training rows, for partial dependence:
_MOST_SAMPLE_CELLS, _MOST_SAMPLE_ROWS = 200_000, 2_000
# After a refit, the scored model is kept for permutation importance: only its first trees if large.
_MOST_NODES = 1_000_000
# With fewer dates than this among the held-out rows, their intervals resample rows instead.
_FEWEST_DATES = 20
_ENSEMBLE = "forest_"


class HoldoutSample(NamedTuple):
    predictions: np.ndarray
    truth: GroundTruth
    units: np.ndarray | None  # Each row's group or date, where rows are not independent.
    matrix: np.ndarray  # Of the rows at `matrix_rows`.
    matrix_rows: np.ndarray
    owners: np.ndarray  # Each matrix column's place among the features.
    # A refitted model has seen the held-out rows, so these trees are the ones to permute them for.
    ensemble: Ensemble | None


class TrainingRecord(NamedTuple):
    row_hashes: TrainingRowHashes
    holdout: HoldoutSample | None
    sample: np.ndarray | None = (
        None  # Of the served model's training rows, to average effects over.
    )


def sample_training_rows(matrix: np.ndarray) -> np.ndarray:
    most = min(_MOST_SAMPLE_ROWS, max(_FEWEST_ROWS, _MOST_SAMPLE_CELLS // matrix.shape[1]))
    return matrix[sample_of(len(matrix), most)]


def sample_holdout(job_data: JobData, scored: Scored, model: Model) -> HoldoutSample:
    """`model` is the one that was scored."""
    n_rows, n_slots = scored.predictions.shape
    kept = sample_of(n_rows, max(_FEWEST_ROWS, _MOST_PREDICTION_CELLS // n_slots))
    most = min(_MOST_MATRIX_ROWS, max(_FEWEST_ROWS, _MOST_MATRIX_CELLS // scored.matrix.shape[1]))
    matrix_rows, units = sample_of(len(kept), most), None
    if (holdout := job_data.plan.holdout) and (
        holdout.by is not None or job_data.plan.related_rows
    ):
        units = job_data.keys.number(holdout.by, scored.rows[kept], holdout.kind == "time")
        if holdout.kind != "group" and units.max() + 1 < _FEWEST_DATES:
            units = None
    ensemble = model.ensemble
    if job_data.is_refitted and len(ensemble.trees.nodes) > _MOST_NODES:
        n_trees = int(np.searchsorted(ensemble.trees.roots, _MOST_NODES)) - 1
        ensemble = ensemble.approximation(max(1, n_trees))
    return HoldoutSample(
        scored.predictions[kept],
        scored.truth.take(kept),
        units,
        scored.matrix[kept[matrix_rows]],
        matrix_rows,
        model.encoder.feature_of_column,
        replace(ensemble) if job_data.is_refitted else None,
    )


def hash_training_rows(
    job_data: JobData, parts: list[tuple[np.ndarray, np.ndarray]], seen_rows: np.ndarray
) -> TrainingRowHashes:
    """`parts` cover the labelled rows: their numbers, and their matrix as the model encodes it."""
    targets, table = job_data.truth.targets, job_data.table
    answers = (
        targets.numbers if targets.is_regression else targets.labels - targets.slot_start[:-1, None]
    )
    hashes, is_seen = np.zeros(table.n_rows, np.uint64), np.zeros(table.n_rows, np.bool_)
    for rows, matrix in parts:
        hashes[rows] = hash_rows(matrix, answers[:, rows].T)
    is_seen[seen_rows], identities = True, None
    if (name := job_data.plan.identifier) is not None and has_natural_duplicates(hashes[seen_rows]):
        identities = hash_identities(table.values(name).take(job_data.rows))
    return TrainingRowHashes(hashes[job_data.rows], is_seen[job_data.rows], identities)


def save_record(record: TrainingRecord, file: IO[bytes]) -> None:
    arrays: dict[str, Any] = record.row_hashes._asdict() | {"sample": record.sample}
    if holdout := record.holdout:
        arrays |= holdout._asdict() | holdout.truth.targets._asdict()
        arrays |= {"weights": arrays.pop("truth").weights}
        if ensemble := arrays.pop("ensemble"):
            arrays |= {_ENSEMBLE + name: each for name, each in ensemble.to_plain().items()}
    np.savez(file, allow_pickle=False, **{k: v for k, v in arrays.items() if v is not None})


def load_record(file: IO[bytes], model: Model) -> TrainingRecord:
    with np.load(file) as stored:
        arrays = {name: each if each.ndim else each.item() for name, each in stored.items()}
    row_hashes = TrainingRowHashes(arrays["hashes"], arrays["is_seen"], arrays.get("identities"))
    if "predictions" not in arrays:
        return TrainingRecord(row_hashes, None, arrays.get("sample"))
    targets = Targets(*(arrays[name] for name in Targets._fields))
    trees = {k.removeprefix(_ENSEMBLE): v for k, v in arrays.items() if k.startswith(_ENSEMBLE)}
    holdout = HoldoutSample(
        arrays["predictions"],
        GroundTruth(targets, arrays["weights"], model.positive, model.threshold),
        arrays.get("units"),
        arrays["matrix"],
        arrays["matrix_rows"],
        arrays["owners"],
        Ensemble.from_plain(trees) if trees else None,
    )
    return TrainingRecord(row_hashes, holdout, arrays.get("sample"))
