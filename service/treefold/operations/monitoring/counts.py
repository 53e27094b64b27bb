"""Each model's counts by the hour, and the check for new drift as they are added to."""

import time
import zlib
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from treefold.learning.checks.drift import LEVELS, DriftMeter
from treefold.store.events import record_event
from treefold.store.rows.main import ModelRow
from treefold.store.rows.monitoring import DriftStateRow, HourlyCountsRow, PredictionTotalRow
from treefold.store.upserts import upsert

HOUR = 3600
RECENT_HOURS = 24  # What events and /metrics judge drift by.
_MOST_NAMED = 100


class Counted(NamedTuple):
    n_rows: int
    counts: np.ndarray

    def plus(self, other: "Counted") -> "Counted":
        return Counted(self.n_rows + other.n_rows, self.counts + other.counts)


def this_hour() -> int:
    return int(time.time() // HOUR)


def start_of(hour: int) -> datetime:
    return datetime.fromtimestamp(hour * HOUR, UTC)


def lock_model(db: Session, model_id: str) -> ModelRow | None:
    """Processes take turns at a model's counts, and its deletion waits for them."""
    return db.get(ModelRow, model_id, with_for_update={"key_share": True})


def _unpack(packed: bytes) -> np.ndarray:
    return np.frombuffer(zlib.decompress(packed), "<i8")


def add_counts(db: Session, model_id: str, meter: DriftMeter, hour: int, new: Counted) -> None:
    """Counts of a model that has been deleted are dropped."""
    if (model := lock_model(db, model_id)) is None:
        return
    if row := db.get(HourlyCountsRow, (model_id, hour)):
        total = new.plus(Counted(row.n_rows, _unpack(row.counts)))
    else:
        total = new
        db.add(row := HourlyCountsRow(model_id=model_id, hour=hour))
    row.n_rows, row.counts = total.n_rows, zlib.compress(total.counts.astype("<i8").tobytes(), 1)
    _check_for_drift(db, model, meter)
    db.execute(
        upsert(db, PredictionTotalRow)
        .values(name=model.name, n_rows=new.n_rows)
        .on_conflict_do_update(
            index_elements=["name"], set_={"n_rows": PredictionTotalRow.n_rows + new.n_rows}
        )
    )


def read_counts(
    db: Session, model_id: str, meter: DriftMeter, hours: range
) -> tuple[dict[int, int], np.ndarray]:
    """The number of rows in each hour that had any, and the sum of their counts."""
    query = (
        select(HourlyCountsRow.hour, HourlyCountsRow.n_rows, HourlyCountsRow.counts)
        .filter_by(model_id=model_id)
        .where(HourlyCountsRow.hour.between(hours.start, hours.stop - 1))
        .order_by(HourlyCountsRow.hour)
    )
    volume, counts = {}, meter.zeros()
    for hour, n_rows, packed in db.execute(query):
        volume[hour] = n_rows
        counts += _unpack(packed)
    return volume, counts


def _check_for_drift(db: Session, model: ModelRow, meter: DriftMeter) -> None:
    """A level is announced again only after a day's absence, so one on the line is told once."""
    hour = this_hour()
    recent = range(hour - RECENT_HOURS, hour + 1)
    volume, counts = read_counts(db, model.id, meter, recent)
    features, predictions = (
        [each for each in part if each.drifted] for part in meter.compare(counts)
    )
    state = db.get(DriftStateRow, model.id) or DriftStateRow(model_id=model.id, announced={})
    known = {key: last for key, last in state.announced.items() if last in recent}
    holding = {
        f"{level} {part} {each.feature}": hour
        for part, drifted in (("feature", features), ("prediction", predictions))
        for each in drifted
        for level in LEVELS[1 : LEVELS.index(each.level) + 1]
    }
    state.hour, state.n_drifted, state.announced = hour, len(features), known | holding
    db.add(state)
    if holding.keys() - known.keys():
        data = {
            "model_id": model.id,
            "name": model.name,
            "version": model.version,
            "since": start_of(recent.start).isoformat(),
            "n_rows": sum(volume.values()),
            "drift": [each.model_dump() for each in features[:_MOST_NAMED]],
            "prediction_drift": [each.model_dump() for each in predictions[:_MOST_NAMED]],
        }
        record_event(db, "drift.detected", data)
