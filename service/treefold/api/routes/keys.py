from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from treefold.api.dependencies import AppContext, AppServices, Once, PagingQuery
from treefold.operations.access import keys
from treefold.schemas.common import Page
from treefold.schemas.keys import ApiKey, KeyRequest, NewApiKey

router = APIRouter(prefix="/v1/keys", tags=["keys"])


@router.post("", status_code=201)
async def create_key(
    body: KeyRequest, response: Response, services: AppServices, once: Once
) -> NewApiKey:
    """Make a key, which is shown this once. From the first key on, the service needs one."""
    made = await run_in_threadpool(keys.create_key, services.context, body, once)
    await services.keys.refresh()
    response.headers["Cache-Control"] = "no-store"
    return made


@router.get("")
def list_keys(paging: PagingQuery, context: AppContext) -> Page[ApiKey]:
    """Newest first, revoked keys included."""
    return keys.list_keys(context, paging)


@router.delete("/{key_id}", status_code=204)
async def revoke_key(key_id: str, services: AppServices) -> None:
    """End a key, and the browser sessions that were opened with it."""
    await run_in_threadpool(keys.revoke_key, services.context, key_id)
    await services.keys.refresh()
