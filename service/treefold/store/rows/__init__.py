"""The database's tables. A change here needs a migration in alembic/versions."""
