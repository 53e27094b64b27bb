import json
import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import update

from tests.support.locked import bearer, refusal
from tests.support.samples import customers
from tests.support.waiting import eventually
from treefold import logs
from treefold.store.rows.main import JobRow, now


@pytest.fixture
def job(locked):
    return locked.submit("trainings", locked.upload(customers(50)), target="churn")


def report_progress(locked, job, **progress):
    """As a worker would, ten seconds after it began."""
    began = now() - timedelta(seconds=10)
    values = {"state": "running", "lease_ends": 1e12, "started_at": began, "progress": progress}
    with locked.context.database.begin() as db:
        db.execute(update(JobRow).filter_by(id=job["id"]).values(values))


def events_of(stream):
    for line in stream.iter_lines():
        if line.startswith("event: "):
            name = line.removeprefix("event: ")
        elif line.startswith("data: "):
            yield name, json.loads(line.removeprefix("data: "))


def test_events_follow_a_job_to_its_end(locked, job):
    with locked.http.stream("GET", f"/v1/jobs/{job['id']}/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        events = events_of(stream)
        assert next(events) == ("progress", job)
        report_progress(locked, job, done=1, total=4, best_score=0.5)
        progress = next(events)[1]["progress"]
        assert progress["best_score"] == 0.5 and 30 <= progress["seconds_left"] < 100
        cancelled = locked.http.post(f"/v1/jobs/{job['id']}/cancel").json()
        assert list(events) == [("end", cancelled)]
    assert refusal(locked.http.get("/v1/jobs/none/events")) == (404, "job_not_found")


def test_the_last_event_holds_the_result(service):
    job = service.submit("searches", service.upload(customers()), target="churn", algorithm="cart")
    with service.http.stream("GET", f"/v1/jobs/{job['id']}/events") as stream:
        assert list(events_of(stream))[-1] == ("end", service.finish(job))


def test_an_etag_holds_in_every_process_until_the_job_changes(locked, job):
    url = f"/v1/jobs/{job['id']}"
    report_progress(locked, job, done=1, total=4)
    headers = {"If-None-Match": locked.http.get(url).headers["etag"], **bearer(locked.key)}
    with locked.stranger(headers=headers) as client:
        assert {client.get(url).status_code for _ in range(10)} == {304}
        report_progress(locked, job, done=2, total=4)
        assert {client.get(url).json()["progress"]["done"] for _ in range(10)} == {2}


def test_more_requests_wait_than_there_are_threads(locked, job):
    url = f"/v1/jobs/{job['id']}"
    assert refusal(locked.http.get(f"{url}?wiat=1")) == (422, "unknown_field")
    assert locked.get(url, wait=0.1)["state"] == "queued"
    with ThreadPoolExecutor(90) as pool:
        waiting = [pool.submit(locked.get, url, wait=60) for _ in range(90)]
        eventually(lambda: all(each.running() for each in waiting))
        locked.http.post(f"{url}/cancel")
        assert {each.result()["state"] for each in waiting} == {"cancelled"}


def test_jobs_are_filtered(locked, job):
    search = locked.submit("searches", {"id": job["dataset_id"]}, target="churn")
    locked.http.post(f"/v1/jobs/{job['id']}/cancel")

    def found(**filters):
        page = locked.get("/v1/jobs", dataset_id=job["dataset_id"], **filters)
        assert page["total"] == len(page["items"])
        return [each["id"] for each in page["items"]]

    assert found(state=["queued", "cancelled"]) == [search["id"], job["id"]]
    assert found(state="cancelled") == found(kind="training") == [job["id"]]
    assert found(state="queued", kind="training") == []
    assert "'queued'" in locked.http.get("/v1/jobs?state=qeued").json()["detail"]


def metric(locked, name, **labels):
    families = text_string_to_metric_families(locked.http.get("/metrics").text)
    return sum(
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )


def test_metrics_add_up_over_processes(locked, job):
    labels = {"route": "/v1/jobs/{job_id}/candidates", "status": "200"}
    url = f"/v1/jobs/{job['id']}/candidates"
    sent = metric(locked, "treefold_http_requests_total", **labels)

    def both_have_answered():
        nonlocal sent
        sent += len(list(pool.map(client.get, [url] * 20)))
        files = locked.data_dir.glob("metrics/*/histogram_*")
        return sum(b"/candidates" in file.read_bytes() for file in files) == 2

    with locked.stranger(headers=bearer(locked.key)) as client, ThreadPoolExecutor(8) as pool:
        eventually(both_have_answered)
    eventually(lambda: metric(locked, "treefold_http_requests_total", **labels) == sent, 5)
    queued = locked.get("/v1/jobs", state="queued")["total"]
    assert metric(locked, "treefold_jobs", state="queued") == queued > 0
    assert metric(locked, "treefold_queue_wait_seconds") > 0


def test_one_process_has_metrics_too(service):
    service.http.get("/v1/jobs/none")
    assert metric(service, "treefold_http_requests_total", route="/v1/jobs/{job_id}", status="404")


def test_every_answer_has_a_request_id(service):
    def id_of(given):
        return service.http.get("/nowhere", headers={"X-Request-ID": given}).headers["x-request-id"]

    assert id_of("trace-7") == "trace-7"
    assert len({id_of(""), id_of("two words"), "two words"}) == 3


def test_the_log_names_the_job_and_quotes_neither_keys_nor_cells(caplog):
    caplog.handler.setFormatter(logs.JsonLines())
    with logs.about_job("job_1"):
        try:
            float("Ada Lovelace")
        except ValueError:
            logging.getLogger("treefold").exception("Failed for %s", "tf_" + "ab" * 24)
    line = json.loads(caplog.text)
    assert (line["job_id"], line["errors"][0]["type"]) == ("job_1", "ValueError")
    assert "Lovelace" not in caplog.text and "abab" not in caplog.text
