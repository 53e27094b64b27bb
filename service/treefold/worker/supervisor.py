"""Hands jobs to processes, keeps their leases, and takes jobs back from processes that are gone."""

import logging
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import wait

from sqlalchemy.orm import Session

from treefold.errors import Unavailable, summary_of
from treefold.operations.context import Context
from treefold.store import queue
from treefold.worker.cleanup import keep_cleaning_up
from treefold.worker.job_process import JobProcess
from treefold.worker.pool import JobPool

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
# Renewing is also how a cancellation is noticed. A process that stops by itself within the grace
# stays warm; together the two keep a cancelled job's CPU for well under 2 s.
_RENEW_SECONDS = 0.4
_GRACE_SECONDS = 0.6
_WARN_SECONDS = 0.5


class Supervisor:
    def __init__(
        self, context: Context, first: JobProcess | None = None, only: set[str] | None = None
    ) -> None:
        """`first` is a process that was started earlier, to import beside this process.

        Given `only`, a set of job ids that may still grow, it leaves the rest of the queue alone.
        """
        self._thread = threading.Thread(target=self._run, name="supervisor", daemon=True)
        self._context, self._settings = context, context.settings
        self._only = only
        self._pool = JobPool(context.settings, first, may_add_one=only is None)
        self._pool.fill()
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self._stopping = threading.Event()
        # What is still to be written about attempts that have ended; an outage only delays it.
        self._endings: deque[Callable[[Session], None]] = deque()
        self._renew_at = self._take_over_from = self._warn_at = 0.0
        self._was_compiling = True  # A worker that was killed may have left its mark on jobs.
        context.job_listeners.append(self._ring)

    def _ring(self) -> None:
        if threading.current_thread() is not self._thread:
            with suppress(OSError):
                self._ringer.send(b".")

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Running jobs go back to the queue, with no attempt used up."""
        self._stopping.set()
        self._ring()
        self._thread.join()

    def _run(self) -> None:
        cleaning = (self._context, self._stopping)
        threading.Thread(
            target=keep_cleaning_up, args=cleaning, name="cleanup", daemon=True
        ).start()
        while not self._stopping.is_set():
            try:
                self._take_turn()
                self._report(self._pool.fault)
            except Unavailable as error:
                self._report(error.detail.partition(". ")[0])
                if time.monotonic() > self._take_over_from:
                    logger.warning("The worker is waiting: %s", error)
                # No lease could be renewed meanwhile, so give live workers the time to do it.
                self._take_over_from = time.monotonic() + 1 + self._settings.lease_seconds
                self._stopping.wait(_RENEW_SECONDS)
            except Exception as error:
                logger.exception("The worker met an unexpected error, and will go on")
                self._report(summary_of(error))
                self._stopping.wait(1)
        self._shut_down()

    def _report(self, cause: str | None) -> None:
        """Say why no job can start: in the log, in readiness and on the jobs that wait."""
        fault = cause and f"The workers cannot run jobs: {cause}."
        is_news = fault != self._context.worker_fault
        if is_news:
            self._context.worker_fault = fault
            self._context.jobs_changed()
            if fault:
                logger.error("%s", fault)
        if fault and (is_news or time.monotonic() >= self._warn_at):
            # The database may be the very cause, which the log has by now.
            with suppress(Exception), self._context.database.begin(durable=False) as db:
                queue.warn_waiting(db, fault)
            self._warn_at = time.monotonic() + _WARN_SECONDS

    def _take_turn(self) -> None:
        was_rung = self._listen()
        self._end_overdue_processes()
        self._pool.fill()
        self._write_endings()
        self._hand_out_jobs(was_rung)
        if time.monotonic() >= self._renew_at:
            self._renew_leases()
            self._take_over_from_silent_workers()
            self._mark_waiting_jobs()
            self._renew_at = time.monotonic() + min(
                _RENEW_SECONDS, self._settings.lease_seconds / 4
            )

    def _mark_waiting_jobs(self) -> None:
        is_compiling = any(process.is_compiling for process in self._pool.processes)
        if is_compiling or self._was_compiling:
            with self._context.database.begin(durable=False) as db:
                queue.mark_waiting(db, is_compiling)
        self._was_compiling = is_compiling

    def _listen(self) -> bool:
        processes = list(self._pool.processes)
        ready = wait([self._bell, *(process.pipe for process in processes)], _POLL_SECONDS)
        for process in processes:
            if process.pipe not in ready:
                continue
            if process.receive():
                if process.claim:
                    self._context.jobs_changed()
            else:
                cause = f"the job process {self._pool.remove(process)}"
                if process.claim:
                    self._endings.append(partial(self._abandon, claim=process.claim, cause=cause))
        return self._bell in ready and bool(self._bell.recv(4096))

    def _abandon(self, db: Session, claim: queue.Claim, cause: str) -> None:
        queue.abandon(db, claim, self._settings.max_attempts, cause, self._settings.lease_seconds)
        about = {"job_id": claim.job_id, "attempt": claim.attempt}
        logger.warning("The job lost an attempt: %s", cause, extra=about)

    def _end_overdue_processes(self) -> None:
        for process in list(self._pool.processes):
            if process.claim and process.seconds_busy > self._settings.job_seconds:
                self._pool.remove(process)
                self._endings.append(partial(self._time_out, claim=process.claim))
            elif (
                process.lost_lease_at and time.monotonic() > process.lost_lease_at + _GRACE_SECONDS
            ):
                self._pool.remove(process)

    def _time_out(self, db: Session, claim: queue.Claim) -> None:
        detail = (
            f"The job ran for the {self._settings.job_seconds:g} s that TREEFOLD_JOB_SECONDS allows. "
            "Use fewer candidates, folds or trees, or raise the setting."
        )
        queue.fail(db, claim, "time_limit", detail)
        logger.warning("The job failed with time_limit", extra={"job_id": claim.job_id})

    def _write_endings(self) -> None:
        while self._endings:
            write = self._endings.popleft()
            try:
                with suppress(queue.LeaseLost), self._context.database.begin() as db:
                    write(db)
            except Unavailable:
                self._endings.appendleft(write)
                raise
            self._context.jobs_changed()

    def _hand_out_jobs(self, expects_work: bool) -> None:
        database = self._context.database
        for process in [each for each in self._pool.processes if each.is_free]:
            only_short = self._pool.is_full
            if not expects_work:  # Looking takes no lock, unlike claiming.
                with database.read() as db:
                    if not queue.has_work(db, only_short):
                        return
            # If a power cut undoes a claim, the job is still queued, and can publish only once.
            with database.begin(durable=False) as db:
                job_ids: list[str | None] = [None] if self._only is None else list(self._only)
                claims = (
                    queue.claim(db, self._settings.lease_seconds, each, only_short)
                    for each in job_ids
                )
                claim = next(filter(None, claims), None)
            if claim is None:
                return
            process.start(claim, is_extra=only_short)
            expects_work = False

    def _renew_leases(self) -> None:
        for process in self._pool.processes:
            if process.claim and not process.lost_lease_at:
                try:
                    with self._context.database.begin(durable=False) as db:
                        queue.renew(db, process.claim, self._settings.lease_seconds)
                except queue.LeaseLost:
                    process.lost_lease_at = time.monotonic()

    def _take_over_from_silent_workers(self) -> None:
        with self._context.database.read() as db:
            if time.monotonic() < self._take_over_from or not queue.expired(db):
                return
        with self._context.database.begin() as db:
            for claim in queue.expired(db, lock=True):
                self._abandon(db, claim, "its worker went silent")
        self._context.jobs_changed()

    def _shut_down(self) -> None:
        self._context.job_listeners.remove(self._ring)
        for process in self._pool.processes:
            process.kill()
            if process.claim:
                self._endings.append(partial(queue.release, held=process.claim))
        try:
            self._write_endings()
        except Unavailable as error:
            logger.warning("Running jobs go back to the queue when their leases end: %s", error)
        self._bell.close()
        self._ringer.close()
