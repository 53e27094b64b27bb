import io
import random

import pytest

from treefold.errors import DamagedFile
from treefold.store.files.checksums import CheckedArtifacts, open_whole
from treefold.store.files.remote_artifacts import artifacts_at

KEY = "models/a/file"
CONTENT = random.Random(0).randbytes(5_000_000)


@pytest.fixture
def store(tmp_path):
    checked = CheckedArtifacts(artifacts_at(str(tmp_path), tmp_path))
    with checked.write(KEY) as file:
        file.write(CONTENT)
    return checked


def test_any_part_reads_back_as_it_was_written(store):
    chance, plain = random.Random(1), io.BytesIO(CONTENT)
    with store.open(KEY) as file:
        for _ in range(200):
            start = chance.choice([chance.randrange(5_000_010), chance.randrange(20) << 18])
            size = chance.choice([-1, 0, 1, 1 << 18, chance.randrange(6_000_000)])
            assert file.seek(start) == plain.seek(start)
            assert file.read(size) == plain.read(size)


@pytest.mark.parametrize("place", [0, 1 << 18, 4_999_999])
def test_one_changed_bit_fails_the_reads_that_touch_its_block(store, tmp_path, place):
    changed = bytearray(CONTENT)
    changed[place] ^= 1
    (tmp_path / KEY).write_bytes(changed)
    with store.open(KEY) as file:
        file.seek(2_000_000)
        assert file.read(10) == CONTENT[2_000_000:2_000_010]
        file.seek(place)
        with pytest.raises(DamagedFile, match=f"{KEY} is damaged: bytes"):
            file.read(1)
    with pytest.raises(DamagedFile):
        open_whole(store, KEY)


@pytest.mark.parametrize("name", [KEY, f"{KEY}.crc32"])
@pytest.mark.parametrize("change", [lambda old: old[:-4], lambda old: b"", lambda old: old + b"."])
def test_a_file_of_another_length_does_not_open(store, tmp_path, name, change):
    (tmp_path / name).write_bytes(change((tmp_path / name).read_bytes()))
    with pytest.raises(DamagedFile, match=f"{name} is damaged"):
        store.open(KEY)


def test_a_lost_file_is_not_taken_for_one_that_never_was(store, tmp_path):
    (tmp_path / KEY).unlink()
    with pytest.raises(DamagedFile, match="is missing") as raised:
        store.open(KEY)
    assert not isinstance(raised.value, FileNotFoundError)
    with pytest.raises(FileNotFoundError):
        store.open("models/a/other")


@pytest.mark.parametrize("doomed", [KEY, "models/a"])
def test_checksums_are_not_listed_and_go_with_their_file(store, tmp_path, doomed):
    assert list(store.files("models")) == [KEY]
    store.delete(doomed)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
