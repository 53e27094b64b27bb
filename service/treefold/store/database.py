"""Connections and transactions."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from sqlalchemy import Connection, Select, create_engine, event, func, select
from sqlalchemy.orm import Session

from treefold.schemas.common import Paging
from treefold.settings import Settings

Item = TypeVar("Item")


class Database:
    def __init__(self, settings: Settings) -> None:
        url = settings.database_url or f"sqlite:///{settings.data_dir.resolve() / 'treefold.db'}"
        self.engine = create_engine(url, json_serializer=json.JSONEncoder(allow_nan=False).encode)
        if self.engine.dialect.name == "sqlite":
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
        self._writer = self.engine.execution_options(writes=True)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def begin(self) -> Iterator[Session]:
        """A transaction that may write. It commits unless the block raises."""
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session


def _configure_sqlite(connection: Any, record: Any) -> None:
    connection.isolation_level = None  # Transactions begin in `_begin_sqlite` instead.
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    # A reader that turns writer fails at once if another has written since, so writers lock first.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def page_of(db: Session, query: Select[Item], paging: Paging) -> tuple[list[Item], int]:
    total = db.scalar(select(func.count()).select_from(query.order_by(None).subquery()))
    return list(db.scalars(query.limit(paging.limit).offset(paging.offset))), total or 0
