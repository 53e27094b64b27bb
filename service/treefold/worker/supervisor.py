"""Hands jobs to trainers, keeps their leases, and ends a trainer whose job is no longer ours."""

import logging
import socket
import threading
import time
from contextlib import suppress
from multiprocessing.connection import wait

from treefold.operations.context import Context
from treefold.operations.running import fail_job
from treefold.store import queue
from treefold.worker.trainer import Trainer

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_RENEW_SECONDS = 0.5


class Supervisor(threading.Thread):
    def __init__(self, context: Context) -> None:
        super().__init__(name="supervisor", daemon=True)
        self._context = context
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self._stopping = False
        self._renewed_at = 0.0
        self._trainers = [Trainer(context.settings) for _ in range(context.settings.workers)]
        context.job_listeners.append(self._ring)

    def _ring(self) -> None:
        with suppress(OSError):
            self._ringer.send(b".")

    def stop(self) -> None:
        self._stopping = True
        self._ring()
        self.join()

    def run(self) -> None:
        while not self._stopping:
            try:
                self._listen()
                self._renew_leases()
                self._hand_out_jobs()
            except Exception:
                logger.exception("The worker could not reach the queue, and will try again")
                time.sleep(1)
        for trainer in self._trainers:
            trainer.kill()
            self._release(trainer)
        self._bell.close()
        self._ringer.close()

    def _listen(self) -> None:
        ready = wait([self._bell, *(trainer.pipe for trainer in self._trainers)], _POLL_SECONDS)
        if self._bell in ready:
            self._bell.recv(4096)
        for trainer in [each for each in self._trainers if each.pipe in ready]:
            try:
                trainer.pipe.recv()
                trainer.claim, trainer.is_ready = None, True
            except (EOFError, OSError):
                self._replace(trainer)
                self._release(trainer)
            self._context.jobs_changed()

    def _replace(self, trainer: Trainer) -> None:
        trainer.kill()
        self._trainers[self._trainers.index(trainer)] = Trainer(self._context.settings)

    def _release(self, trainer: Trainer) -> None:
        if trainer.claim:
            with suppress(queue.LeaseLost), self._context.database.begin() as db:
                queue.release(db, trainer.claim)

    def _renew_leases(self) -> None:
        if time.monotonic() - self._renewed_at < _RENEW_SECONDS:
            return
        self._renewed_at = time.monotonic()
        for trainer in list(self._trainers):
            if trainer.claim is None:
                continue
            try:
                with self._context.database.begin() as db:
                    queue.renew(db, trainer.claim, self._context.settings.lease_seconds)
            except queue.LeaseLost:
                if not trainer.pipe.poll(0.1):  # It may just have finished the job itself.
                    self._replace(trainer)

    def _hand_out_jobs(self) -> None:
        database, settings = self._context.database, self._context.settings
        for trainer in [each for each in self._trainers if each.is_ready]:
            with database.read() as db:
                if not queue.has_work(db):
                    return
            with database.begin() as db:
                claim = queue.claim(db, settings.lease_seconds)
            if claim and claim.attempt > settings.max_attempts:
                detail = (
                    f"The job's process died {settings.max_attempts} times, perhaps out of memory."
                )
                fail_job(self._context, claim, "too_many_attempts", detail)
            elif claim:
                trainer.start(claim)
