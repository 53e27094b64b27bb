"""Bring a database up to this release's schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection

from treefold.store.database import Database


def alembic_config(connection: Connection) -> Config:
    # A wheel carries the migrations inside the package; a checkout keeps them at its root.
    here = Path(__file__).resolve()
    packaged = here.with_name("alembic")
    scripts = packaged if packaged.is_dir() else here.parents[3] / "alembic"
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    with database.begin() as db:
        command.upgrade(alembic_config(db.connection()), "head")
