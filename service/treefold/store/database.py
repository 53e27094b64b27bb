"""Connections and transactions."""

import json
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import orjson
from sqlalchemy import URL, Connection, Engine, Select, create_engine, event, func, make_url, select
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError
from sqlalchemy.orm import Session
from sqlalchemy.pool import ConnectionPoolEntry

from treefold.errors import InvalidInput, Unavailable
from treefold.schemas.common import Paging
from treefold.settings import Settings
from treefold.store.outages import POSTGRES_READ_ONLY, database_outages
from treefold.store.reserve import Reserve
from treefold.store.rows.main import storable

Item = TypeVar("Item")

# A server that has vanished without a word is noticed within seconds. The URL can override these.
_POSTGRES_OPTIONS = {
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "2",
    "tcp_user_timeout": "15000",
}


class Database:
    """Both kinds of session raise Unavailable during an outage, and work again after it."""

    def __init__(self, settings: Settings) -> None:
        self.engine = _create_engine(_url(settings))
        self.close = weakref.finalize(self, _closer(self.engine))
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        file = self.engine.url.database if self.is_sqlite else None
        self._reserve = Reserve(file)
        if file:
            # Never opened if it exists: closing it would drop the locks that this process holds.
            with suppress(OSError):
                Path(file).touch(mode=0o600, exist_ok=False)
        self._writers = {
            durable: self.engine.execution_options(writes=True, durable=durable)
            for durable in (True, False)
        }

    @contextmanager
    def read(self) -> Iterator[Session]:
        with database_outages(), Session(self.engine) as session:
            yield session

    @contextmanager
    def begin(self, durable: bool = True) -> Iterator[Session]:
        """A transaction that may write. It commits unless the block raises.

        One that is not `durable` does not wait for the disk, and a power cut may undo it.
        """
        session = Session(self._writers[durable], expire_on_commit=False)
        with database_outages(), session, session.begin():
            yield session

    def with_reserve(self, work: Callable[[], Item]) -> Item:
        """If SQLite fails, do the work again with the disk space that was kept back for it."""
        try:
            return work()
        except Unavailable:  # Depending on the file, a full disk is also called an I/O error.
            if not self.is_sqlite:
                raise
            self._reserve.release()
            return work()
        finally:
            self._reserve.refill()


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / "treefold.db"))
    try:
        url = make_url(settings.database_url)
    except (ArgumentError, ValueError):
        url = URL.create("unreadable")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg", query={**_POSTGRES_OPTIONS, **url.query})
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise InvalidInput(
        "invalid_setting",
        "TREEFOLD_DATABASE_URL must be like postgresql://user:password@host/name or sqlite:///file.",
    )


def _create_engine(url: URL) -> Engine:
    is_sqlite = url.get_backend_name() == "sqlite"
    try:
        # Hidden parameters keep users' data out of logged errors.
        engine = create_engine(
            url, json_serializer=to_json, pool_pre_ping=not is_sqlite, hide_parameters=True
        )
    except ModuleNotFoundError as error:
        detail = "Postgres needs its driver: pip install 'treefold[postgres]'."
        raise InvalidInput("missing_extra", detail) from error
    event.listen(engine, "connect", _configure_sqlite if is_sqlite else _configure_postgres)
    event.listen(engine, "handle_error", _leave_read_only_server)
    event.listen(engine, "begin", _begin_sqlite if is_sqlite else _begin_postgres)
    return engine


def _closer(engine: Engine) -> Callable[[], None]:
    """`dispose` leaves open the connections that are in use, so those close as they come back."""
    closed = threading.Event()

    @event.listens_for(engine, "checkin")
    def close_late(connection: Any, record: ConnectionPoolEntry) -> None:
        if closed.is_set():
            record.close()

    def close() -> None:
        closed.set()
        engine.dispose()

    return close


def to_json(value: object) -> str:
    try:
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    except orjson.JSONEncodeError:  # A request can hold huge integers and lone surrogates.
        return storable(json.dumps(value, ensure_ascii=False, allow_nan=False))


def _configure_sqlite(connection: Any, record: Any) -> None:
    connection.isolation_level = None  # Transactions begin in `_begin_sqlite` instead.
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    options = connection.get_execution_options()
    driver: Any = connection.connection.dbapi_connection
    if not options.get("writes"):
        driver.execute("BEGIN")  # It touches no file, so it has no outage to report.
        return
    driver.execute(f"PRAGMA synchronous={'FULL' if options.get('durable', True) else 'NORMAL'}")
    # A reader that turns writer fails at once if another has written since, so writers lock first.
    connection.exec_driver_sql("BEGIN IMMEDIATE")


def _configure_postgres(connection: Any, record: Any) -> None:
    # Behind a pooler each transaction may get another server session, so none may hold any state.
    connection.prepare_threshold = None


def _begin_postgres(connection: Connection) -> None:
    options = connection.get_execution_options()
    if options.get("writes"):
        # A process that stalls in a transaction would otherwise keep its job's row locked for ever.
        statements = "SET LOCAL idle_in_transaction_session_timeout = '30s'"
        if not options.get("durable", True):
            statements += "; SET LOCAL synchronous_commit = off"
        connection.exec_driver_sql(statements)


def _leave_read_only_server(failure: ExceptionContext) -> None:
    """After a failover, only a new connection reaches the server that takes writes."""
    if getattr(failure.original_exception, "sqlstate", None) == POSTGRES_READ_ONLY:
        failure.is_disconnect = True


def page_of(db: Session, query: Select[Item], paging: Paging) -> tuple[list[Item], int]:
    total = db.scalar(select(func.count()).select_from(query.order_by(None).subquery()))
    return list(db.scalars(query.limit(paging.limit).offset(paging.offset))), total or 0
