import pkgutil
from importlib import import_module
from typing import Literal

from alembic import context
from sqlalchemy import Connection, TypeDecorator

from treefold.operations.context import Context
from treefold.settings import Settings
from treefold.store import rows
from treefold.store.migrating import schema_transaction
from treefold.store.rows.main import Row

# Importing a module adds its tables to Row.metadata.
for module in pkgutil.iter_modules(rows.__path__):
    import_module(f"{rows.__name__}.{module.name}")


def render_plain_types(kind: str, item: object, autogenerating: object) -> str | Literal[False]:
    """A migration names none of our classes, so that moving one never breaks it."""
    return f"sa.{item.impl!r}" if isinstance(item, TypeDecorator) else False


def run_migrations(connection: Connection) -> None:
    context.configure(
        connection=connection,
        target_metadata=Row.metadata,
        render_as_batch=True,
        render_item=render_plain_types,
    )
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    run_migrations(given)
else:
    with schema_transaction(Context(Settings()).database) as connection:
        run_migrations(connection)
