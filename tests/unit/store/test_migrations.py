import subprocess
import sys

import pytest
import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from mayday.errors import UsageError
from mayday.store import services
from mayday.store.connection import REVISIONS, Store, upgrade
from tests.support.ports import free_port

OPEN_ON_CUE = """
import sys, alembic.command
from mayday.store.connection import Store
print(flush=True), sys.stdin.read(), Store(sys.argv[1])
"""


def schema(connection):
    """The tables as the database describes them. The order of their columns does not matter."""
    inspector = sql.inspect(connection)
    kinds = ("columns", "indexes", "foreign_keys", "unique_constraints", "check_constraints")
    return {
        table: [inspector.get_pk_constraint(table)]
        + [sorted(map(repr, getattr(inspector, f"get_{kind}")(table))) for kind in kinds]
        for table in inspector.get_table_names()
    }


def empty(store):
    with store.write_plainly() as connection:
        SQLModel.metadata.drop_all(connection)
        connection.execute(sql.text("drop table alembic_version"))


def test_a_new_store_is_what_the_migrations_make(open_store):
    store = open_store()
    with store.engine.connect() as connection:
        created = schema(connection)
    empty(store)
    with store.write_plainly() as connection:
        upgrade(connection)
        assert schema(connection) == created


def test_the_migrations_make_exactly_the_tables(open_store):
    empty(store := open_store())
    with store.write_plainly() as connection:
        upgrade(connection)
        context = MigrationContext.configure(connection, opts={"compare_type": True})
        assert compare_metadata(context, SQLModel.metadata) == []
        inspector = sql.inspect(connection)  # Alembic does not compare primary keys
        for name, table in SQLModel.metadata.tables.items():
            assert inspector.get_pk_constraint(name)["constrained_columns"] == table.primary_key.columns.keys()


@pytest.mark.parametrize("is_old", [False, True], ids=["new", "old"])
def test_processes_that_start_together_migrate_once(url, open_store, is_old):
    if is_old:
        empty(store := open_store())
        with store.write_plainly() as connection:
            upgrade(connection, REVISIONS[0])
    command = [sys.executable, "-c", OPEN_ON_CUE, url]
    racers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
    assert [racer.wait() for racer in racers] == [0, 0, 0]
    with open_store().engine.connect() as connection:
        assert connection.scalars(sql.text("select * from alembic_version")).all() == REVISIONS[-1:]


def test_a_store_from_a_newer_mayday_is_refused_and_left_alone(store, open_store):
    with store.write_plainly() as connection:
        connection.execute(sql.text("update alembic_version set version_num = '9999'"))
    with pytest.raises(UsageError, match="revision 9999, from a newer Mayday"):
        open_store()
    assert services.get(store, "shop")


@pytest.mark.parametrize(
    "address", ["hunter2", "mysql://me:hunter2@127.0.0.1/x", "sqlite://", "postgresql://me:hunter2@127.0.0.1:x/y"]
)
def test_an_address_of_another_kind_is_refused_without_quoting_it(address):
    with pytest.raises(UsageError, match="MAYDAY_DATABASE_URL must be") as raised:
        Store(address)
    assert "hunter2" not in str(raised.value)


def test_a_store_that_cannot_be_opened_is_named_with_the_cause(tmp_path):
    (tmp_path / "text.db").write_text("not a database, " * 100)
    with pytest.raises(UsageError, match="cannot open the store: file is not a database"):
        Store(f"sqlite:///{tmp_path / 'text.db'}")
    with pytest.raises(UsageError, match=r"cannot open the store: .*refused") as raised:
        Store(f"postgresql://me:hunter2@127.0.0.1:{free_port()}/x")
    assert "hunter2" not in str(raised.value)
