"""Create, list and revoke API keys, and tell who may come in."""

import hashlib
import secrets
from typing import NamedTuple, get_args

from sqlalchemy import select

from treefold.errors import NotFound
from treefold.operations.context import Context
from treefold.schemas.common import Page, Paging
from treefold.schemas.keys import ApiKey, KeyRequest, KeyScope, NewApiKey
from treefold.store.database import page_of
from treefold.store.idempotency import IdempotencyKey, add_once
from treefold.store.rows.access import ApiKeyRow, BrowserSessionRow
from treefold.store.rows.main import new_id, now

ALL_SCOPES: tuple[KeyScope, ...] = get_args(KeyScope)


class Caller(NamedTuple):
    """Whoever holds a key, or a session that was opened with it."""

    key_id: str
    name: str
    scopes: frozenset[KeyScope]


class Keyring(NamedTuple):
    """Callers by the digest of their secret."""

    is_locked: bool  # A key has been made, whether or not it still works.
    keys: dict[str, Caller]
    sessions: dict[str, Caller]


def digest_of(secret: bytes) -> str:
    # Secrets are 192 random bits, so a salt or a slow hash would add nothing.
    return hashlib.sha256(secret).hexdigest()


def create_key(
    context: Context, request: KeyRequest, once: IdempotencyKey | None = None
) -> NewApiKey:
    secret = f"tf_{secrets.token_hex(24)}"
    row = ApiKeyRow(
        id=new_id("key"),
        name=request.name,
        digest=digest_of(secret.encode()),
        scopes=[scope for scope in ALL_SCOPES if scope in request.scopes],
    )
    with context.database.begin() as db:
        add_once(db, row, once)
    return NewApiKey(**dict(ApiKey.model_validate(row)), key=secret)


def list_keys(context: Context, paging: Paging) -> Page[ApiKey]:
    with context.database.read() as db:
        rows, total = page_of(db, select(ApiKeyRow).order_by(ApiKeyRow.created_at.desc()), paging)
        return Page(items=[ApiKey.model_validate(row) for row in rows], total=total)


def revoke_key(context: Context, key_id: str) -> ApiKey:
    with context.database.begin() as db:
        row = db.get(ApiKeyRow, key_id)
        if row is None:
            # Not quoted, since it may be the key itself.
            raise NotFound(
                "key_not_found",
                "There is no key with that id; see `treefold keys list` or GET /v1/keys.",
            )
        row.revoked_at = row.revoked_at or now()
    return ApiKey.model_validate(row)


def read_keyring(context: Context) -> Keyring:
    live_keys = select(ApiKeyRow.digest, ApiKeyRow.id, ApiKeyRow.name, ApiKeyRow.scopes).where(
        ApiKeyRow.revoked_at.is_(None)
    )
    live_sessions = select(BrowserSessionRow.digest, BrowserSessionRow.key_id).where(
        BrowserSessionRow.expires_at > now()
    )
    with context.database.read() as db:
        if db.scalar(select(ApiKeyRow.id).limit(1)) is None:
            return Keyring(False, {}, {})
        keys = {
            digest: Caller(key_id, name, frozenset(ALL_SCOPES if "admin" in scopes else scopes))
            for digest, key_id, name, scopes in db.execute(live_keys)
        }
        by_id = {caller.key_id: caller for caller in keys.values()}
        sessions = {
            digest: by_id[key_id] for digest, key_id in db.execute(live_sessions) if key_id in by_id
        }
    return Keyring(True, keys, sessions)
