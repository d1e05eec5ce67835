import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.rules.diagnosis import outside
from mayday.rules.diagnosis.actions import ActionInfo, pointed_at
from mayday.rules.diagnosis.endpoints import Endpoint, endpoints_in
from mayday.rules.diagnosis.symptoms import LoggedError, Symptoms, crash_among, gist
from mayday.rules.fixes.difference import Difference
from mayday.rules.fixes.fix import Restore
from mayday.rules.health import CheckResult, Health

FAILING = Health(checks=(CheckResult(name="home", symptom="status", status=500, detail="answers 500"),), at=0)
API = outside.Dependency(endpoint=Endpoint(host="api.invalid", port=443, scheme="https"), source=".env")


def edit(old, new):
    return Difference(
        path=".env", line=1, what="changed", healthy=(old,), now=(new,), undo=Restore(path=".env", base="", source="")
    )


def leading(error, *edits):
    symptoms = Symptoms(FAILING, (LoggedError("app.log", error),), edits)
    return max(outside.findings(symptoms, [], [API]), key=lambda finding: finding.certainty, default=None)


@pytest.mark.parametrize(
    ("text", "addresses"),
    [
        ("DATABASE_URL=postgres://shop:pw@db.invalid/shop", ["db.invalid:5432"]),
        ("cache = redis://127.0.0.1:6380/0\r\n# old = redis://127.0.0.1:6381", ["127.0.0.1:6380"]),
        ('"HOST": "db.invalid",\n"PORT": "5433",', ["db.invalid:5433"]),
        ("DB_PORT=3307", ["127.0.0.1:3307"]),
        (
            "listen 127.0.0.1:80;\nproxy_pass http://127.0.0.1:8000/;\nserver [::1]:8001;",
            ["127.0.0.1:8000", "[::1]:8001"],
        ),
        ("opens = 08:00\nport = 99999", []),
    ],
)
def test_the_addresses_in_settings(text, addresses):
    assert [endpoint.address for endpoint in endpoints_in(text)] == addresses


@given(st.text(alphabet="abhostpr:/@.[]= \n0123456789²٣", max_size=80))
def test_any_text_gives_only_real_ports(text):
    assert all(0 < endpoint.port < 65536 for endpoint in endpoints_in(text))


@pytest.mark.parametrize(
    ("error", "edits", "kind"),
    [
        (
            "HTTPError: 503 Server Error: Unavailable for url: https://api.invalid/v1",
            [edit("A=1", "A=2")],
            "answers_error",
        ),
        ("POST https://api.invalid/v1 returned 401", [edit("TITLE=Old", "TITLE=New")], "answers_error"),
        ("POST https://api.invalid/v1 returned 401", [edit("API_KEY=a", "API_KEY=b")], "wrong_request"),
        (
            "GET https://api.invalid/v9 status 404",
            [edit("U=https://api.invalid/v1", "U=https://api.invalid/v9")],
            "wrong_request",
        ),
        ("FATAL: sorry, too many clients already", [], "out_of_connections"),
        ("tornado.web.HTTPError: HTTP 500: Internal Server Error", [], None),
        ("ValueError: error 500 is no status of a dependency", [], None),
    ],
)
def test_a_dependency_is_told_from_an_edit_that_points_at_it(error, edits, kind):
    found = leading(error, *edits)
    assert (found and found.kind) == kind
    assert not found or found.rules_out_edits == (kind != "wrong_request")


@pytest.mark.parametrize(
    ("line", "crashed"),
    [
        ("[ERROR] Worker (pid:7) was sent SIGTERM!", False),
        ("[error] connect() failed (111: Connection refused) while connecting to upstream", False),
        ('127.0.0.1 - - "GET / HTTP/1.1" 502 157', False),
        ("Not Found: /favicon.ico", False),
        ("2026-01-01 ERROR invalid coupon", False),
        ('Internal Server Error: /cart\nTraceback (most recent call last):\n  File "a.py", line 1\nKeyError: 1', False),
        ('Traceback (most recent call last):\n  File "a.py", line 1\nKeyboardInterrupt', False),
        ('Traceback (most recent call last):\n  File "graceful.py", line 1, in on_shutdown\nKeyError: 1', True),
        ("panic: dial tcp 127.0.0.1:5432: connect: connection refused", True),
        ("error: invalid value for PORT", True),
        ("[emerg] unknown directive in nginx.conf:3", True),
        ('Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 1', True),
    ],
)
def test_a_stop_is_no_crash(line, crashed):
    assert bool(crash_among([("app.log", line, 1)])) == crashed


def test_the_telling_error_is_the_exception_and_not_the_request():
    traceback = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    g()\nKeyError: 7'
    errors = (LoggedError("access.log", '"GET / HTTP/1.1" 500 1', 9, True), LoggedError("app.log", traceback, 3))
    telling = Symptoms(FAILING, errors).telling
    assert (gist(telling.text), telling.times) == ("KeyError: 7", 3)


DATABASE = outside.Dependency(endpoint=Endpoint(host="db.invalid", port=5432, scheme="postgres"), source=".env")
REFUSED = (LoggedError("app.log", 'connection to server at "db.invalid", port 5432 failed: Connection refused'),)


@pytest.mark.parametrize(
    ("change", "is_outside"), [(edit("TITLE=Old", "TITLE=New"), True), (edit("BACKEND=file", "BACKEND=sql"), False)]
)
def test_a_database_on_another_host_outranks_an_edit_that_has_nothing_to_do_with_it(change, is_outside):
    found = outside.unreachable(Symptoms(FAILING, REFUSED, (change,)), DATABASE, "refuses")
    assert (found.rules_out_edits, found.certainty > 0.65) == (is_outside, is_outside)


def test_an_address_that_was_connected_once_and_that_no_error_names_does_not_lead():
    passing = outside.Dependency(endpoint=Endpoint(host="192.0.2.7", port=443), worked=True)
    found = outside.unreachable(Symptoms(FAILING), passing, "silent")
    assert (found.rules_out_edits, found.certainty < 0.5) == (False, True)


@pytest.mark.parametrize("error", [REFUSED[0].text, "psycopg.OperationalError: sorry, too many clients already"])
def test_only_an_action_that_starts_a_database_is_meant_for_it(error):
    actions = [
        ActionInfo(name=name, description=description, command=command, reversible=False)
        for name, description, command in [
            ("migrate", "Apply database migrations.", "./manage.py migrate"),
            ("restore-backup", "Stop it, restore last night's backup and start it.", "./restore postgres --start"),
            ("failover", "Make the standby the primary.", "pg_ctl promote"),
            ("logout-all", "End all user sessions.", "./manage.py logout"),
            ("db", "Bring the database back.", "systemctl restart postgresql"),
        ]
    ]
    symptoms = Symptoms(FAILING, (LoggedError("app.log", error),))
    probed = [(DATABASE, "refuses" if "refused" in error else "answers")]
    (found,) = outside.findings(symptoms, probed, [DATABASE])
    assert pointed_at(actions, found, FAILING, symptoms.clues) == ("db",)
    assert pointed_at(actions[:-1], found, FAILING, symptoms.clues) == ()
