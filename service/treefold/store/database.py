"""Connections and transactions."""

import json
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import orjson
from sqlalchemy import URL, Connection, Engine, Select, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError
from sqlalchemy.orm import Session

from treefold.errors import InvalidInput
from treefold.schemas.common import Paging
from treefold.settings import Settings
from treefold.store.outages import database_outages
from treefold.store.rows import storable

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
        weakref.finalize(self, self.engine.dispose)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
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
    event.listen(engine, "begin", _begin_sqlite if is_sqlite else _begin_postgres)
    return engine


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
    if not options.get("writes"):
        connection.exec_driver_sql("BEGIN")
        return
    driver: Any = connection.connection.dbapi_connection
    driver.execute(f"PRAGMA synchronous={'FULL' if options.get('durable', True) else 'NORMAL'}")
    # A reader that turns writer fails at once if another has written since, so writers lock first.
    connection.exec_driver_sql("BEGIN IMMEDIATE")


def _configure_postgres(connection: Any, record: Any) -> None:
    # A process that stalls inside a transaction would otherwise keep its job's row locked for ever.
    connection.execute("SET idle_in_transaction_session_timeout = '30s'")
    connection.commit()


def _begin_postgres(connection: Connection) -> None:
    if not connection.get_execution_options().get("durable", True):
        connection.exec_driver_sql("SET LOCAL synchronous_commit = off")


def page_of(db: Session, query: Select[Item], paging: Paging) -> tuple[list[Item], int]:
    total = db.scalar(select(func.count()).select_from(query.order_by(None).subquery()))
    return list(db.scalars(query.limit(paging.limit).offset(paging.offset))), total or 0
