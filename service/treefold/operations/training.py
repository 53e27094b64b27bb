"""Submit and run searches and trainings."""

import io
import platform
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from importlib.metadata import version

import numpy as np
from sqlalchemy.orm import Session

import treefold
from treefold.errors import InvalidInput
from treefold.learning.evidence import Evidence
from treefold.learning.pipeline import Outcome, run_pipeline
from treefold.learning.planning import make_plan, marker_columns
from treefold.learning.workbench import Workbench
from treefold.operations.attempts import Attempt, Finished
from treefold.operations.context import Context
from treefold.operations.datasets import get_dataset, load_table
from treefold.operations.drift import keep_drift_reference
from treefold.operations.jobs import get_job
from treefold.operations.models import model_key, register_model
from treefold.operations.queueing import enqueue
from treefold.schemas.datasets import Dataset
from treefold.schemas.jobs import Job, JobKind
from treefold.schemas.parameters import ACCEPTED
from treefold.schemas.training import LearningRequest, Plan, SearchRequest
from treefold.store.candidates import add_candidates
from treefold.store.rows import ModelRow, new_id
from treefold.tables.encoding import Encoding


def submit(context: Context, request: LearningRequest) -> Job:
    dataset = get_dataset(context, request.dataset_id)
    request = _inherit_parameters(context, request)
    plan, warnings = make_plan(
        request, dataset, partial(load_table, context, dataset), context.settings
    )
    kind: JobKind = "search" if isinstance(request, SearchRequest) else "training"
    return enqueue(context, kind, dataset.id, request, plan, warnings)


def _inherit_parameters(context: Context, request: LearningRequest) -> LearningRequest:
    """Take over what the earlier job was given or chose, but not its algorithm's defaults."""
    if request.params_from_job is None:
        return request
    earlier = get_job(context, request.params_from_job)
    if earlier.result is None or "best_params" not in earlier.result:
        raise InvalidInput(
            "no_winner",
            f"params_from_job needs a search that has succeeded; {earlier.id} is a {earlier.kind} "
            f"in state {earlier.state!r}.",
        )
    given = "algorithm" in request.model_fields_set
    algorithm = request.algorithm if given else earlier.result["algorithm"]
    chosen = earlier.plan["params"] | earlier.result["best_params"]
    algorithms = algorithm if isinstance(algorithm, list) else [algorithm]
    known = {name for each in algorithms for name in ACCEPTED[each]}
    # A comparison's `params` may hold some that its winner never used.
    known &= set(ACCEPTED[earlier.result["algorithm"]])
    params = {name: value for name, value in chosen.items() if name in known}
    return request.model_copy(update={"algorithm": algorithm, "params": params | request.params})


def open_workbench(context: Context, plan: Plan, n_threads: int) -> Workbench:
    return _workbench_on(context, get_dataset(context, plan.dataset_id), plan, n_threads)


def _workbench_on(context: Context, dataset: Dataset, plan: Plan, n_threads: int) -> Workbench:
    needed = {*plan.features, *plan.targets, *marker_columns(plan), plan.identifier}
    names = [column.name for column in dataset.columns if column.name in needed]
    return Workbench(load_table(context, dataset, names), plan, n_threads)


def _evidence_key(model_id: str) -> str:
    return f"models/{model_id}/evidence.npz"


def read_evidence(context: Context, model_id: str) -> Evidence:
    with context.artifacts.open(_evidence_key(model_id)) as file, np.load(file) as arrays:
        return dict(arrays)


def _write_files(context: Context, model_id: str, outcome: Outcome) -> int:
    """Side by side, since each mostly waits for the disk. Gives the model file's size."""

    def write_model() -> int:
        with context.artifacts.write(model_key(model_id)) as file:
            outcome.model.save(file)
            return file.tell()

    def write_evidence() -> None:
        # A zip file is written with seeks, which a remote store's files do not allow.
        np.savez(packed := io.BytesIO(), allow_pickle=False, **outcome.evidence)
        with context.artifacts.write(_evidence_key(model_id)) as file:
            file.write(packed.getbuffer())

    with ThreadPoolExecutor(2, thread_name_prefix="writer") as pool:
        n_bytes, evidence = pool.submit(write_model), pool.submit(write_evidence)
        keep_drift_reference(context, model_id, outcome.model, outcome.matrix)
        evidence.result()
        return n_bytes.result()


def run_training(attempt: Attempt) -> Finished:
    context, job, plan = attempt.context, attempt.job, Plan.model_validate(attempt.job.plan)
    dataset = get_dataset(context, plan.dataset_id)
    outcome = run_pipeline(
        _workbench_on(context, dataset, plan, attempt.n_threads), attempt.runner, attempt.report
    )
    model_id = new_id("model")
    n_bytes = _write_files(context, model_id, outcome)
    row = ModelRow(
        id=model_id,
        name=plan.model_name,
        algorithm=outcome.result.algorithm,
        task=plan.task,
        job_id=job.id,
        dataset_id=plan.dataset_id,
        n_bytes=n_bytes,
        details={
            "features": outcome.model.encoding.to_plain(),
            "targets": Encoding(outcome.model.outputs).to_plain(),
            "request": attempt.request,
            "plan": job.plan,
            "result": outcome.result.model_dump(mode="json"),
            "warnings": [each.model_dump() for each in (*job.warnings, *outcome.warnings)],
            "data_sha256": dataset.sha256,
            "versions": _versions(),
        },
    )

    def publish(db: Session) -> None:
        register_model(db, row)
        add_candidates(db, job.id, outcome.candidates)

    return Finished(outcome.result, outcome.warnings, model_id, publish)


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "numba", "pyarrow")}
    return {"treefold": treefold.__version__, "python": platform.python_version(), **libraries}
