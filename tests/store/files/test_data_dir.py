import os

import pytest

from tests.support.jobs import add_dataset
from tests.support.samples import customers
from tests.support.service import open_context


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def is_private(path):
    return not path.stat().st_mode & 0o077


def use(folder, **settings):
    with open_context(folder, **settings) as context:
        add_dataset(context, customers(20))
    (folder / "upload.csv").unlink()


def test_a_new_data_directory_and_file_store_are_private(tmp_path):
    use(tmp_path / "data", artifacts_url=str(tmp_path / "files"))
    assert is_private(tmp_path / "data") and is_private(tmp_path / "files")


def test_one_that_an_earlier_release_left_open_is_closed(tmp_path):
    use(tmp_path)
    for path in (tmp_path, *tmp_path.iterdir()):
        path.chmod(0o755)
    use(tmp_path)
    assert is_private(tmp_path) and is_private(tmp_path / "artifacts")


def test_a_folder_with_other_things_in_it_keeps_its_mode_and_shows_no_data(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "notes.txt").touch()
    with open_context(tmp_path, database_url=None) as context:
        add_dataset(context, customers(20))
        still_open = {path.name for path in tmp_path.iterdir() if not is_private(path)}
    assert not is_private(tmp_path)
    assert still_open <= {"notes.txt", "upload.csv", "treefold.db.lock", "treefold.db.reserve"}
