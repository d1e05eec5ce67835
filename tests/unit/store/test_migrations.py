import subprocess
import sys

import pytest
import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from mayday.errors import UsageError
from mayday.store import services
from mayday.store.connection import REVISIONS, Store
from tests.support.ports import free_port

OPEN_ON_CUE = """
import sys, alembic.command
from mayday.store.connection import Store
print(flush=True), sys.stdin.read(), Store(sys.argv[1])
"""


def test_the_migrations_make_exactly_the_tables(store):
    with store.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": True})
        assert compare_metadata(context, SQLModel.metadata) == []
        inspector = sql.inspect(connection)  # Alembic does not compare primary keys
        for name, table in SQLModel.metadata.tables.items():
            assert inspector.get_pk_constraint(name)["constrained_columns"] == table.primary_key.columns.keys()


def test_processes_that_start_together_migrate_once(url, open_store):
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
