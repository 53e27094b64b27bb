"""Say what a model has been asked in a period, and how it has done."""

import math
from datetime import UTC, datetime

from treefold.errors import InvalidInput
from treefold.operations.context import Context
from treefold.operations.models.registry import get_model
from treefold.operations.monitoring.counts import HOUR, read_counts, start_of, this_hour
from treefold.operations.monitoring.meters import meter_of
from treefold.operations.monitoring.outcomes import score_outcomes
from treefold.schemas.monitoring import HourlyVolume, Monitoring, Period


def get_monitoring(context: Context, ref: str, period: Period) -> Monitoring:
    model, hours = get_model(context, ref), _hours_of(period)
    meter = meter_of(context.artifacts, model.id)
    with context.database.read() as db:
        volume, counts = read_counts(db, model.id, meter, hours)
    drift = meter.compare(counts)
    return Monitoring(
        model_id=model.id,
        since=start_of(hours.start),
        until=start_of(hours.stop),
        n_rows=sum(volume.values()),
        volume=[HourlyVolume(hour=start_of(hour), n_rows=n) for hour, n in volume.items()],
        drift=drift.features,
        prediction_drift=drift.predictions,
        outcomes=score_outcomes(context, model, hours),
    )


def _hours_of(period: Period) -> range:
    """Cut to the hours between the epoch and the end of this one."""
    end = this_hour() + 1
    until = _in_hours(period.until) if period.until else end
    since = (
        _in_hours(period.since) if period.since else until - 24 * period.days - (not period.until)
    )
    if period.until and since > until:
        raise InvalidInput("invalid_period", "`since` is later than `until`.")
    return range(*(min(max(hour, 0), end) for hour in (math.floor(since), math.ceil(until))))


def _in_hours(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / HOUR
