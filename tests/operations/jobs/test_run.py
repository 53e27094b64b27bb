"""What `run_job` makes of each thing that can go wrong, in this process."""

import errno
from contextlib import contextmanager

import pytest
from sqlalchemy import event, func, select
from sqlalchemy.exc import OperationalError

from tests.support.jobs import add_dataset, add_search, claim, job_of, outcome_of, run_undisturbed
from tests.support.samples import customers
from tests.support.service import open_context
from tests.support.waiting import eventually
from treefold.errors import InvalidInput, Unavailable
from treefold.learning.algorithms.tree_fitting.learner import ExactTrees
from treefold.learning.search.tasks import run_on_threads
from treefold.operations.jobs import checkpoints, run
from treefold.operations.jobs.run import run_job
from treefold.store import queue
from treefold.store.rows.main import ModelRow

SEARCH = {"target": "churn", "params": {"n_estimators": 6}, "grid": {"min_samples_leaf": [1, 4]}}


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with open_context(tmp_path_factory.mktemp("running")) as context:
        dataset_id = add_dataset(context, customers(200))
        yield context, dataset_id, run_undisturbed(context, dataset_id, **SEARCH)


@pytest.fixture
def context(store):
    return store[0]


@pytest.fixture
def expected(store):
    return store[2]


@pytest.fixture
def held(store):
    context, dataset_id, _ = store
    return claim(context, job_id=add_search(context, dataset_id, **SEARCH))


def hand_over(context, held):
    with context.database.begin() as db:
        queue.release(db, held)
    return claim(context, job_id=held.job_id)


def n_models(context, held):
    with context.database.read() as db:
        return db.scalar(select(func.count()).where(ModelRow.job_id == held.job_id))


def saved(context, held):
    folder = checkpoints.checkpoint_folder(held.job_id)
    return [key for key in context.artifacts.files(folder) if key.endswith(".pickle")]


@contextmanager
def watching_tasks(before_each=lambda n_run: None):
    keys = []

    def runner(bench, tasks):
        for task in tasks:
            before_each(len(keys))
            keys.append(task.key)
            yield from run_on_threads(bench, [task])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "run_on_threads", runner)
        yield keys


def run_until_killed(context, held):
    """Three tasks finish, and each is saved in a file of its own."""

    def die_after_three(n_run):
        eventually(lambda: len(saved(context, held)) == n_run)
        if n_run == 3:
            raise Killed

    with pytest.MonkeyPatch.context() as patch, watching_tasks(die_after_three) as keys:
        patch.setattr(checkpoints, "_SECONDS_BETWEEN_SAVES", 0.01)
        with pytest.raises(Killed):
            run_job(context, held)
    return keys


def test_the_next_attempt_runs_only_what_is_left(context, held, expected):
    first = run_until_killed(context, held)
    with watching_tasks() as second:
        run_job(context, hand_over(context, held))
    assert len(first) == 3 and second and not set(first) & set(second)
    assert outcome_of(context, held.job_id) == expected
    assert saved(context, held) == []


def test_scores_are_not_resumed_for_other_candidates(context, held, expected):
    with pytest.MonkeyPatch.context() as patch:  # A build that shares fewer trees.
        patch.setattr(ExactTrees, "growth_key", property(lambda learner: str(learner.parameters)))
        run_until_killed(context, held)
    run_job(context, hand_over(context, held))
    assert outcome_of(context, held.job_id) == expected


def test_a_damaged_checkpoint_is_only_work_to_repeat(context, held, expected):
    first = run_until_killed(context, held)
    path = context.settings.data_dir / "artifacts" / saved(context, held)[0]
    path.write_bytes(path.read_bytes()[:-9])
    with watching_tasks() as second:
        run_job(context, hand_over(context, held))
    assert len(set(first) & set(second)) == 1
    assert outcome_of(context, held.job_id) == expected


@pytest.mark.parametrize("stale_first", [True, False])
def test_a_worker_that_wakes_late_publishes_nothing(context, held, expected, stale_first):
    successor = hand_over(context, held)
    for attempt in (held, successor) if stale_first else (successor, held):
        run_job(context, attempt)
        assert n_models(context, held) == (not stale_first or attempt == successor)
    assert outcome_of(context, held.job_id) == expected


def test_a_commit_that_an_outage_undoes_is_repeated(context, held, expected, monkeypatch):
    monkeypatch.setattr(run.time, "sleep", lambda seconds: None)
    outages = [OperationalError("COMMIT", None, Exception("the server went away"))]

    def refuse(connection):
        if outages and connection.get_execution_options().get("durable"):
            connection.connection.rollback()
            raise outages.pop()

    event.listen(context.database.engine, "commit", refuse)
    run_job(context, held)
    event.remove(context.database.engine, "commit", refuse)
    assert (outages, n_models(context, held)) == ([], 1)
    assert outcome_of(context, held.job_id) == expected


@pytest.mark.parametrize(("n_outages", "state"), [(2, "succeeded"), (99, "failed")])
def test_the_file_store_is_waited_for_but_not_for_ever(
    context, held, monkeypatch, n_outages, state
):
    monkeypatch.setattr(run, "_PAUSES", [0.001] * 3)
    outages = [Unavailable("storage_unavailable", "It is away.")] * n_outages

    def fail_while_away(n_run):
        if outages:
            raise outages.pop()

    with watching_tasks(fail_while_away):
        run_job(context, held)
    job = job_of(context, held.job_id)
    assert (job.state, job.attempt) == (state, 1)
    assert state == "succeeded" or job.error["code"] == "storage_unavailable"


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), "disk_full"),
        (MemoryError(), "out_of_memory"),
        (InvalidInput("own_code", "Its own reason."), "own_code"),
        (KeyError("a cell's value"), "internal_error"),
    ],
)
def test_a_job_that_cannot_finish_says_why(context, held, monkeypatch, error, code):
    def save(model, file):
        file.write(b"half a model")
        raise error

    monkeypatch.setattr("treefold.operations.models.artifacts.save_model", save)
    run_job(context, held)
    job = job_of(context, held.job_id)
    assert (job.state, job.error["code"], n_models(context, held)) == ("failed", code, 0)
    assert "cell" not in job.error["detail"]
    assert not [key for key in context.artifacts.files("models") if key.endswith(".partial")]
