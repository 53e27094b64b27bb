from typing import Annotated

from fastapi import APIRouter, Query

from treefold.api.dependencies import AppServices
from treefold.api.routes.models import Ref
from treefold.operations.monitoring import outcomes, summary
from treefold.schemas.monitoring import Monitoring, OutcomesRequest, Period, RecordedOutcomes

router = APIRouter(prefix="/v1/models", tags=["monitoring"])


@router.get("/{ref}/monitoring")
def get_monitoring(
    ref: Ref, period: Annotated[Period, Query()], services: AppServices
) -> Monitoring:
    """This version's volume, drift and live scores. Other processes' rows show within 5 s."""
    services.predictions.recorder.flush()
    return summary.get_monitoring(services.context, ref, period)


@router.post("/{ref}/outcomes")
def record_outcomes(ref: Ref, body: OutcomesRequest, services: AppServices) -> RecordedOutcomes:
    """Say what really happened to rows predicted with `ids`, by any version of this name."""
    services.predictions.recorder.flush()
    return outcomes.record_outcomes(services.context, ref, body)
