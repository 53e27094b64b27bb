"""Create, list and delete webhooks, and list what was sent to them."""

import base64
import secrets

from sqlalchemy import select
from sqlalchemy.orm import Session

from treefold.errors import NotFound
from treefold.operations.context import Context
from treefold.operations.webhooks.hosts import allowed_url
from treefold.schemas.common import Page, Paging
from treefold.schemas.webhooks import Delivery, DeliveryFilter, NewWebhook, Webhook, WebhookRequest
from treefold.store.database import page_of
from treefold.store.idempotency import IdempotencyKey, add_once
from treefold.store.rows.main import new_id
from treefold.store.rows.webhooks import DeliveryRow, WebhookRow

SECRET_PREFIX = "whsec_"


def create_webhook(
    context: Context, request: WebhookRequest, once: IdempotencyKey | None = None
) -> NewWebhook:
    row = WebhookRow(
        id=new_id("hook"),
        url=str(allowed_url(request.url, context.settings)),
        events=list(dict.fromkeys(request.events)),
        secret=SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode(),
    )
    with context.database.begin() as db:
        add_once(db, row, once)
    return NewWebhook.model_validate(row)


def list_webhooks(context: Context, paging: Paging) -> Page[Webhook]:
    with context.database.read() as db:
        rows, total = page_of(db, select(WebhookRow).order_by(WebhookRow.created_at.desc()), paging)
        return Page(items=[Webhook.model_validate(row) for row in rows], total=total)


def _webhook_row(db: Session, webhook_id: str) -> WebhookRow:
    if row := db.get(WebhookRow, webhook_id):
        return row
    # Not quoted, since it may be the secret.
    raise NotFound("webhook_not_found", "There is no webhook with that id; see GET /v1/webhooks.")


def delete_webhook(context: Context, webhook_id: str) -> None:
    with context.database.begin() as db:
        db.delete(_webhook_row(db, webhook_id))


def list_deliveries(context: Context, webhook_id: str, wanted: DeliveryFilter) -> Page[Delivery]:
    query = select(DeliveryRow).order_by(DeliveryRow.created_at.desc(), DeliveryRow.id)
    if wanted.state:
        query = query.filter_by(state=wanted.state)
    with context.database.read() as db:
        of_webhook = query.filter_by(webhook_id=_webhook_row(db, webhook_id).id)
        rows, total = page_of(db, of_webhook, wanted)
        return Page(items=[Delivery.model_validate(row) for row in rows], total=total)
