"""Background jobs."""

from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, model_validator

from treefold.schemas.batches import BatchPlan, BatchResult
from treefold.schemas.common import Notice, Paging, Request, Response
from treefold.schemas.reports import EvaluationPlan, EvaluationResult
from treefold.schemas.results import TrainingResult
from treefold.schemas.training import Plan

JobKind = Literal["search", "training", "evaluation", "batch"]
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
TRAINING_KINDS = ("search", "training")
LIVE_STATES = ("queued", "running")

# Both stay plain mappings, as they were stored; the other types are there for the OpenAPI document.
_PLANS = Plan | EvaluationPlan | BatchPlan | dict[str, Any]
_RESULTS = TrainingResult | EvaluationResult | BatchResult | dict[str, Any]
JobPlan = Annotated[dict[str, Any], PlainSerializer(dict, return_type=_PLANS)]
JobResult = Annotated[dict[str, Any], PlainSerializer(dict, return_type=_RESULTS)]


class Progress(Response):
    done: int = 0
    total: int = 0
    best_score: float | None = Field(None, description="Of the candidates scored so far.")
    seconds_left: float | None = Field(None, description="An estimate, while the job runs.")
    compiling: bool = Field(
        False, description="Whether the job is waiting for kernels to compile, as on first use."
    )
    compile_seconds: float = Field(0, description="How much of its running time went to that.")
    earlier_seconds: float = Field(0, description="How long it ran before its last restart.")


class JobError(Response):
    code: str
    detail: str


class Job(Response):
    id: str
    kind: JobKind
    state: JobState
    progress: Progress
    attempt: int = Field(description="How many times the job has been started.")
    dataset_id: str
    model_id: str | None
    plan: JobPlan = Field(description="The request with every default filled in.")
    result: JobResult | None = Field(
        description="Once it has succeeded: a TrainingResult for a search or a training, an "
        "EvaluationResult or a BatchResult."
    )
    warnings: list[Notice]
    error: JobError | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @model_validator(mode="after")
    def _end_compiling(self) -> Self:
        """A job that is cancelled or timed out cannot take back its last report."""
        self.progress.compiling &= self.state in LIVE_STATES
        return self

    def seconds_run(self, now: datetime) -> float:
        """Over all attempts, without the waits between them."""
        earlier = self.progress.earlier_seconds
        if self.started_at is None or self.state == "queued":
            return earlier
        return earlier + ((self.finished_at or now) - self.started_at).total_seconds()

    @cached_property
    def training_plan(self) -> Plan | None:
        """`plan` with its types, if this is a search or a training."""
        return Plan.model_validate(self.plan) if self.kind in TRAINING_KINDS else None

    @cached_property
    def training_result(self) -> TrainingResult | None:
        is_trained = self.result is not None and self.kind in TRAINING_KINDS
        return TrainingResult.model_validate(self.result) if is_trained else None


class Waiting(Request):
    wait: float = Field(0, ge=0, le=3600, description="Seconds to wait for the job's end.")


class JobFilters(Paging):
    state: list[JobState] = Field([], description="Repeat it for any of several states.")
    kind: list[JobKind] = Field([], description="Repeat it for any of several kinds.")
    dataset_id: str | None = None
