"""A model's drift bins: chosen when it first predicts, and then kept, since stored counts use them."""

from collections.abc import Hashable
from functools import lru_cache
from typing import cast

import orjson

from treefold.errors import DamagedFile
from treefold.learning.checks.drift import BinnedColumn, DriftMeter, StoredBins, choose_bins
from treefold.operations.models.artifacts import (
    model_key,
    read_drift_reference,
    read_model,
    read_record,
)
from treefold.store.files.artifacts import Artifacts

_BINS_FILE = "bins.json"


def meter_of(artifacts: Artifacts, model_id: str) -> DriftMeter:
    return _cached_meter(cast(Hashable, artifacts), model_id)


@lru_cache(maxsize=256)
def _cached_meter(artifacts: Artifacts, model_id: str) -> DriftMeter:
    return DriftMeter(read_bins(artifacts, model_id))


def read_bins(artifacts: Artifacts, model_id: str) -> StoredBins:
    try:
        with artifacts.open(model_key(model_id, _BINS_FILE)) as file:
            stored = orjson.loads(file.read())
        return {part: [BinnedColumn(*each) for each in stored[part]] for part in stored}
    except DamagedFile:  # Also one that has not been made yet.
        # Processes that get here together write the same bytes.
        bins = _choose_bins(artifacts, model_id)
        write_bins(artifacts, model_id, bins)
        return bins


def write_bins(artifacts: Artifacts, model_id: str, bins: StoredBins) -> None:
    with artifacts.write(model_key(model_id, _BINS_FILE)) as file:
        file.write(orjson.dumps(bins, default=list))


def _choose_bins(artifacts: Artifacts, model_id: str) -> StoredBins:
    model, answers = read_model(artifacts, model_id), None
    if holdout := read_record(artifacts, model_id, model).holdout:
        # A single tree that was refitted after it was scored has other values in its few leaves.
        is_single = model.ensemble.trees.n_trees == 1
        answers = model.predict_values(holdout.matrix) if is_single else holdout.predictions
    return choose_bins(model, read_drift_reference(artifacts, model_id), answers)
