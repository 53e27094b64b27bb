from typing import Any

from fastapi import APIRouter

from treefold.api.dependencies import AppContext
from treefold.operations import predictions
from treefold.schemas.models import PredictionRequest, Predictions

router = APIRouter(prefix="/v1/models", tags=["predictions"])


@router.post("/{ref}/predict", response_model=Predictions, response_model_exclude_unset=True)
def predict(
    ref: str, body: PredictionRequest, context: AppContext, probabilities: bool = True
) -> Any:
    """Columns are matched by name; `null` means missing."""
    return predictions.predict(context, ref, body.rows, probabilities)
