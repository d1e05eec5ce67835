import contextlib
import os
import secrets
import tempfile
from pathlib import Path

import psutil
import psycopg
import pytest

from mayday.rules.datastores.findings import Examination
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.tools.probes.datastores.finding import datastore_inspect
from mayday.tools.probes.diagnosing import diagnose
from tests.support.servers.postgres import Postgres
from tests.support.waiting import until

pytestmark = pytest.mark.slow
PASSWORD = secrets.token_hex(8)


@pytest.fixture(scope="module")
def server():
    """The service's user needs its password. The server's own user is a superuser on the socket, as on Debian."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        rules = Path(folder, "pg_hba.conf")
        rules.write_text(
            "local all all peer\nhost all app 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"
        )
        options = ("-k", folder, "-c", f"hba_file={rules}", "-c", "max_connections=12")
        with contextlib.closing(Postgres(*options)) as started:
            started.admin = started.database()
            owner = psutil.Process(started.process.pid).username()
            started.sql(started.admin, f'create role "{owner}" superuser login; create role reports login')
            started.sql(
                started.admin, "create role app login; create table orders (id int); insert into orders values (1)"
            )
            started.sql(started.admin, "grant all on orders to app, reports")
            yield started


@pytest.fixture
def connect(server, closing):
    server.sql(server.admin, f"alter role app password '{PASSWORD}'; alter role app reset all")
    others = "from pg_stat_activity where backend_type = 'client backend' and pid <> pg_backend_pid()"
    until(lambda: server.sql(server.admin, f"select count(pg_terminate_backend(pid)) {others}") == [(0,)], "no session")
    return lambda user="reports", **more: closing(psycopg.connect(server.admin, user=user, **more))


@pytest.fixture
def app(server, connect, using):
    def start(user="app", options="", **keys):
        def work():
            with psycopg.connect(server.admin, user=user, password=PASSWORD, options=options) as connection:
                connection.execute("update orders set id = 1")

        name = server.admin.rpartition("/")[2]
        return using(f"DB_PORT={server.port}\nDB_NAME={name}\nDB_USER={user}\nDB_PASSWORD={PASSWORD}\n", work, **keys)

    return start


def fill(connect, **more):
    held = []
    with contextlib.suppress(psycopg.OperationalError):
        while True:
            held.append(connect(**more))
    return held


def alive(connections):
    def answers(connection):
        with contextlib.suppress(psycopg.Error):
            return connection.execute("select 1")

    return sum(bool(answers(each)) for each in connections)


def test_a_leak_loses_its_oldest_idle_sessions_and_nobody_loses_work(app, connect, leading, approved):
    site, writer, neighbour = app(), connect(), connect(application_name="billing")
    writer.execute("insert into orders values (2)")
    leaked = fill(connect)
    finding = leading(site, "out_of_connections", with_fix=True)
    assert "reports from 127.0.0.1 holds" in finding.summary
    assert approved(site, finding.fix)().outcome == "applied"
    until(lambda: site.health().healthy, "health")
    assert alive([writer, neighbour, leaked[-1]]) == 3 and not alive(leaked[:1])


def test_sessions_that_went_on_after_the_approval_are_left_alone(app, connect, leading, approved):
    site = app()
    leaked = fill(connect)
    carry_out = approved(site, leading(site, "out_of_connections", with_fix=True).fix)
    assert alive(leaked) == len(leaked)
    assert carry_out().outcome == "moved"
    assert alive(leaked) == len(leaked)


def test_a_server_that_is_full_even_for_a_superuser_is_read_from_its_processes(app, connect, leading, approved):
    site = app(user="mayday")
    fill(connect, user="mayday")
    assert approved(site, leading(site, "out_of_connections", with_fix=True).fix)().outcome == "applied"
    until(lambda: site.health().healthy, "health")


@pytest.mark.parametrize("keys", [{"timeout": "1s"}, {"options": "-c lock_timeout=20"}])
def test_an_idle_transaction_that_blocks_the_service_is_named_and_ended(app, connect, leading, approved, keys):
    site, blocker, bystander = app(**keys), connect(), connect()
    bystander.execute("select 1")
    blocker.execute("update orders set id = length('ann@example.org')")
    finding = leading(site, "blocked", with_fix=True)
    assert f"session {blocker.info.backend_pid} of reports" in finding.summary and "ann@" not in finding.summary
    assert approved(site, finding.fix)().outcome == "applied"
    until(lambda: site.health().healthy, "health")
    assert (alive([blocker]), alive([bystander])) == (0, 1)


def test_a_statement_timeout_alone_ends_no_session(app, connect, leading):
    site, suspect = app(options="-c statement_timeout=300"), connect()
    suspect.execute("update orders set id = 1")
    until(lambda: datastore_inspect(site).datastores[0].sessions[0].seconds > 1, "an old transaction")
    finding = until(
        lambda: "may wait" in (found := leading(site, "blocked")).summary and found, "a look with no waiter"
    )
    assert finding.fix is None


def test_a_blocker_that_goes_on_working_or_is_a_backup_is_not_ended(app, connect, leading, approved):
    site, blocker = app(options="-c lock_timeout=20"), connect()
    blocker.execute("update orders set id = 1")
    carry_out = approved(site, leading(site, "blocked", with_fix=True).fix)
    blocker.execute("set application_name = pg_dump")
    assert carry_out().outcome == "moved"
    until(lambda: datastore_inspect(site).datastores[0].sessions[0].seconds > 1, "an old transaction")
    assert leading(site, "blocked").fix is None and alive([blocker])


def test_a_password_changed_on_the_server_is_told_from_one_changed_in_the_settings(server, app, leading):
    site = app()
    server.sql(server.admin, "alter role app password 'another'")
    finding = leading(site, "refused_login")
    assert finding.rules_out_edits and not finding.reload_may_help and "password authentication" in finding.summary
    assert PASSWORD not in diagnose(site).model_dump_json() + datastore_inspect(site).model_dump_json()
    settings = site.root / "app.env"
    settings.write_text(settings.read_text().replace(PASSWORD, "mistyped1"))
    assert "wrong_login" in [each.kind for each in diagnose(site).diagnosis.findings]
    settings.write_text(settings.read_text().replace("mistyped1", "another"))
    assert "old_login" in [each.kind for each in diagnose(site).diagnosis.findings]


def test_a_role_that_was_made_read_only(server, app, leading):
    site = app()
    server.sql(server.admin, "alter role app set default_transaction_read_only = on")
    assert "default_transaction_read_only" in leading(site, "read_only").summary


def test_a_forgotten_slot_is_named_for_a_full_disk_even_when_the_server_has_stopped(server, app):
    site = app(datastores=[server.admin])
    server.sql(server.admin, "select pg_create_physical_replication_slot('old_replica', true)")
    (running,) = datastore_inspect(site).datastores
    assert running.seen_as == "mayday" and "old_replica is not in use" in running.holds[0].what
    server.stop()
    try:
        (stopped,) = datastore_inspect(site).datastores
        symptoms = Symptoms(site.health())
    finally:
        server.start()
    assert list(Examination(stopped, symptoms).found()) == []
    (found,) = Examination(stopped, symptoms, disk_is_full=True).found()
    assert found.finding.certainty > 0.9 and "old_replica" in found.finding.summary and not found.to_end
