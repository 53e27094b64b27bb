from fastapi import APIRouter, Response

from treefold.api.dependencies import AppContext, Once
from treefold.api.routes.jobs import accepted
from treefold.operations.jobs.kinds import evaluation
from treefold.operations.models import reports
from treefold.schemas.jobs import Job
from treefold.schemas.reports import EvaluationRequest, Report

router = APIRouter(prefix="/v1/models", tags=["evaluation"])


@router.get("/{ref}/report")
def get_report(ref: str, context: AppContext) -> Report:
    """Held-out metrics with 95% intervals, curves and importances. The first request takes longest.

    ROC and precision-recall curves have up to 200 points, for the positive class or else for each
    of the 30 most common classes against the rest. Permutation importance is given for the 100 most
    important features, and is 0 for an unused one. The report does not need the dataset.
    """
    return reports.get_report(context, ref)


@router.post("/{ref}/evaluations", status_code=202)
def submit_evaluation(
    ref: str, body: EvaluationRequest, response: Response, context: AppContext, once: Once
) -> Job:
    """Score the model on a labelled dataset, leaving out the rows that it was trained on.

    The baseline predicts the scored rows' own class proportions or mean. With `compare_to`, both
    models are scored for this model's positive class.
    """
    return accepted(evaluation.submit_evaluation(context, ref, body, once), response)
