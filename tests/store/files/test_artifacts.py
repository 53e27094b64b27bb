import errno
import signal
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tests.support.seaweed import s3_server
from tests.support.waiting import eventually
from treefold.errors import InvalidInput, Unavailable
from treefold.store.files.remote_artifacts import artifacts_at


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as server:
        yield server.url


@pytest.fixture(params=["file", "memory", pytest.param("s3", marks=pytest.mark.slow)])
def artifacts(request, tmp_path):
    if request.param == "s3":
        return artifacts_at(f"{request.getfixturevalue('bucket')}/{tmp_path.name}", tmp_path)
    return artifacts_at(f"{request.param}://{tmp_path}/store", tmp_path)


def put(artifacts, key, content=b"content"):
    with artifacts.write(key) as file:
        file.write(content)


def test_a_file_reads_back_whole_or_in_parts(artifacts):
    content = bytes(range(256)) * 40_000
    put(artifacts, "models/a/file", content)
    with artifacts.open("models/a/file") as file:
        file.seek(-3, 2)
        assert file.read(3) == content[-3:]
        file.seek(0)
        assert file.read() == content
    assert artifacts.files("models") == {"models/a/file": pytest.approx(time.time(), abs=120)}


def test_deleting_takes_one_folder_and_not_its_namesakes(artifacts):
    for key in ("jobs/a/deep/file", "jobs/a/file", "jobs/ab/file", "jobs/ab/other"):
        put(artifacts, key)
    for doomed in ("jobs/a", "jobs/ab/other", "jobs/absent"):
        artifacts.delete(doomed)
    assert list(artifacts.files("jobs")) == ["jobs/ab/file"]
    assert artifacts.files("jobs/a") == {}
    with pytest.raises(FileNotFoundError):
        artifacts.open("jobs/a/file")


def test_a_write_that_fills_the_disk_says_so_and_changes_nothing(artifacts):
    put(artifacts, "models/a/file")
    with pytest.raises(Unavailable) as raised, artifacts.write("models/a/file") as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert raised.value.code == "disk_full"
    assert list(artifacts.files("models")) == ["models/a/file"]
    with artifacts.open("models/a/file") as file:
        assert file.read() == b"content"


def test_an_unknown_kind_of_url_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="TREEFOLD_ARTIFACTS_URL"):
        artifacts_at("nonsense://place", tmp_path)


@pytest.mark.slow
def test_a_store_that_is_away_says_so(tmp_path):
    with s3_server(tmp_path) as server:
        artifacts = artifacts_at(server.url, tmp_path)
        put(artifacts, "models/a/file")
        with artifacts.open("models/a/file") as file:
            server.process.kill()
            with pytest.raises(Unavailable, match="file store is unavailable"):
                file.read(1)
        with pytest.raises(Unavailable, match="file store is unavailable"):
            put(artifacts, "models/a/file")


@pytest.mark.slow
def test_a_store_that_has_stalled_is_given_up_and_used_again_once_it_wakes(tmp_path):
    with s3_server(tmp_path) as server, ThreadPoolExecutor() as pool:
        artifacts = artifacts_at(server.url, tmp_path)
        put(artifacts, "models/a/file")
        with artifacts.open("models/a/file") as file:
            server.process.send_signal(signal.SIGSTOP)
            calls = [
                pool.submit(put, artifacts, "models/b/small"),
                pool.submit(put, artifacts, "models/b/large", bytes(40_000_000)),
                pool.submit(artifacts.open, "models/a/file"),
                pool.submit(artifacts.files, "models"),
                pool.submit(file.read, 1),
            ]
            waiting = wait(calls, timeout=60).not_done
            server.process.send_signal(signal.SIGCONT)
        assert not waiting
        assert {call.exception().code for call in calls} == {"storage_unavailable"}
        eventually(lambda: not pool.submit(artifacts.files, "models").exception())
        put(artifacts, "models/b/large", content := bytes(range(256)) * 100_000)
        with artifacts.open("models/b/large") as file:
            assert file.read() == content
