from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from treefold.api.dependencies import AppContext, Once, PagingQuery
from treefold.operations.webhooks import webhooks
from treefold.schemas.common import Page
from treefold.schemas.webhooks import Delivery, DeliveryFilter, NewWebhook, Webhook, WebhookRequest

router = APIRouter(prefix="/v1/webhooks", tags=["webhooks"])

WebhookId = Annotated[str, Path(examples=["hook_0123456789abcdef"])]


@router.post("", status_code=201)
def create_webhook(
    body: WebhookRequest, response: Response, context: AppContext, once: Once
) -> NewWebhook:
    """Have events posted to a URL, signed as Standard Webhooks. The secret is shown this once."""
    response.headers["Cache-Control"] = "no-store"
    return webhooks.create_webhook(context, body, once)


@router.get("")
def list_webhooks(paging: PagingQuery, context: AppContext) -> Page[Webhook]:
    """Newest first."""
    return webhooks.list_webhooks(context, paging)


@router.get("/{webhook_id}/deliveries")
def list_deliveries(
    webhook_id: WebhookId, wanted: Annotated[DeliveryFilter, Query()], context: AppContext
) -> Page[Delivery]:
    """The webhook's events, newest first, each with its attempts."""
    return webhooks.list_deliveries(context, webhook_id, wanted)


@router.delete("/{webhook_id}", status_code=204)
def delete_webhook(webhook_id: WebhookId, context: AppContext) -> None:
    """Events that are still to be delivered go with it."""
    webhooks.delete_webhook(context, webhook_id)
