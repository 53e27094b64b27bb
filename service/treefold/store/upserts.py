"""`INSERT ... ON CONFLICT`, which SQLAlchemy has once for each database."""

from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from treefold.store.rows.main import Row


def upsert(db: Session, table: type[Row]) -> sqlite.Insert | postgresql.Insert:
    return (sqlite if db.get_bind().dialect.name == "sqlite" else postgresql).insert(table)
