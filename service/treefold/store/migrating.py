"""Bring a database up to this release's schema. Any number of processes may do so at once."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from sqlalchemy import Connection, func, inspect, select, text

from treefold.errors import Conflict, listed
from treefold.store.database import Database
from treefold.store.outages import database_outages, disk_outages
from treefold.store.rows.main import ModelNameRow

if TYPE_CHECKING:
    from alembic.config import Config

_POSTGRES_LOCK = int.from_bytes(b"treefold")


def _scripts() -> Path:
    """A wheel carries the migrations inside the package; a checkout keeps them at its root."""
    here = Path(__file__).resolve()
    packaged = here.with_name("alembic")
    return packaged if packaged.is_dir() else here.parents[3] / "alembic"


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_scripts()).replace("%", "%%"))
    return config


@contextmanager
def schema_transaction(database: Database) -> Iterator[Connection]:
    """A transaction that no other migration runs beside."""
    # SQLite's own lock comes too late for a new file, whose switch to WAL does not wait its turn.
    turn = FileLock(f"{database.engine.url.database}.lock") if database.is_sqlite else nullcontext()
    with disk_outages(), database_outages(), turn, database.engine.connect() as connection:
        connection.detach()  # What is set below must not reach the pool.
        if database.is_sqlite:
            # SQLite alters a table by replacing it, which would delete the rows that refer to it.
            driver: Any = connection.connection.dbapi_connection
            driver.execute("PRAGMA foreign_keys=OFF")
        with connection.execution_options(writes=True).begin():
            if not database.is_sqlite:
                connection.execute(select(func.pg_advisory_xact_lock(_POSTGRES_LOCK)))
            yield connection


def migrate(database: Database) -> None:
    """Also sets SQLite's reserve aside, or draws on it, so that a service starts on a full disk."""
    database.with_reserve(partial(_upgrade, database))


def _upgrade(database: Database) -> None:
    revisions = sorted(path.name.partition("_")[0] for path in _scripts().glob("versions/*.py"))
    with schema_transaction(database) as connection:
        current = _current_revision(connection)
        if current not in (None, *revisions):
            raise Conflict(
                "newer_database",
                f"The database has schema {current}, and this Treefold knows up to "
                f"{revisions[-1]}. Upgrade Treefold.",
            )
        if current != revisions[-1]:
            from alembic import command  # Slow to import, and most starts have no need of it.

            command.upgrade(alembic_config(connection), "head")


def _current_revision(connection: Connection) -> str | None:
    tables = inspect(connection)
    if not tables.has_table("alembic_version"):
        return None
    found = connection.scalars(text("SELECT version_num FROM alembic_version")).all()
    if len(found) > 1 or (found and not tables.has_table(ModelNameRow.__tablename__)):
        raise Conflict(
            "foreign_database",
            f"Another application uses this database: its alembic_version table holds {listed(found)}. "
            "Give Treefold a database of its own in TREEFOLD_DATABASE_URL.",
        )
    return found[0] if found else None
