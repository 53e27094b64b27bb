"""Outages, paging and the progress bar, against a scripted transport."""

import io
import sys

import httpx
import pytest

from treefold import Client
from treefold.errors import InvalidInput, TreefoldError, Unauthorized, Unavailable


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr("time.sleep", taken.append)
    return taken


def scripted(*answers, **options):
    """The last answer repeats."""
    left, requests = list(answers), []

    def answer(request):
        requests.append(request)
        given = left.pop(0) if len(left) > 1 else left[0]
        if isinstance(given, Exception):
            raise given
        return given(request) if callable(given) else given

    return Client(transport=httpx.MockTransport(answer), **options), requests


def problem(status, code, **headers):
    body = {"title": "", "status": status, "code": code, "detail": f"Because of {code}."}
    return httpx.Response(status, json=body, headers=headers)


def job(state, **progress):
    empty = dict.fromkeys(("model_id", "result", "error", "started_at", "finished_at"))
    body = {"id": "job_1", "kind": "search", "state": state, "progress": progress, "attempt": 1}
    more = {"dataset_id": "ds_1", "plan": {"scoring": "f1"}, "warnings": [], "created_at": 0}
    return httpx.Response(200, json=body | more | empty)


def test_the_environment_gives_the_url_and_the_key(monkeypatch):
    monkeypatch.setenv("TREEFOLD_URL", "http://localhost:1/behind/proxy")
    monkeypatch.setenv("TREEFOLD_API_KEY", "tf_secret\n")
    client, requests = scripted(problem(401, "invalid_key"))
    with pytest.raises(Unauthorized, match="Because of invalid_key"):
        client.job("job_1")
    [request] = requests
    assert request.url == "http://localhost:1/behind/proxy/v1/jobs/job_1"
    assert request.headers["authorization"] == "Bearer tf_secret"
    with pytest.raises(InvalidInput, match="not a URL"):
        Client("localhost:1")


def test_an_outage_is_tried_again_with_the_same_key(pauses):
    away = [
        httpx.ConnectError("refused"),
        httpx.Response(502),
        problem(503, "full", **{"Retry-After": "7"}),
    ]
    client, requests = scripted(*away, job("queued"))
    client.search("ds_1", "y")
    client.search("ds_1", "y")
    keys = [each.headers["idempotency-key"] for each in requests]
    assert len(set(keys[:4])) == 1 and keys[4] != keys[0]
    assert pauses == [0.25, 0.5, 7]


@pytest.mark.parametrize(
    ("answer", "family", "message", "n_tries"),
    [
        (httpx.ConnectError("refused"), Unavailable, "cannot be reached", 3),
        (httpx.ReadTimeout(""), Unavailable, "in time", 3),
        (problem(500, "internal_error"), TreefoldError, "internal_error", 1),
        (httpx.Response(200, text="<html>"), TreefoldError, "as Treefold", 1),
        (httpx.Response(302), TreefoldError, "302 Found", 1),
    ],
)
def test_retries_end(answer, family, message, n_tries):
    client, requests = scripted(answer, retries=2)
    with pytest.raises(family, match=message):
        client.job("job_1")
    assert len(requests) == n_tries


def test_lists_run_over_pages():
    def page(request):
        first, size = (int(request.url.params[name]) for name in ("offset", "limit"))
        rest = {"params": {}, "mean": 1, "std": 0, "fold_scores": [], "train_mean": 1}
        items = [{"rank": n} | rest for n in range(2500)[first : first + size]]
        return httpx.Response(200, json={"items": items, "total": 2500})

    client, _ = scripted(page)
    assert [each.rank for each in client.leaderboard("job_1")] == list(range(2500))
    assert len(client.leaderboard("job_1", limit=1001)) == 1001


def test_a_broken_download_leaves_no_half(tmp_path):
    def half():
        yield b"half"
        raise httpx.ReadError("reset")

    def broken(request):
        return httpx.Response(200, content=half())

    (path := tmp_path / "model").write_bytes(b"old")
    with pytest.raises(Unavailable):
        scripted(broken)[0].download_model("iris", path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
    scripted(broken, httpx.Response(200, content=b"whole"))[0].download_model("iris", path)
    assert path.read_bytes() == b"whole"
    with pytest.raises(Unavailable, match="broke off"):
        scripted(broken)[0].download_model("iris", stream := io.BytesIO())
    assert stream.getvalue() == b"half"


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize(
    ("name", "kind", "is_shown"),
    [("stderr", Terminal, True), ("stdout", Notebook, True), ("stderr", io.StringIO, False)],
)
def test_waiting_outlasts_a_restart_and_shows_progress(monkeypatch, name, kind, is_shown):
    monkeypatch.setattr(sys, name, stream := kind())
    running = job("running", done=1, total=4, best_score=0.5, seconds_left=61)
    client, _ = scripted(
        job("queued"), httpx.ConnectError(""), running, job("succeeded"), retries=0
    )
    assert client.wait("job_1").state == "succeeded"
    shown = stream.getvalue()
    assert ("25%  best f1 0.5  1:01 left" in shown) if is_shown else (shown == "")


@pytest.mark.parametrize("state", ["queued", "running"])
def test_waiting_shows_that_kernels_compile(monkeypatch, state):
    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    scripted(job(state, compiling=True), job("succeeded"))[0].wait("job_1")
    assert "compiling" in stream.getvalue() and "waiting for a worker" not in stream.getvalue()


def test_waiting_can_time_out():
    with pytest.raises(TimeoutError, match="still running"):
        scripted(job("running"))[0].wait("job_1", timeout=0.01)


def test_a_large_body_is_sent_in_small_pieces_at_every_try():
    tries = []

    class Recording(httpx.BaseTransport):
        def handle_request(self, request):
            tries.append((int(request.headers["content-length"]), list(request.stream)))
            return problem(503, "full")

    content = bytes(range(256)) * 12_345
    client = Client(transport=Recording(), retries=1)
    for send in (client.upload, client.import_model):
        with pytest.raises(Unavailable):
            send(content)
    assert len(tries) == 4
    for length, pieces in tries:
        assert content in b"".join(pieces) and sum(map(len, pieces)) == length
        assert max(map(len, pieces)) < len(content) / 10
