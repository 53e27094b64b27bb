import os
import time
from datetime import timedelta

import pytest

from tests.support.jobs import add_job
from tests.support.service import open_context
from treefold.operations.upkeep.orphans import claim_store, delete_orphans
from treefold.store.rows.main import now

HOUR = 3600


@pytest.fixture
def leave(context):
    def leave(name, hours_ago=2):
        path = context.settings.data_dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        os.utime(path, (time.time() - hours_ago * HOUR,) * 2)
        return path

    return leave


def test_only_old_files_that_nothing_owns_go(context, leave):
    ended, live = add_job(context, state="cancelled"), add_job(context)
    orphans = [
        leave("artifacts/datasets/ds_gone/original").parent,
        leave("artifacts/models/model_gone/model.joblib").parent,
        leave("artifacts/jobs/job_gone/result").parent,
        leave(f"artifacts/jobs/{ended}/checkpoints/1/a.pickle", hours_ago=0),
        leave(f"artifacts/jobs/{ended}/result.1234.partial"),
        leave("scratch/old/upload").parent,
    ]
    kept = [
        leave("artifacts/datasets/ds_arriving/original"),
        leave("artifacts/datasets/ds_arriving/table.parquet", hours_ago=0),
        leave(f"artifacts/jobs/{ended}/result"),
        leave(f"artifacts/jobs/{live}/checkpoints/1/a.pickle"),
        leave("artifacts/notes/of_the_owner"),
        leave("scratch/new/upload", hours_ago=0),
    ]
    delete_orphans(context)
    assert [path for path in orphans + kept if path.exists()] == kept


def test_an_upload_in_progress_survives_the_shortest_setting(context, leave):
    context.settings.sweep_seconds = 1
    names = ["scratch/busy/upload", "artifacts/datasets/ds_new/original", "artifacts/models/m/file"]
    files = [leave(name, hours_ago=0.05) for name in names]
    delete_orphans(context)
    assert [file.exists() for file in files] == [True, True, False]


def test_an_empty_folder_goes_too(context, leave):
    file = leave("artifacts/models/model_gone/model.joblib")
    file.unlink()
    os.utime(file.parent, (0, 0))
    delete_orphans(context)
    assert not file.parent.exists()


def test_a_model_that_a_running_job_may_yet_publish_stays(context, leave):
    add_job(context, state="running", lease_ends=0, started_at=now() - timedelta(hours=3))
    waiting = leave("artifacts/models/model_a/model.joblib", hours_ago=2)
    older = leave("artifacts/models/model_b/model.joblib", hours_ago=5)
    delete_orphans(context)
    assert (waiting.exists(), older.exists()) == (True, False)


def test_another_database_does_not_sweep_the_first_ones_files(context, leave, tmp_path, caplog):
    claim_store(context)
    owned = leave(f"artifacts/jobs/{add_job(context)}/result")
    other_url = f"sqlite:///{tmp_path / 'other.db'}"
    with open_context(context.settings.data_dir, database_url=other_url) as other:
        delete_orphans(other)
    assert owned.exists()
    assert "another database" in caplog.text
