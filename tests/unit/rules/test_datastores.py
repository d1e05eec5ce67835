import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.rules.datastores import sessions
from mayday.rules.datastores.logins import Login, login_in
from mayday.rules.datastores.state import Datastore, Session
from mayday.rules.diagnosis.endpoints import Endpoint, product_named

POSTGRES, HERE = product_named("postgres"), Endpoint(host="127.0.0.1", port=5432)


@pytest.mark.parametrize(
    "text",
    [
        "DATABASE_URL=postgresql+psycopg://ann:p%40ss@localhost/shop?sslmode=prefer",
        "MAIL_USER=bob\nMAIL_PASSWORD=no\nDB_HOST=localhost\nDB_USER=ann\nDB_PASSWORD='p@ss'\nDB_NAME=shop",
        "db:\n  port: 5432\n  username: ann\n  password: p@ss\n  database: shop\n\nmail:\n  port: 25\n  username: bob",
        '"NAME": "shop",\n"USER": "ann",\n"PASSWORD": "p@ss",\n"PORT": 5432,',
    ],
)
def test_a_login_is_found_beside_its_address(text):
    login = login_in(text, HERE, POSTGRES)
    assert Login(login.user, login.password, login.database) == Login("ann", "p@ss", "shop")


@pytest.mark.parametrize(
    "text", ["URL=postgres://ann:pass@elsewhere/shop", "DB_HOST=elsewhere\nDB_PORT=5432\nDB_USER=ann\nDB_PASSWORD=pass"]
)
def test_another_servers_login_is_not_taken(text):
    assert login_in(text, HERE, POSTGRES) is None


SESSIONS = st.lists(
    st.builds(
        Session,
        id=st.integers(1, 12),
        user=st.sampled_from(["app", "reports", "backup"]),
        state=st.sampled_from(["idle", "idle in transaction", "active", "hidden"]),
        mark=st.just("1"),
        wrote=st.booleans(),
        waits=st.booleans(),
        blocked_by=st.tuples(st.integers(1, 12)),
    ),
    unique_by=lambda each: each.id,
)


@given(SESSIONS)
def test_only_one_owners_idle_sessions_are_ended_and_no_waiter_is_blamed(listed):
    store = Datastore(product="PostgreSQL", address="db:1", sessions=listed)
    ended = sessions.idle_to_end(store)
    assert len({each.owner for each in ended}) <= 1 and len(ended) <= (len(listed) + 1) // 2
    assert all(each.is_idle and not each.wrote and each.user != "backup" for each in ended)
    assert not any(each.waits for each in sessions.blockers(store))


def test_the_head_of_a_queue_is_blamed_and_a_running_migration_is_not_ended():
    migration = Session(id=1, state="active", seconds=600, statement="alter table orders add note text")
    queue = [
        Session(id=2, user="cron", waits=True, blocked_by=(1,)),
        Session(id=3, user="app", waits=True, blocked_by=(2,)),
    ]
    store = Datastore(product="PostgreSQL", address="db:1", user="app", sessions=(migration, *queue))
    assert sessions.blockers(store) == [migration] and not sessions.may_end_blocker(migration)


def test_quoted_values_are_masked_even_if_cut_short():
    assert sessions.masked("set a = 'x\\'y', b = $$z$$, c = 'cut") == "set a = '…', b = '…', c = '…'"
