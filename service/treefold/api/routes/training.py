from fastapi import APIRouter, Response

from treefold.api.dependencies import AppContext, Once
from treefold.api.routes.jobs import accepted
from treefold.operations.jobs.kinds import training
from treefold.schemas.jobs import Job
from treefold.schemas.training import SearchRequest, TrainingRequest

router = APIRouter(prefix="/v1", tags=["training"])


@router.post("/searches", status_code=202)
def submit_search(body: SearchRequest, response: Response, context: AppContext, once: Once) -> Job:
    """Cross-validate a grid of parameters, then fit and store the best model."""
    return accepted(training.submit_training(context, body, once), response)


@router.post("/trainings", status_code=202)
def submit_training(
    body: TrainingRequest, response: Response, context: AppContext, once: Once
) -> Job:
    """Fit and store one model."""
    return accepted(training.submit_training(context, body, once), response)
