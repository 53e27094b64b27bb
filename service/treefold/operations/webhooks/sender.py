"""Deliver recorded events, at least once each. Any number of processes may do so together."""

import asyncio
import base64
import hmac
import logging
import ssl
import time
from datetime import timedelta
from functools import cache

import httpx
import orjson
from anyio.to_thread import run_sync
from sqlalchemy import select

import treefold
from treefold.errors import InvalidInput, Unavailable
from treefold.operations.context import Context
from treefold.operations.webhooks.hosts import allowed_url, listed_hosts
from treefold.operations.webhooks.webhooks import SECRET_PREFIX
from treefold.schemas.webhooks import Delivery, DeliveryAttempt
from treefold.store.rows.main import now
from treefold.store.rows.webhooks import DeliveryRow, WebhookRow

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_ATTEMPT_SECONDS = 10
_LEASE = timedelta(seconds=_ATTEMPT_SECONDS + 5)
# Seconds after each failure: a restart of the receiver costs little, and a long weekend is covered.
PAUSES = (1, 5, 15, 60, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400)


async def keep_sending(context: Context) -> None:
    """Each webhook has a task of its own, so that a slow receiver holds up no other."""
    if not listed_hosts(context.settings):
        return
    sending: dict[str, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as tasks:
        while True:
            sending = {key: task for key, task in sending.items() if not task.done()}
            for webhook in await run_sync(_webhooks_owed, context, abandon_on_cancel=True):
                if webhook.id not in sending:
                    sending[webhook.id] = tasks.create_task(send_due(context, webhook))
            await asyncio.sleep(_POLL_SECONDS)


def _webhooks_owed(context: Context) -> list[WebhookRow]:
    owed = select(DeliveryRow.webhook_id).where(DeliveryRow.next_attempt_at <= now())
    try:
        with context.database.read() as db:
            return list(db.scalars(select(WebhookRow).where(WebhookRow.id.in_(owed))))
    except Unavailable:  # Others report the outage.
        return []
    except Exception:
        logger.exception("Looking for events met an unexpected error")
        return []


async def send_due(context: Context, webhook: WebhookRow) -> None:
    """An attempt that is cut short, or cannot be recorded, is made again when its lease ends."""
    try:
        while delivery := await run_sync(_take, context, webhook.id, abandon_on_cancel=True):
            attempt = await _attempt(context, webhook, delivery)
            await run_sync(_record, context, delivery.id, attempt, abandon_on_cancel=True)
    except Unavailable as error:
        logger.warning("A delivery is put off: %s", error)
    except Exception:
        logger.exception("A delivery met an unexpected error")


def _take(context: Context, webhook_id: str) -> Delivery | None:
    oldest_due = (
        select(DeliveryRow)
        .where(DeliveryRow.webhook_id == webhook_id, DeliveryRow.next_attempt_at <= now())
        .order_by(DeliveryRow.next_attempt_at)
        .limit(1)
    )
    with context.database.begin(durable=False) as db:
        if (row := db.scalar(oldest_due.with_for_update(skip_locked=True))) is None:
            return None
        row.next_attempt_at = now() + _LEASE
        return Delivery.model_validate(row)


@cache
def _certificates() -> ssl.SSLContext:
    return ssl.create_default_context()


async def _attempt(context: Context, webhook: WebhookRow, delivery: Delivery) -> DeliveryAttempt:
    at, status, error = now(), None, None
    body = orjson.dumps(
        {"type": delivery.event, "timestamp": delivery.created_at, "data": delivery.data}
    )
    try:
        url = allowed_url(webhook.url, context.settings)  # The list may have changed since.
        verify, headers = await run_sync(_certificates), _headers(webhook.secret, delivery.id, body)
        # Neither a redirect nor a proxy may take it to another host, and the answer is not read.
        async with (
            asyncio.timeout(_ATTEMPT_SECONDS),
            httpx.AsyncClient(
                verify=verify, trust_env=False, follow_redirects=False, timeout=None
            ) as http,
            http.stream("POST", url, content=body, headers=headers) as response,
        ):
            status = response.status_code
        if not response.is_success:
            error = f"The receiver answered {status}."
            error += " Redirects are not followed." * response.is_redirect
    except InvalidInput as refusal:
        error = refusal.detail
    except TimeoutError:
        error = f"The receiver did not answer within {_ATTEMPT_SECONDS} s."
    except (httpx.HTTPError, httpx.InvalidURL, OSError) as failure:
        error = f"The receiver could not be reached: {str(failure) or type(failure).__name__:.200}"
    return DeliveryAttempt(at=at, status=status, error=error)


def _headers(secret: str, message_id: str, body: bytes) -> dict[str, str]:
    key, timestamp = base64.b64decode(secret.removeprefix(SECRET_PREFIX)), int(time.time())
    signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "Content-Type": "application/json",
        "User-Agent": f"treefold/{treefold.__version__}",
        "webhook-id": message_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


def _record(context: Context, delivery_id: str, attempt: DeliveryAttempt) -> None:
    with context.database.begin(durable=False) as db:
        row = db.get(DeliveryRow, delivery_id, with_for_update=True)
        if row is None or row.state != "pending":
            return
        row.attempts = [*row.attempts, attempt.model_dump(mode="json")]
        if attempt.error and len(row.attempts) <= len(PAUSES):
            row.next_attempt_at = now() + timedelta(seconds=PAUSES[len(row.attempts) - 1])
        else:
            row.state, row.next_attempt_at = "failed" if attempt.error else "delivered", None
    if attempt.error:
        logger.warning("Delivery %s failed: %s", delivery_id, attempt.error)
