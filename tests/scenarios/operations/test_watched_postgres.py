"""A watched service whose own database is PostgreSQL."""

import pytest
import sqlalchemy as sql

from mayday.tools.reading.inspecting import database_inspect
from mayday.tools.resources.errors import Refused
from mayday.tools.resources.rows.values import DatabaseError
from tests.support.apps.shop import SECRET
from tests.support.servers.postgres import pgbouncer

TABLES = f"""
create table settings (name text primary key, value text not null, changed timestamptz default now(), tags jsonb);
insert into settings (name, value, tags) values ('page_size', '20', '{{"by": "ops"}}'), ('banner', 'Hello', null),
    ('smtp_password', '{SECRET}', null);
create table orders (id serial primary key, total numeric, photo bytea);
insert into orders (total, photo) values (9.5, '\\x00ff'), (12, null);
"""


@pytest.fixture
def url(postgres, shop):
    postgres.sql(address := postgres.database(), TABLES)
    shop.sql = lambda statement: postgres.sql(address, statement)
    return address


def settings(shop, url, table="settings"):
    return shop.settings(database={"url": url, "settings": {"table": table}})


@pytest.mark.slow
def test_a_changed_row_and_then_a_deleted_one_are_put_back_whole(shop, url, run_mayday):
    mayday = run_mayday(settings(shop, url))
    shop.sql("update settings set value = value || '!' where name in ('page_size', 'banner')")
    mayday.await_status("resolved")
    healed = sorted(shop.sql("select * from settings"))
    assert [row[:2] for row in healed[:2]] == [("banner", "Hello!"), ("page_size", "20")]
    mayday.await_patrol()
    shop.sql("delete from settings where name = 'page_size'")
    mayday.await_status("resolved", number=2)
    assert sorted(shop.sql("select * from settings")) == healed


def test_tables_and_rows_are_inspected_with_secrets_hidden(shop, url, open_site):
    site = open_site(settings(shop, url))
    assert dict(database_inspect(site).rows)["orders"] == "id, total, photo"
    found = database_inspect(site, "orders", "id", "2")
    assert (found.total, found.rows[0][:2]) == (1, ("2", "12"))
    assert database_inspect(site, "orders", "id", "1' or '1' = '1").total == 0
    assert {row[0]: row[1] for row in database_inspect(site, "settings").rows}["smtp_password"].startswith("[secret:")
    with pytest.raises(Refused, match="no such table"):
        database_inspect(site, "pg_shadow")


def test_reading_cannot_write(shop, url, open_site):
    site = open_site(settings(shop, url))
    with pytest.raises(DatabaseError, match="read-only"), site.resources.rows.database.connect() as connection:
        connection.execute(sql.text("delete from orders"))


@pytest.mark.parametrize(("kind", "good", "bad"), [("integer", "20", "-1"), ("jsonb", "'\"on\"'", "'{\"a\": 1}'")])
def test_a_value_that_is_not_text_is_put_back_unless_somebody_changed_it(shop, url, open_site, kind, good, bad):
    shop.sql(f"create schema app; create table app.flags (name text primary key, value {kind})")
    shop.sql(f"insert into app.flags values ('limit', {good})")
    database, wanted = (
        open_site(settings(shop, url, "app.flags")).resources.rows.database,
        shop.sql("select * from app.flags"),
    )
    ((path, healthy),) = database.rows().items()
    shop.sql(f"update app.flags set value = {bad}")
    broken = database.rows()[path]
    assert database.swap("limit", healthy, healthy) == database.rows()[path] == broken
    database.swap("limit", broken, healthy)
    assert shop.sql("select * from app.flags") == wanted


@pytest.mark.parametrize(("kind", "key"), [("integer", "7"), ("uuid", "3f2b8c1e-77aa-4c1d-9e0f-5a6b7c8d9e0f")])
def test_a_key_that_is_not_text_is_written_through_a_postgres_url(shop, url, open_site, kind, key):
    shop.sql(f"create table flags (name {kind} primary key, value text, owner uuid default gen_random_uuid())")
    shop.sql(f"insert into flags values ('{key}', 'on')")
    site = open_site(settings(shop, url.replace("postgresql:", "postgres:"), "flags"))
    database, wanted = site.resources.rows.database, shop.sql("select * from flags")
    healthy = database.rows()[f"row:{key}"]
    for mistake in ("update flags set value = 'off'", "delete from flags"):
        shop.sql(mistake)
        database.swap(key, database.rows().get(f"row:{key}"), healthy)
        assert shop.sql("select * from flags") == wanted


def test_behind_pgbouncer_reading_cannot_write_and_leaves_the_pool_writable(shop, url, open_site, postgres):
    with pgbouncer(postgres) as port:
        pooled = url.replace(f":{postgres.port}/", f":{port}/")
        database = open_site(settings(shop, pooled)).resources.rows.database
        database.swap("banner", database.rows()["row:banner"], None)
        with pytest.raises(DatabaseError, match="read-only"), database.connect() as connection:
            connection.execute(sql.text("delete from orders"))
        assert postgres.sql(pooled, "delete from settings where name like 'ba%' returning name") == []
        assert postgres.sql(pooled, "show statement_timeout") == [("0",)]
