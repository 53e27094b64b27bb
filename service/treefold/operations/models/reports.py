"""A model's report: worked out on the first request, and then kept."""

from contextlib import suppress

from pydantic import TypeAdapter
from sqlalchemy import select

from treefold.errors import DamagedFile, MissingFile
from treefold.learning.report.report import build_report
from treefold.operations.context import Context
from treefold.operations.models.artifacts import model_key, read_record
from treefold.operations.models.registry import get_model, open_model
from treefold.schemas.models import ModelDetails
from treefold.schemas.reports import Report
from treefold.schemas.results import Candidate
from treefold.store.model_refs import model_row
from treefold.store.rows.main import CandidateRow

_REPORT_FILE = "report.json"
_CANDIDATES, _CANDIDATES_FILE = TypeAdapter(list[Candidate]), "candidates.json"


def get_report(context: Context, ref: str) -> Report:
    with context.database.read() as db:
        model_id = model_row(db, ref).id
    key, locks = model_key(model_id, _REPORT_FILE), context.report_locks
    # Requests that arrive together wait for one report, rather than each making its own.
    with locks[model_id]:
        try:
            with context.artifacts.open(key) as file:
                return Report.model_validate_json(file.read())
        except DamagedFile:  # Also one that has not been made yet.
            report = _make_report(context, get_model(context, model_id))
            keep_report(context, report)
            return report
        finally:
            locks.pop(model_id, None)


def keep_report(context: Context, report: Report) -> None:
    with context.artifacts.write(model_key(report.model_id, _REPORT_FILE)) as file:
        file.write(report.model_dump_json().encode())


def keep_candidates(context: Context, model_id: str, job_id: str) -> None:
    """Before a job is deleted, since its model's report draws curves through them."""
    if candidates := _candidates_of(context, job_id):
        with context.artifacts.write(model_key(model_id, _CANDIDATES_FILE)) as file:
            file.write(_CANDIDATES.dump_json(candidates))


def _candidates_of(context: Context, job_id: str | None) -> list[Candidate]:
    query = select(CandidateRow).filter_by(job_id=job_id).order_by(CandidateRow.position)
    with context.database.read() as db:
        return [Candidate.model_validate(row) for row in db.scalars(query)]


def _make_report(context: Context, details: ModelDetails) -> Report:
    if not (candidates := _candidates_of(context, details.job_id)):
        key = model_key(details.id, _CANDIDATES_FILE)
        with suppress(MissingFile), context.artifacts.open(key) as file:
            candidates = _CANDIDATES.validate_json(file.read())
    _, model = open_model(context, details.id)
    held_out = read_record(context.artifacts, details.id, model).holdout
    return build_report(details, model, held_out, candidates, context.n_threads)
