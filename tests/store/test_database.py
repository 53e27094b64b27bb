import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import select, text
from sqlalchemy.exc import DBAPIError

from tests.support.jobs import add_job, job_of
from tests.support.service import ON_POSTGRES, environment_for, open_context, settings_for
from tests.support.waiting import free_port
from treefold.errors import Conflict, InvalidInput, Unavailable
from treefold.operations.context import Context
from treefold.store.migrating import migrate, schema_transaction
from treefold.store.rows.main import CandidateRow, IdentityRow, JobRow

only_sqlite = pytest.mark.skipif(ON_POSTGRES, reason="This is about SQLite's own behaviour.")


def test_migrations_give_the_declared_schema(context):
    root, environment = Path(__file__).parents[2], environment_for(context.settings)
    subprocess.run(
        [sys.executable, "-m", "alembic", "check"], cwd=root, env=environment, check=True
    )


def test_many_may_migrate_at_once(tmp_path):
    url = settings_for(tmp_path).database_url

    def start(_):
        with open_context(tmp_path, database_url=url) as context, context.database.read() as db:
            return db.scalars(select(IdentityRow.id)).one()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(start, range(4)))) == 1


def test_a_connection_in_use_at_closing_is_closed_when_it_comes_back(context):
    with context.database.read() as db:
        driver = db.connection().connection.dbapi_connection
        context.database.close()
        assert db.scalar(text("SELECT 1")) == 1
    with pytest.raises(context.database.engine.dialect.dbapi.Error, match="closed"):
        driver.execute("SELECT 1")


def test_a_database_from_a_later_release_is_refused(context):
    with context.database.begin() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match="Upgrade Treefold"):
        migrate(context.database)


@only_sqlite
def test_a_migration_that_replaces_a_table_keeps_the_rows_that_refer_to_it(context):
    job_id = add_job(context)
    with context.database.begin() as db:
        db.add(CandidateRow(job_id=job_id, position=0, params={}, rank=1, fold_scores=[]))
    with schema_transaction(context.database) as connection:
        operations = Operations(MigrationContext.configure(connection))
        with operations.batch_alter_table("jobs", recreate="always"):
            pass
    with context.database.read() as db:
        assert db.scalars(select(CandidateRow.job_id)).all() == [job_id]
        assert db.scalar(text("PRAGMA foreign_keys")) == 1


@pytest.mark.parametrize("awkward", ["a\0b", "a\ud800b"])
def test_any_text_can_be_stored_and_looked_for(context, awkward):
    job_id = add_job(context, dataset_id=awkward, request={awkward: [awkward, 10**30]})
    with context.database.read() as db:
        assert db.get(JobRow, awkward) is None
        row = db.scalars(select(JobRow).filter_by(dataset_id=awkward)).one()
        [(name, [value, number])] = row.request.items()
    assert (row.id, row.dataset_id, number) == (job_id, "a\ufffdb", 10**30)
    assert name == value == awkward.replace("\ud800", "\ufffd")


@only_sqlite
def test_a_full_database_says_so_and_keeps_nothing_of_the_write(context):
    job_id = add_job(context)
    with pytest.raises(Unavailable) as raised, context.database.begin() as db:
        db.execute(text("PRAGMA max_page_count = 1"))
        db.get(JobRow, job_id).plan = {"padding": "x" * 1_000_000}
    assert raised.value.code == "disk_full"
    assert job_of(context, job_id).plan == {}


def test_an_unreachable_server_is_named_without_its_address_or_password(tmp_path):
    url = f"postgresql://user:hush@127.0.0.1:{free_port()}/name"
    with pytest.raises(Unavailable, match="Connection refused") as raised:
        migrate(Context(settings_for(tmp_path, database_url=url)).database)
    assert raised.value.code == "database_unavailable"
    assert "hush" not in raised.value.detail and "127.0.0.1" not in raised.value.detail


def test_a_mistake_in_a_statement_is_no_outage(context):
    with pytest.raises(DBAPIError), context.database.read() as db:
        db.execute(text("SELECT * FROM nowhere"))


@pytest.mark.parametrize("url", ["mysql://host/name", "sqlite://", "nonsense"])
def test_other_databases_are_refused(tmp_path, url):
    with pytest.raises(InvalidInput, match="TREEFOLD_DATABASE_URL"):
        Context(settings_for(tmp_path, database_url=url))


@pytest.mark.parametrize("revision", ["ae1027a6acf", "0003"])
def test_another_application_s_database_is_refused_as_such(tmp_path, revision):
    database = Context(settings_for(tmp_path)).database
    with database.begin() as db:
        db.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32))"))
        db.execute(text("INSERT INTO alembic_version VALUES (:revision)"), {"revision": revision})
    with pytest.raises(Conflict, match=f"Another application uses this database.*{revision}"):
        migrate(database)
