"""Answers that are kept under callers' ids, what really happened, and the scores of the two."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import and_, delete, func, select
from sqlalchemy.orm import Session

from treefold.errors import InvalidInput, TooLarge, listed
from treefold.learning.scores.live import live_scores, read_outcome
from treefold.operations.context import Context
from treefold.operations.datasets.datasets import get_dataset, iter_tables_for, load_table_for
from treefold.operations.models.registry import get_model, open_model
from treefold.operations.monitoring.counts import HOUR, lock_model
from treefold.schemas.datasets import Dataset
from treefold.schemas.models import ModelDetails
from treefold.schemas.monitoring import (
    MOST_ID_CHARACTERS,
    MOST_OUTCOMES,
    LiveScores,
    OutcomesRequest,
    RecordedOutcomes,
)
from treefold.schemas.training import Scores
from treefold.store.rows.main import ModelRow, storable
from treefold.store.rows.monitoring import AnswerRow, OutcomeRow
from treefold.store.upserts import upsert
from treefold.tables.features.encoder import Encoder
from treefold.tables.features.feature import Feature
from treefold.tables.table import Table

Item = TypeVar("Item")

ROWS_PER_STATEMENT = 5_000
_MOST_SCORED, _MOST_SCORED_CELLS = 100_000, 5_000_000
_UNMATCHED_SHOWN = 20


class Answer(NamedTuple):
    row_id: str
    answered_at: float
    slots: bytes


def pieces(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """Each for a transaction of its own, since on SQLite every other writer waits for one."""
    for start in range(0, len(items), ROWS_PER_STATEMENT):
        yield items[start : start + ROWS_PER_STATEMENT]


def keep_answers(db: Session, model_id: str, answers: Sequence[Answer]) -> None:
    """The latest answer for an id replaces any other, whichever process writes first."""
    if lock_model(db, model_id) is None:
        return
    latest = {storable(each.row_id): each for each in answers}
    insert = upsert(db, AnswerRow)
    statement = insert.on_conflict_do_update(
        index_elements=["model_id", "row_id"],
        set_={name: insert.excluded[name] for name in ("answered_at", "slots")},
        where=AnswerRow.answered_at <= insert.excluded.answered_at,
    )
    rows = [{"model_id": model_id, **each._asdict()} for each in latest.values()]
    db.connection().execute(statement, rows)


def record_outcomes(context: Context, ref: str, request: OutcomesRequest) -> RecordedOutcomes:
    """One without an answer is kept too, since another process may be about to write that."""
    model = get_model(context, ref)
    targets, given = Encoder.from_plain(model.targets).features, {}
    for row, (row_id, by_target) in enumerate(_rows_of(context, request, targets)):
        given[storable(str(row_id))] = read_outcome(targets, by_target, row, request.new_classes)
    versions = select(ModelRow.id).filter_by(name=model.name)
    answered = select(AnswerRow.row_id).where(AnswerRow.model_id.in_(versions))
    matched: set[str] = set()
    for ids in pieces(sorted(given)):  # In one order, so that two requests cannot deadlock.
        with context.database.begin() as db:
            _write_outcomes(db, model.name, {each: given[each] for each in ids})
            matched.update(db.scalars(answered.where(AnswerRow.row_id.in_(ids))))
    unmatched = [each for each in given if each not in matched][:_UNMATCHED_SHOWN]
    return RecordedOutcomes(n_rows=len(given), n_matched=len(matched), unmatched_ids=unmatched)


def _rows_of(
    context: Context, request: OutcomesRequest, targets: list[Feature]
) -> Iterator[tuple[object, dict[str, Any]]]:
    names = [each.name for each in targets]
    if request.dataset_id is None:
        by_target = (_by_target(value, names, row) for row, value in enumerate(request.values))
        return zip(request.ids, by_target, strict=True)
    dataset = get_dataset(context, request.dataset_id)
    if dataset.n_rows > MOST_OUTCOMES:
        raise TooLarge("too_many_rows", f"Send up to {MOST_OUTCOMES:,} outcomes at a time.")
    table = load_table_for(context, dataset, targets, names)
    if absent := [name for name in names if name not in table.arrays]:
        raise InvalidInput("missing_target", f"The dataset lacks the target {listed(absent)}.")
    [ids] = iter_ids(context, dataset, request.id_column, dataset.n_rows)
    return zip(ids, pa.table(table.arrays).to_pylist(), strict=True)


def iter_ids(context: Context, dataset: Dataset, name: str, size: int) -> Iterator[list[str]]:
    """A column as the file spells it, `size` rows at a time."""
    Table(pa.table({}), dataset.columns).column(name)  # Refuses a name that is not there.
    as_text, start = Feature(name, "category", [""], conventions={"missing": []}), 0
    for table in iter_tables_for(context, dataset, [as_text], [name], size):
        ids = pc.cast(table.values(name), pa.string()).fill_null("").to_pylist()
        for row, each in enumerate(ids, start):
            if not 0 < len(each) <= MOST_ID_CHARACTERS:
                detail = (
                    f"Row {row}, column {name!r}: an id has 1 to {MOST_ID_CHARACTERS} characters."
                )
                raise InvalidInput("invalid_value", detail)
        start += len(ids)
        yield ids


def as_answers(ids: Sequence[str], answered_at: float, values: np.ndarray) -> list[Answer]:
    lines = zip(ids, values.astype("<f8", copy=False), strict=True)
    return [Answer(row_id, answered_at, line.tobytes()) for row_id, line in lines]


def _by_target(value: object, names: list[str], row: int) -> dict[str, Any]:
    if value is None or (len(names) == 1 and not isinstance(value, dict)):
        return dict.fromkeys(names, value)
    if not isinstance(value, dict) or not value.keys() >= set(names):
        raise InvalidInput(
            "missing_target", f"Row {row} must be an object with a value for {listed(names)}."
        )
    return value


def _write_outcomes(db: Session, name: str, by_id: dict[str, dict[str, Any] | None]) -> None:
    posted_at, insert = time.time(), upsert(db, OutcomeRow)
    rows = [
        {"name": name, "row_id": row_id, "posted_at": posted_at, "by_target": by_target}
        for row_id, by_target in by_id.items()
        if by_target
    ]
    if rows:
        replaced = {column: insert.excluded[column] for column in ("posted_at", "by_target")}
        statement = insert.on_conflict_do_update(index_elements=["name", "row_id"], set_=replaced)
        db.connection().execute(statement, rows)
    if withdrawn := [row_id for row_id, by_target in by_id.items() if not by_target]:
        db.execute(delete(OutcomeRow).filter_by(name=name).where(OutcomeRow.row_id.in_(withdrawn)))


def score_outcomes(context: Context, details: ModelDetails, hours: range) -> LiveScores:
    oldest = max(hours.start * HOUR, time.time() - context.settings.answer_days * 24 * HOUR)
    in_period = and_(
        AnswerRow.model_id == details.id, AnswerRow.answered_at.between(oldest, hours.stop * HOUR)
    )
    n_slots = sum(len(each["categories"] or [None]) for each in details.targets)
    pairs = (
        select(AnswerRow.slots, OutcomeRow.by_target)
        .join(
            OutcomeRow, and_(OutcomeRow.name == details.name, OutcomeRow.row_id == AnswerRow.row_id)
        )
        # An id may be used again, and last month's outcome says nothing of this month's answer.
        .where(in_period, OutcomeRow.posted_at >= AnswerRow.answered_at)
        .order_by(AnswerRow.answered_at.desc(), AnswerRow.row_id)
        .limit(min(_MOST_SCORED, _MOST_SCORED_CELLS // n_slots))
    )
    with context.database.read() as db:
        n_answers = db.execute(select(func.count()).where(in_period)).scalar_one()
        found = db.execute(pairs).all()
    result, n_rows, metrics = details.training_result, 0, Scores()
    if found:
        values = np.frombuffer(b"".join(each.slots for each in found), "<f8").reshape(-1, n_slots)
        outcomes, model = [each.by_target for each in found], open_model(context, details.id)[1]
        n_rows, metrics = live_scores(model, values, outcomes, result.scoring)
    return LiveScores(
        n_answers=n_answers,
        n_rows=n_rows,
        scoring=result.scoring,
        metrics=metrics,
        holdout=result.holdout,
    )
