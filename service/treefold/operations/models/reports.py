"""A model's report: worked out on the first request, and then kept."""

from sqlalchemy import select

from treefold.errors import DamagedFile
from treefold.learning.report.report import build_report
from treefold.operations.context import Context
from treefold.operations.models.artifacts import model_key, read_record
from treefold.operations.models.registry import get_model, open_model
from treefold.schemas.models import ModelDetails
from treefold.schemas.reports import Report
from treefold.schemas.training import Candidate
from treefold.store.model_refs import model_row
from treefold.store.rows import CandidateRow


def get_report(context: Context, ref: str) -> Report:
    with context.database.read() as db:
        model_id = model_row(db, ref).id
    key, locks = model_key(model_id, "report.json"), context.report_locks
    # Requests that arrive together wait for one report, rather than each making its own.
    with locks[model_id]:
        try:
            with context.artifacts.open(key) as file:
                return Report.model_validate_json(file.read())
        except DamagedFile:  # Also one that has not been made yet.
            report = _make_report(context, get_model(context, model_id))
            with context.artifacts.write(key) as file:
                file.write(report.model_dump_json().encode())
            return report
        finally:
            locks.pop(model_id, None)


def _make_report(context: Context, details: ModelDetails) -> Report:
    with context.database.read() as db:
        query = (
            select(CandidateRow).filter_by(job_id=details.job_id).order_by(CandidateRow.position)
        )
        candidates = [Candidate.model_validate(row) for row in db.scalars(query)]
    _, model = open_model(context, details.id)
    held_out = read_record(context.artifacts, details.id, model).holdout
    return build_report(details, model, held_out, candidates, context.n_threads)
