"""Webhooks, and what has been sent to them."""

from datetime import datetime
from typing import Any, Literal, get_args

from pydantic import ConfigDict, Field

from treefold.schemas.common import Paging, Request, Response

EventType = Literal["job.succeeded", "job.failed", "job.cancelled", "alias.moved", "drift.detected"]
DeliveryState = Literal["pending", "delivered", "failed"]
EVENT_TYPES: tuple[EventType, ...] = get_args(EventType)


class WebhookRequest(Request):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"url": "https://hooks.example/treefold", "events": ["job.succeeded"]}]
        }
    )

    url: str = Field(max_length=2000, description="Its host must be in TREEFOLD_WEBHOOK_HOSTS.")
    events: list[EventType] = Field(list(EVENT_TYPES), min_length=1)


class Webhook(Response):
    id: str
    url: str
    events: list[EventType]
    created_at: datetime


class NewWebhook(Webhook):
    secret: str = Field(description="For checking signatures. It is shown this once.")


class DeliveryAttempt(Response):
    at: datetime
    status: int | None = Field(description="The receiver's HTTP status, if it answered.")
    error: str | None = Field(description="Why the attempt failed.")


class Delivery(Response):
    id: str = Field(description="Sent as `webhook-id`, the same in every attempt.")
    event: EventType
    data: dict[str, Any]
    state: DeliveryState
    attempts: list[DeliveryAttempt]
    next_attempt_at: datetime | None
    created_at: datetime


class DeliveryFilter(Paging):
    state: DeliveryState | None = None
