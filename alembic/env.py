import pkgutil
from importlib import import_module
from typing import Literal

from alembic import context
from sqlalchemy import Connection, TypeDecorator

from treefold import store
from treefold.operations.context import Context
from treefold.settings import Settings
from treefold.store.migrating import schema_transaction
from treefold.store.rows import Row

# Tables are declared in store/rows.py and store/*_rows.py.
for module in pkgutil.iter_modules(store.__path__):
    if module.name.endswith("_rows"):
        import_module(f"{store.__name__}.{module.name}")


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
