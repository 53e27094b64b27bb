"""What the recorder stores, through outages and beside other processes."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from tests.support.jobs import add_dataset, run_undisturbed
from tests.support.orders import records
from tests.support.receiver import Receiver
from tests.support.samples import customers
from treefold.errors import Unavailable
from treefold.operations.models.aliases import delete_alias
from treefold.operations.models.registry import delete_model, open_model
from treefold.operations.monitoring import recorder as recording
from treefold.operations.monitoring.outcomes import record_outcomes
from treefold.operations.monitoring.recorder import Recorder
from treefold.operations.monitoring.summary import get_monitoring
from treefold.operations.upkeep.expiry import delete_expired
from treefold.operations.upkeep.service_counts import count_stored
from treefold.operations.webhooks.webhooks import create_webhook, list_deliveries
from treefold.schemas.monitoring import OutcomesRequest, Period
from treefold.schemas.webhooks import DeliveryFilter, WebhookRequest
from treefold.store.rows.monitoring import AnswerRow, HourlyCountsRow, OutcomeRow


@pytest.fixture
def note(context):
    dataset = add_dataset(context, customers(2000).drop(columns="spend"))
    grid = {"max_depth": [3]}
    run_undisturbed(context, dataset, target="churn", algorithm="cart", grid=grid, model_name="m")
    model_id, model = open_model(context, "m")

    def predict(recorder, frame, ids=None, times=1):
        matrix, warnings = model.encoder.encode_rows(records(frame))
        values = model.predict_values(matrix)
        for _ in range(times):
            recorder.note(model_id, model, matrix, values, warnings, ids)

    return predict


def seen(context):
    return get_monitoring(context, "m", Period(days=1000))


def n_rows(context, table):
    with context.database.read() as db:
        return db.scalar(select(func.count()).select_from(table))


def test_processes_add_to_one_small_row_an_hour(context, note):
    def serve(seed):
        recorder = Recorder(context)
        for _ in range(5):
            note(recorder, customers(1, seed), times=1000)
            recorder.flush()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(serve, range(4)))
    assert seen(context).n_rows == 20_000
    with context.database.read() as db:
        sizes = db.scalars(select(func.length(HourlyCountsRow.counts))).all()
    assert len(sizes) <= 2 and max(sizes) < 300  # The hour may just have turned.
    assert n_rows(context, AnswerRow) == 0


def test_an_outage_only_delays_and_memory_is_bounded(context, note, monkeypatch, caplog):
    def away(**options):
        raise Unavailable("database_unavailable", "It is away.")

    recorder = Recorder(context)
    with monkeypatch.context() as patched:
        patched.setattr(context.database, "begin", away)
        for start in (0, 10):
            note(recorder, customers(10), [str(n) for n in range(start, start + 10)])
            with pytest.raises(Unavailable):
                recorder.flush()
    monkeypatch.setattr(recording, "_MOST_WAITING_CELLS", 1)
    note(recorder, customers(10), times=3)
    recorder.flush()
    assert (seen(context).n_rows, seen(context).outcomes.n_answers) == (30, 20)
    assert "left out 20 rows" in caplog.text


def test_an_outcome_may_arrive_before_its_answer_is_written_and_both_expire(
    context, note, monkeypatch
):
    recorder, rows = Recorder(context), customers(1)
    note(recorder, rows, ["a"])
    assert record_outcomes(context, "m", OutcomesRequest(ids=["a"], values=["No"])).n_matched == 0
    recorder.flush()
    delete_expired(context)
    assert seen(context).outcomes.n_rows == 1
    start = time.time()
    for days, n_hours in ((31, 1), (91, 0)):
        monkeypatch.setattr(time, "time", lambda days=days: start + days * 86_400)
        delete_expired(context)
        assert [n_rows(context, each) for each in (AnswerRow, OutcomeRow)] == [0, 0]
        assert n_rows(context, HourlyCountsRow) == n_hours
    assert count_stored(context).n_predictions == {"m": 1}


def test_drift_is_announced_when_it_is_new(context, note):
    with Receiver() as receiver:
        context.settings.webhook_hosts = receiver.host
        webhook = create_webhook(context, WebhookRequest(url=receiver.url))
    recorder, rows = Recorder(context), customers(500, seed=1)
    richer = rows.assign(income=rows["income"] + 200)
    n_events = []
    for frame, times in ((rows, 1), (richer, 9), (richer, 1), (richer.assign(region="moon"), 9)):
        note(recorder, frame, times=times)
        recorder.flush()
        n_events.append((events := list_deliveries(context, webhook.id, DeliveryFilter())).total)
    assert n_events == [0, 1, 1, 2]
    assert {each["feature"] for each in events.items[0].data["drift"]} == {"income", "region"}


def test_a_deleted_model_takes_its_counts_along(context, note):
    recorder = Recorder(context)
    note(recorder, customers(1), ["a"])
    recorder.flush()
    note(recorder, customers(1), ["b"])
    delete_alias(context, "m", "current")
    delete_model(context, "m@1")
    recorder.flush()
    assert n_rows(context, HourlyCountsRow) == n_rows(context, AnswerRow) == 0
