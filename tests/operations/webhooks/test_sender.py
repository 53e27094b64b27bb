"""Events and their delivery. Every address here is a receiver that the test started."""

import asyncio
import socket
from datetime import timedelta

import pytest
from sqlalchemy import update

from tests.support.jobs import add_job, claim
from tests.support.receiver import Receiver
from tests.support.samples import customers
from tests.support.service import Service, open_context, settings_for
from tests.support.waiting import eventually
from treefold.errors import InvalidInput
from treefold.operations.jobs.jobs import cancel_job
from treefold.operations.webhooks import sender
from treefold.operations.webhooks.hosts import allowed_url
from treefold.operations.webhooks.webhooks import create_webhook, delete_webhook, list_deliveries
from treefold.schemas.webhooks import DeliveryFilter, WebhookRequest
from treefold.store import queue
from treefold.store.rows.main import now
from treefold.store.rows.webhooks import DeliveryRow


def subscribe(context, receiver, **fields):
    context.settings.webhook_hosts += f",{receiver.host}"
    return create_webhook(context, WebhookRequest(url=receiver.url, **fields))


def deliveries(context, webhook):
    return list_deliveries(context, webhook.id, DeliveryFilter()).items


def send(context, webhook):
    asyncio.run(sender.send_due(context, webhook))


def let_time_pass(context):
    with context.database.begin() as db:
        pending = update(DeliveryRow).filter_by(state="pending")
        db.execute(pending.values(next_attempt_at=now() - timedelta(seconds=1)))


def test_each_end_of_a_job_is_one_event_that_shares_its_transaction(context):
    with Receiver() as receiver:
        webhook = subscribe(context, receiver, events=["job.failed", "job.cancelled"])
        failed, cancelled, succeeded = (add_job(context) for _ in range(3))
        held = claim(context, job_id=failed)
        with pytest.raises(ZeroDivisionError), context.database.begin() as db:
            queue.fail(db, held, "undone", "This is rolled back.")
            raise ZeroDivisionError
        assert deliveries(context, webhook) == []
        other = claim(context, job_id=succeeded)
        with context.database.begin() as db:
            queue.fail(db, held, "time_limit", "Too slow.")
            queue.finish(db, other, "succeeded")
        cancel_job(context, cancelled)
        cancel_job(context, cancelled)
        send(context, webhook)
        first, second = receiver.events(webhook.secret)
    assert (first["type"], first["data"]["id"]) == ("job.failed", failed)
    assert first["data"]["error"]["code"] == "time_limit"
    assert (second["type"], second["data"]["id"]) == ("job.cancelled", cancelled)
    delete_webhook(context, webhook.id)


def test_failures_are_tried_again_ever_later_and_listed(context, monkeypatch):
    monkeypatch.setattr(sender, "PAUSES", (100, 1000))
    with Receiver(500, 503) as recovering, Receiver(500, 500, 500) as broken:
        webhooks = [subscribe(context, each) for each in (recovering, broken)]
        cancel_job(context, add_job(context))
        for pause in (100, 1000, None):
            for webhook in webhooks * 2:  # The second time, nothing is due.
                send(context, webhook)
            [delivery] = deliveries(context, webhooks[0])
            if pause:
                waits = delivery.next_attempt_at - delivery.attempts[-1].at
                assert pause <= waits.total_seconds() < pause + 60
            let_time_pass(context)
    assert delivery.state == "delivered"
    assert [each.status for each in delivery.attempts] == [500, 503, 204]
    assert {headers["webhook-id"] for _, headers in recovering.requests} == {delivery.id}
    [given_up] = deliveries(context, webhooks[1])
    assert (given_up.state, len(given_up.attempts), given_up.next_attempt_at) == ("failed", 3, None)


def test_a_silent_receiver_is_given_up_on(context, monkeypatch):
    monkeypatch.setattr(sender, "_ATTEMPT_SECONDS", 0.2)
    monkeypatch.setattr(sender, "PAUSES", ())
    with Receiver() as receiver:
        receiver.may_answer.clear()
        webhook = subscribe(context, receiver)
        cancel_job(context, add_job(context))
        send(context, webhook)
    assert "did not answer" in deliveries(context, webhook)[0].attempts[0].error


def test_neither_a_redirect_nor_a_proxy_leads_elsewhere(context, monkeypatch):
    monkeypatch.setattr(sender, "PAUSES", ())
    with Receiver() as other, Receiver(307, location=other.url) as receiver:
        monkeypatch.setenv("http_proxy", f"http://{other.host}")
        monkeypatch.setenv("no_proxy", "")
        webhook = subscribe(context, receiver)
        cancel_job(context, add_job(context))
        send(context, webhook)
    [attempt] = deliveries(context, webhook)[0].attempts
    assert (attempt.status, other.n_connections) == (307, 0)
    assert "Redirects are not followed" in attempt.error


def test_a_host_that_has_left_the_list_is_not_called(context):
    with Receiver() as receiver:
        webhook = subscribe(context, receiver)
        cancel_job(context, add_job(context))
        context.settings.webhook_hosts = ""
        send(context, webhook)
    assert receiver.n_connections == 0
    assert "TREEFOLD_WEBHOOK_HOSTS" in deliveries(context, webhook)[0].attempts[0].error


@pytest.mark.parametrize(
    ("hosts", "url", "code"),
    [
        ("", "http://{ours}/", "host_not_allowed"),
        ("{ours}", "http://{other}/", "host_not_allowed"),
        ("{ours}", "http://{other}/{ours}", "host_not_allowed"),
        ("{ours}", "http://{other}#@{ours}", "host_not_allowed"),
        ("{ours}", "http://{ours}@{other}/", "invalid_url"),
        ("{ours}", "ftp://{ours}/", "invalid_url"),
        ("{ours}", "{ours}", "invalid_url"),
        ("{ours}", "http://{ours}/\r\nX: y", "invalid_url"),
        ("{other}, {ours}", "HTTP://{ours}/a?b", None),
        ("127.0.0.1", "https://{other}", None),
    ],
)
def test_the_host_list(tmp_path, monkeypatch, hosts, url, code):
    with Receiver() as ours, Receiver() as other, monkeypatch.context() as patched:
        patched.delattr(socket, "getaddrinfo")
        hosts, url = (each.format(ours=ours.host, other=other.host) for each in (hosts, url))
        settings = settings_for(tmp_path, webhook_hosts=hosts, database_url=None)
        if code is None:
            assert allowed_url(url, settings).host == "127.0.0.1"
        else:
            with pytest.raises(InvalidInput) as refused:
                allowed_url(url, settings)
            assert refused.value.code == code
    assert ours.n_connections == other.n_connections == 0


@pytest.mark.slow
def test_a_kill_between_a_jobs_end_and_its_delivery_loses_nothing(tmp_path):
    """One event is in flight at the kill, and another has not been tried."""
    with Receiver() as receiver, Service(tmp_path, webhook_hosts=receiver.host) as service:
        receiver.may_answer.clear()
        made = service.http.post(
            "/v1/webhooks", json={"url": receiver.url, "events": ["job.succeeded"]}
        )
        secret, dataset = made.json()["secret"], service.upload(customers())
        jobs = [service.train(dataset, target="churn", algorithm="cart") for _ in range(2)]
        eventually(lambda: receiver.requests)
        service.process.kill()
        service.process.wait()
        with open_context(tmp_path) as context:
            owed = list_deliveries(context, made.json()["id"], DeliveryFilter()).items
        assert [each.state for each in owed] == ["pending"] * 2
        receiver.requests.clear()
        receiver.may_answer.set()
        service.start()
        for job in jobs:
            assert (
                receiver.wait_for(secret, "job.succeeded", id=job["id"])["model_id"]
                == job["model_id"]
            )
        path = f"/v1/webhooks/{made.json()['id']}/deliveries"
        eventually(lambda: service.get(path, state="delivered")["total"] == 2)
