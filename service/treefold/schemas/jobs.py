"""Background jobs."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from treefold.schemas.common import Notice, Response

JobKind = Literal["search", "training", "evaluation", "batch"]
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
LIVE_STATES = ("queued", "running")


class Progress(Response):
    done: int = 0
    total: int = 0
    best_score: float | None = None


class JobError(Response):
    code: str
    detail: str


class Job(Response):
    id: str
    kind: JobKind
    state: JobState
    progress: Progress
    attempt: int
    dataset_id: str
    model_id: str | None
    plan: dict[str, Any] = Field(description="The request with every default filled in.")
    result: dict[str, Any] | None = Field(description="Its shape depends on the job's kind.")
    warnings: list[Notice]
    error: JobError | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
