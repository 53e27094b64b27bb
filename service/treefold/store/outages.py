"""Failures of the database or the disk, as errors that name their cause."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import exc

from treefold.errors import Unavailable

DATABASE_UNAVAILABLE, DISK_FULL = "database_unavailable", "disk_full"

_NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
_BROKEN_DISK = {errno.EIO, errno.EROFS, errno.EACCES, errno.ESTALE, errno.EMFILE}
_POSTGRES_DISK_FULL, POSTGRES_READ_ONLY = "53100", "25006"


def _disk_full(what: str) -> Unavailable:
    detail = f"The disk that holds {what} is full. Free some space, then try again."
    return Unavailable(DISK_FULL, detail)


def storage_unavailable(cause: object) -> Unavailable:
    detail = f"The file store is unavailable ({cause}). Try again once it is back."
    return Unavailable("storage_unavailable", detail)


def _database_unavailable(cause: object) -> Unavailable:
    # The driver puts the server's address first, which a health check must not give away.
    reason = str(cause).partition("\n")[0].rpartition("failed: ")[2].strip()
    detail = f"The database is unavailable ({reason}). Try again once it is back."
    return Unavailable(DATABASE_UNAVAILABLE, detail)


@contextmanager
def disk_outages() -> Iterator[None]:
    """For any code that writes files."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise _disk_full("the files") from error
        if error.errno in _BROKEN_DISK:
            raise storage_unavailable(error.strerror) from error
        raise


@contextmanager
def database_outages() -> Iterator[None]:
    try:
        yield
    except exc.TimeoutError as error:
        raise _database_unavailable("every connection is in use") from error
    except exc.DBAPIError as error:
        sqlite_code = getattr(error.orig, "sqlite_errorcode", None)
        postgres_code = getattr(error.orig, "sqlstate", None)
        if sqlite_code == sqlite3.SQLITE_FULL or postgres_code == _POSTGRES_DISK_FULL:
            raise _disk_full("the database") from error
        if postgres_code == POSTGRES_READ_ONLY:
            raise _database_unavailable("it is read-only") from error
        # SQLite also calls a mistake in a statement operational, under its generic code.
        is_outage = isinstance(error, exc.OperationalError) and sqlite_code != sqlite3.SQLITE_ERROR
        if is_outage or error.connection_invalidated:
            raise _database_unavailable(error.orig) from error
        raise
