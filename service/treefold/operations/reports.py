"""A model's report: worked out on the first request, and then kept."""

import threading
from collections import defaultdict
from contextlib import suppress

from sqlalchemy import select

from treefold.core.threads import all_cores
from treefold.errors import NotFound
from treefold.learning.evidence import Evidence, recover_evidence
from treefold.learning.model import Model
from treefold.learning.reporting.report import build_report
from treefold.operations.context import Context
from treefold.operations.models import get_model, model_row, open_model
from treefold.operations.training import open_workbench, read_evidence
from treefold.schemas.models import ModelDetails
from treefold.schemas.reports import Report
from treefold.schemas.training import Candidate, Plan, TrainingResult
from treefold.store.rows import CandidateRow


def _report_locks(context: Context) -> dict[str, threading.Lock]:
    return defaultdict(threading.Lock)


def get_report(context: Context, ref: str) -> Report:
    with context.database.read() as db:
        model_id = model_row(db, ref).id
    key, locks = f"models/{model_id}/report.json", context.part(_report_locks)
    # Requests that arrive together wait for one report, rather than each making its own.
    with locks[model_id]:
        try:
            with context.artifacts.open(key) as file:
                return Report.model_validate_json(file.read())
        except FileNotFoundError:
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
    return build_report(
        details.id,
        model,
        TrainingResult.model_validate(details.result),
        details.plan["refit_on_all"],
        evidence_of(context, details, model),
        candidates,
        details.warnings,
        context.settings.threads or all_cores(),
    )


def evidence_of(context: Context, details: ModelDetails, model: Model) -> Evidence:
    """What the model's job kept; failing that, what its dataset can still tell; or else nothing."""
    with suppress(FileNotFoundError):
        return read_evidence(context, details.id)
    with suppress(NotFound, FileNotFoundError):
        plan = Plan.model_validate(details.plan)
        bench = open_workbench(context, plan, context.settings.threads or all_cores())
        return recover_evidence(bench, model, details.result["params"])
    return {}
