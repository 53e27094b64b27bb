from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.jobs import add_job, claim, job_of
from treefold.store import queue


def test_rival_workers_take_each_job_once(context):
    job_ids = [add_job(context) for _ in range(40)]
    with ThreadPoolExecutor(4) as pool:
        shares = list(pool.map(lambda _: list(iter(lambda: claim(context), None)), range(4)))
    assert sorted(held.job_id for share in shares for held in share) == sorted(job_ids)


def test_the_oldest_job_goes_first_unless_one_is_asked_for(context):
    first, second, third = (add_job(context) for _ in range(3))
    assert claim(context, job_id=second) == (second, 1)
    assert claim(context, job_id=second) is None
    assert [claim(context).job_id for _ in range(2)] == [first, third]


def test_a_lease_expires_unless_it_is_renewed(context):
    add_job(context)
    held = claim(context, lease_seconds=-1)
    with context.database.begin() as db:
        assert queue.expired(db, lock=True) == [held]
        queue.renew(db, held, 60)
        assert queue.expired(db) == []


def test_only_lost_processes_use_up_attempts(context):
    job_id = add_job(context)
    for ending in ["released"] * 4 + ["lost"] * 3:
        held = claim(context)
        with context.database.begin() as db:
            if ending == "released":
                queue.release(db, held)
            else:
                queue.abandon(db, held, 3, "it was killed")
    job = job_of(context, job_id)
    assert (job.state, job.attempt, job.error["code"]) == ("failed", 7, "too_many_attempts")
    assert "3 attempts" in job.error["detail"] and "it was killed" in job.error["detail"]


@pytest.mark.parametrize(
    "late",
    [
        lambda db, held: queue.finish(db, held, "succeeded"),
        lambda db, held: queue.renew(db, held, 60),
        lambda db, held: queue.abandon(db, held, 3, ""),
        queue.release,
    ],
)
def test_an_earlier_attempt_can_change_nothing(context, late):
    job_id = add_job(context)
    stale = claim(context)
    with context.database.begin() as db:
        queue.release(db, stale)
    claim(context)
    with pytest.raises(queue.LeaseLost), context.database.begin() as db:
        late(db, stale)
    job = job_of(context, job_id)
    assert (job.state, job.attempt, job.attempts_lost) == ("running", 2, 0)


def test_a_waiting_job_keeps_the_latest_warning_about_its_workers_until_it_starts(context):
    own = {"code": "small_table", "message": "Few rows."}
    job_id = add_job(context, warnings=[own])
    for cause in ("one", "two", "two"):
        with context.database.begin() as db:
            queue.warn_waiting(db, cause)
    assert job_of(context, job_id).warnings == [own, {"code": "workers_failing", "message": "two"}]
    claim(context)
    assert job_of(context, job_id).warnings == [own]
