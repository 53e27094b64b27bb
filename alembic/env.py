from alembic import context
from sqlalchemy import Connection

from treefold.operations.context import Context
from treefold.settings import Settings
from treefold.store.rows import Row


def run_migrations(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=Row.metadata, render_as_batch=True)
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    run_migrations(given)
else:
    with Context(Settings()).database.begin() as db:
        run_migrations(db.connection())
