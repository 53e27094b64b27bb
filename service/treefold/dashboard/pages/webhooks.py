"""Webhooks, and their latest deliveries."""

from fastapi import Request, Response

from treefold.dashboard.rendering import render
from treefold.dashboard.routing import PAGE_SIZE, Offset, PageContext, page_router
from treefold.operations.webhooks.hosts import listed_hosts
from treefold.operations.webhooks.webhooks import list_deliveries, list_webhooks
from treefold.schemas.common import Paging
from treefold.schemas.webhooks import EVENT_TYPES, DeliveryFilter

router = page_router("/ui/webhooks")

_LATEST = DeliveryFilter(limit=10)


@router.get("")
def show_webhooks(request: Request, context: PageContext, offset: Offset = 0) -> Response:
    webhooks = list_webhooks(context, Paging(limit=PAGE_SIZE, offset=offset))
    return render(
        request,
        "webhooks.html",
        webhooks=webhooks,
        deliveries={each.id: list_deliveries(context, each.id, _LATEST) for each in webhooks.items},
        hosts=listed_hosts(context.settings),
        events=EVENT_TYPES,
        offset=offset,
        step=PAGE_SIZE,
    )
