"""Clients that go quiet, against a service that gives them two seconds."""

import select
import socket
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.support.samples import customers
from tests.support.service import Service
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

HEAD = b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\n"


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("impatient"), workers=0, idle_seconds=2) as service:
        yield service


def connect(service, first=b""):
    line = socket.create_connection(("127.0.0.1", service.port), 30)
    line.sendall(first)
    return line


def is_closed(line):
    with suppress(ConnectionError):
        return bool(select.select([line], [], [], 0)[0]) and line.recv(1 << 20) == b""
    return True


def test_silence_half_a_header_and_a_stalled_upload_are_cut_off(impatient):
    beginnings = [b"", HEAD, HEAD + b"Content-Length: 100\r\n\r\na,b\n"]
    with ExitStack() as stack:
        lines = [stack.enter_context(connect(impatient, each)) for each in beginnings]
        eventually(lambda: all(map(is_closed, lines)), 30)
    eventually(lambda: not list((impatient.data_dir / "scratch").iterdir()))


@pytest.mark.parametrize("more", [b"x", b"x" * 500_000], ids=["dripping", "endless"])
def test_headers_that_never_end_are_cut_off(impatient, more):
    with connect(impatient, HEAD + b"X-Long: ") as line, pytest.raises(ConnectionError):
        for _ in range(600 if len(more) == 1 else 20):
            line.sendall(more)
            time.sleep(0.05)


def test_a_download_that_nobody_reads_is_cut_off(impatient):
    request = b"GET /static/swagger/swagger-ui-bundle.js HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with connect(impatient, request * 20) as line:
        server = psutil.Process(impatient.process.pid)

        def is_open():
            return any(each.raddr == line.getsockname() for each in server.net_connections())

        eventually(is_open)
        eventually(lambda: not is_open(), 30)


def test_a_slow_upload_and_a_long_wait_are_left_alone(impatient):
    def slowly():
        for line in customers(50).to_csv(index=False).splitlines(keepends=True):
            time.sleep(0.08)
            yield line.encode()

    dataset = impatient.http.post("/v1/datasets", content=slowly()).json()
    job = impatient.submit("trainings", dataset, target="spend")
    assert impatient.get(f"/v1/jobs/{job['id']}", wait=4)["state"] == "queued"
