from fastapi import APIRouter, Response

from treefold.api.dependencies import AppContext
from treefold.api.jobs import accepted
from treefold.operations import training
from treefold.schemas.jobs import Job
from treefold.schemas.training import SearchRequest, TrainingRequest

router = APIRouter(prefix="/v1", tags=["training"])


@router.post("/searches", status_code=202)
def submit_search(body: SearchRequest, response: Response, context: AppContext) -> Job:
    """Cross-validate a grid of parameters, then fit and store the best model."""
    return accepted(training.submit(context, body), response)


@router.post("/trainings", status_code=202)
def submit_training(body: TrainingRequest, response: Response, context: AppContext) -> Job:
    """Fit and store one model."""
    return accepted(training.submit(context, body), response)
