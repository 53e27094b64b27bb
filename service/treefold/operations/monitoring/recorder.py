"""Take note of an API process's predictions without making them wait.

A request only appends to a queue. One thread turns the queue into counts and writes those to the
database. While a write is held up another counts, so that rows are let go of even in an outage.
"""

import logging
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from treefold.errors import DamagedFile, Unavailable
from treefold.learning.model.model import Model
from treefold.operations.context import Context
from treefold.operations.monitoring.counts import HOUR, Counted, add_counts
from treefold.operations.monitoring.meters import meter_of
from treefold.operations.monitoring.outcomes import (
    ROWS_PER_STATEMENT,
    Answer,
    as_answers,
    keep_answers,
)
from treefold.schemas.common import Notice

logger = logging.getLogger(__name__)

# A write takes the interpreter's lock from the event loop many times, so writes are as few as the
# promise of figures within 5 s allows.
_SECONDS_BETWEEN_WRITES, _SECONDS_BETWEEN_COUNTS = 3.5, 2.0
_SECONDS_TO_STOP = 5.0
# Past these, monitoring loses rows rather than let memory grow: about 256 MB each.
_MOST_WAITING_CELLS = 32_000_000
_MOST_WAITING_ANSWER_BYTES = 256 << 20
_CELLS_PER_REQUEST, _BYTES_PER_ANSWER = 64, 250  # What the Python objects weigh.


# As `note` takes them, with the time after the id. A named tuple is slower to make.
_Request = tuple[str, float, Model, np.ndarray, np.ndarray, Sequence[Notice], Sequence[str] | None]


class Recorder:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._is_on = context.settings.monitoring
        self._requests: deque[_Request] = deque()
        self._n_cells = self._n_answer_bytes = self._n_lost = 0
        self._counted: dict[tuple[str, int], Counted] = {}  # By model and hour.
        self._answers: dict[str, list[Answer]] = {}  # By model, earliest first.
        self._counting, self._writing = threading.Lock(), threading.Lock()
        self._sharing = threading.Lock()  # Of what those two hand over; never held for long.
        self._stopping = threading.Event()
        self._writer = self._thread(self.flush, _SECONDS_BETWEEN_WRITES)

    def start(self) -> None:
        self._thread(self._count_if_held_up, _SECONDS_BETWEEN_COUNTS).start()
        self._writer.start()

    def stop(self) -> None:
        """Writes what is left, unless the database keeps it waiting."""
        self._stopping.set()
        self._writer.join(_SECONDS_TO_STOP)

    def note(
        self,
        model_id: str,
        model: Model,
        matrix: np.ndarray,
        values: np.ndarray,
        warnings: Sequence[Notice],
        ids: Sequence[str] | None,
    ) -> None:
        """Takes no lock. A race can only misjudge the queue's size until the next count."""
        if self._n_cells > _MOST_WAITING_CELLS:
            self._n_lost += len(matrix)
        elif self._is_on:
            self._n_cells += matrix.size + values.size + _CELLS_PER_REQUEST
            self._requests.append((model_id, time.time(), model, matrix, values, warnings, ids))

    def flush(self) -> None:
        """Write all that has been noted. In an outage it raises, and keeps the rest for later."""
        self._count()
        with self._writing:
            self._write_counts()
            self._write_answers()

    def _thread(self, step: Callable[[], None], seconds: float) -> threading.Thread:
        def repeat() -> None:
            is_last = was_away = False
            while not is_last:
                is_last = self._stopping.wait(seconds)
                try:
                    step()
                    was_away = False
                except Unavailable as error:
                    if not was_away:
                        logger.warning("Monitoring is waiting: %s", error)
                    was_away = True
                except Exception:
                    logger.exception("Monitoring met an unexpected error")

        return threading.Thread(target=repeat, name="monitoring", daemon=True)

    def _count_if_held_up(self) -> None:
        if self._writing.locked() or self._n_cells > _MOST_WAITING_CELLS // 4:
            self._count()

    def _count(self) -> None:
        with self._counting:
            groups = defaultdict(list)
            self._n_cells = 0
            for _ in range(len(self._requests)):
                request = self._requests.popleft()
                groups[request[0], int(request[1] // HOUR)].append(request)
            for (model_id, hour), requests in groups.items():
                self._count_group(model_id, hour, requests)
            if n_lost := self._n_lost:
                self._n_lost = 0
                logger.warning(
                    "Monitoring left out %d rows, as it fell behind or lacks a file", n_lost
                )

    def _count_group(self, model_id: str, hour: int, requests: list[_Request]) -> None:
        _, times, models, matrices, values, warnings, ids = zip(*requests, strict=True)
        for at, lines, row_ids in zip(times, values, ids, strict=True) if any(ids) else ():
            if row_ids:
                self._hold_answers(model_id, at, row_ids, lines)
        if not (n_rows := sum(map(len, matrices))):
            return
        try:
            meter = meter_of(self._context.artifacts, model_id)
        except FileNotFoundError:  # The model has been deleted.
            return
        except (Unavailable, DamagedFile):
            self._n_lost += n_rows
            return
        counts = meter.count(
            models[0], np.concatenate(matrices), np.concatenate(values), chain(*warnings)
        )
        self._hold_counts((model_id, hour), Counted(n_rows, counts))

    def _hold_counts(self, key: tuple[str, int], new: Counted) -> None:
        with self._sharing:
            self._counted[key] = new.plus(self._counted[key]) if key in self._counted else new

    def _hold_answers(
        self, model_id: str, at: float, ids: Sequence[str], values: np.ndarray
    ) -> None:
        if self._n_answer_bytes > _MOST_WAITING_ANSWER_BYTES:
            self._n_lost += len(ids)
            return
        new = as_answers(ids, at, values)
        with self._sharing:
            self._n_answer_bytes += _weight(new)
            self._answers.setdefault(model_id, []).extend(new)

    def _write_counts(self) -> None:
        for model_id, hour in list(self._counted):
            with self._sharing:
                counted = self._counted.pop((model_id, hour))
            try:
                meter = meter_of(self._context.artifacts, model_id)
                with self._context.database.begin(durable=False) as db:
                    add_counts(db, model_id, meter, hour, counted)
            except Unavailable:
                self._hold_counts((model_id, hour), counted)
                raise

    def _write_answers(self) -> None:
        """In short transactions, since on SQLite every other writer waits for each."""
        for model_id, waiting in list(self._answers.items()):
            for _ in range(0, len(waiting), ROWS_PER_STATEMENT):
                piece = waiting[:ROWS_PER_STATEMENT]
                with self._context.database.begin(durable=False) as db:
                    keep_answers(db, model_id, piece)
                with self._sharing:
                    self._n_answer_bytes -= _weight(piece)
                    del waiting[: len(piece)]
                    if not waiting:
                        del self._answers[model_id]


def _weight(answers: list[Answer]) -> int:
    return len(answers) * (len(answers[0].slots) + _BYTES_PER_ANSWER)
