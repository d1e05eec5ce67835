import contextlib
from urllib.parse import quote

import pymysql
import pytest

from mayday.tools.probes.datastores.finding import datastore_inspect
from mayday.tools.resources.rows.values import DatabaseError
from tests.support.servers.datastores import MariaDb
from tests.support.waiting import until

pytestmark = pytest.mark.slow
PASSWORD = "p4ss@word"


@pytest.fixture(scope="module")
def server():
    with contextlib.closing(MariaDb()) as started:
        started.sql("create database shop", "create table shop.orders (id int primary key, n int)")
        started.sql("insert into shop.orders values (1, 1)")
        for user in ("app", "reports"):
            started.sql(f"grant all on shop.* to {user}@'127.0.0.1' identified by '{PASSWORD}'")
        yield started


@pytest.fixture
def connect(server):
    server.sql("set global read_only = 0", f"alter user app@'127.0.0.1' identified by '{PASSWORD}'")
    server.sql("kill user reports", "kill user app")
    return lambda user: pymysql.connect(
        host="127.0.0.1", port=server.port, user=user, password=PASSWORD, database="shop"
    )


@pytest.fixture
def app(server, connect, using):
    def work():
        with connect("app") as connection:
            connection.query("update orders set n = n + 1")

    return lambda **keys: using(f"DATABASE_URL=mysql://app:p4ss%40word@127.0.0.1:{server.port}/shop\n", work, **keys)


def test_a_leak_is_ended_through_the_administrators_own_place(app, connect, leading, approved):
    site, leaked = app(), []
    with contextlib.suppress(pymysql.OperationalError):
        while True:
            leaked.append(connect("reports"))
    carry_out = approved(site, leading(site, "out_of_connections", with_fix=True).fix)
    for connection in leaked:
        connection.query("do 1")
    assert carry_out().outcome == "moved"
    assert approved(site, leading(site, "out_of_connections", with_fix=True).fix)().outcome == "applied"
    until(lambda: site.health().healthy, "health")
    leaked[-1].query("do 1")


@pytest.mark.parametrize("statement", ["update orders set n = 0", "lock tables orders write"])
def test_whoever_holds_a_row_or_a_table_is_named_and_ended(app, connect, leading, approved, statement):
    site, blocker = app(timeout="1s"), connect("reports")
    with contextlib.closing(blocker):
        blocker.query(statement)
        finding = leading(site, "blocked", with_fix=True)
        assert f"session {blocker.thread_id()} of reports" in finding.summary
        assert approved(site, finding.fix)().outcome == "applied"
        until(lambda: site.health().healthy, "health")


def test_read_only_a_refused_login_and_the_binary_log(server, app, leading):
    site = app()
    (store,) = datastore_inspect(site).datastores
    assert store.logged_in and store.log_size and "never expire" in store.holds[0].what
    server.sql("set global read_only = 1")
    assert leading(site, "read_only").rules_out_edits
    server.sql("set global read_only = 0", "alter user app@'127.0.0.1' identified by 'another'")
    assert "Access denied" in leading(site, "refused_login").summary


def test_a_settings_table_is_written_through_a_plain_mysql_url_and_reading_cannot_write(
    server, connect, shop, open_site
):
    server.sql("create table shop.flags (name int primary key, value text)", "insert into shop.flags values (7, 'on')")
    url = f"mysql://app:{quote(PASSWORD)}@127.0.0.1:{server.port}/shop"
    database = open_site(shop.settings(database={"url": url, "settings": {"table": "flags"}})).resources.rows.database
    healthy = database.rows()["row:7"]
    server.sql("update shop.flags set value = 'off'")
    database.swap("7", database.rows()["row:7"], healthy)
    with pytest.raises(DatabaseError, match="READ ONLY"), database.connect() as connection:
        connection.exec_driver_sql("delete from flags")
    assert server.sql("select * from shop.flags") == ((7, "on"),)
