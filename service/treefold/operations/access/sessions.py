"""Sign browsers in and out. A session's token stands in for the key that opened it."""

import secrets
from datetime import timedelta

from sqlalchemy import delete, or_, select

from treefold.errors import Forbidden, Unauthorized
from treefold.operations.access.keys import digest_of, read_keyring
from treefold.operations.context import Context
from treefold.store.rows.access import BrowserSessionRow
from treefold.store.rows.main import now

COOKIE = "treefold_session"
SIGN_IN_PATH = "/ui/sign-in"
SIGN_OUT_PATH = "/ui/sign-out"
LIFETIME = timedelta(days=7)
_SESSIONS_PER_KEY = 100  # Every API process holds all sessions in memory.


def sign_in(context: Context, key: str) -> str:
    """Open a session and return its token."""
    caller = read_keyring(context).keys.get(digest_of(key.strip().encode(errors="replace")))
    if caller is None:
        raise Unauthorized("invalid_key", "That API key is unknown or has been revoked.")
    if "read" not in caller.scopes:
        raise Forbidden("missing_scope", "The dashboard needs a key with the scope 'read'.")
    token = secrets.token_hex(24)
    surplus = (
        select(BrowserSessionRow.digest)
        .filter_by(key_id=caller.key_id)
        .order_by(BrowserSessionRow.expires_at.desc())
        .offset(_SESSIONS_PER_KEY - 1)
    )
    ended = or_(BrowserSessionRow.expires_at <= now(), BrowserSessionRow.digest.in_(surplus))
    with context.database.begin() as db:
        db.execute(delete(BrowserSessionRow).where(ended))
        db.add(
            BrowserSessionRow(
                digest=digest_of(token.encode()), key_id=caller.key_id, expires_at=now() + LIFETIME
            )
        )
    return token


def sign_out(context: Context, token: str) -> None:
    with context.database.begin() as db:
        db.execute(delete(BrowserSessionRow).filter_by(digest=digest_of(token.encode())))
