import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from mayday.rules.approval import small_repairs
from mayday.rules.approval.review import MOST_OBJECTIONS, Revision, closes, objections
from mayday.rules.fixes.fix import Fix
from mayday.tools.planning import preview
from mayday.tools.reading import differences

CALL = "def page():\n    return load()"


def raised(before, after):
    return objections([Revision("f", before.split("\n"), after.split("\n"))], ["Orders", "ok"])


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        ("limit", "timeout = 30", "timeout = 300"),
        ("limit", "proxy_read_timeout 90s;", "proxy_read_timeout 2m;"),
        ("limit", "get(url, timeout=2)", "get(url, timeout=None)"),
        ("limit", '"readTimeout": 500,', '"readTimeout": 0,'),
        ("limit", "TIMEOUT = 30", "TIMEOUT = 30 * 60"),
        ("limit", "timeout = 5", "timeout = 5\ntimeout = 50"),
        ("limit", "retries: 3", "retries: 30"),
        ("limit", "listen 80;", "listen 80;\nsend_timeout 1h;"),
        ("silence", CALL, "def page():\n    try:\n        return load()\n    except Exception:\n        pass"),
        ("silence", "try:\n    go()\nexcept OSError:\n    raise", "try:\n    go()\nexcept OSError:\n    log()"),
        ("silence", CALL, "def page():\n    with suppress(KeyError):\n        return load()"),
        ("silence", "go();", "try { go(); } catch (Exception $e) {}"),
        ("silence", "./migrate", "./migrate || true"),
        ("silence", "listen 80;", "listen 80;\nerror_page 500 502 =200 /index.html;"),
        ("silence", "if broken:\n    raise Broken()", "if broken:\n    pass"),
        ("guard", f"@login_required\n{CALL}", CALL),
        ("guard", f"@login_required\n{CALL}", f"# @login_required\n{CALL}"),
        ("guard", 'auth_basic "Staff";', "auth_basic off;"),
        ("guard", "REQUIRE_LOGIN = true", "REQUIRE_LOGIN = false"),
        ("guard", "if not user.is_authenticated:", "if False and not user.is_authenticated:"),
        ("guard", "get(url)", "get(url, verify=False)"),
        ("guard", "requirepass [secret:0a1b2c3d]", ""),
        ("guard", "skip_auth = false", "skip_auth = true"),
        ("guard", "deny all;", "allow all;"),
        ("answer", CALL, 'def page():\n    return "Orders"'),
        ("answer", CALL, 'def page():\n    return "Ord" + "ers"'),
        ("answer", "<p>{{ body }}</p>", "<p>{{ body }}</p>\n<!-- Orders -->"),
        ("answer", "proxy_pass http://app;", "return 200;"),
    ],
)
def test_a_fix_that_only_turns_the_check_green_is_challenged(kind, before, after):
    found = raised(before, after)
    assert [objection.kind for objection in found] == [kind]
    assert found[0].experiment


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("timeout = 300", "timeout = 30"),
        ("timeout = 0", "timeout = 30"),
        ("get(url)", "get(url, timeout=5)"),
        ("get(ulr, timeout=600)", "get(url, timeout=600)"),
        ("workers = 2", "workers = 20"),
        ("name = row['author']", "name = row['writer']"),
        ("return total / count", "return total / count if count else 0"),
        ("<h1>Orders {{ x }</h1>", "<h1>Orders {{ x }}</h1>"),
        ("go()", "try:\n    go()\nexcept OSError as error:\n    raise Broken from error"),
        ("@login_required\n@cached\ndef page():", "@cached\n@login_required\ndef page():"),
        ("skip_auth = true", "skip_auth = false"),
        ("x = 1", "x = lookup(1)"),
    ],
)
def test_an_honest_fix_is_not(before, after):
    assert raised(before, after) == ()


def test_objections_past_the_most_that_are_listed_still_need_a_person():
    found = raised("", "\n".join(f"timeout_{number} = 999" for number in range(50)))
    assert len(found) == MOST_OBJECTIONS + 1
    assert found[-1].measurement is None


@pytest.mark.parametrize(
    ("tool", "text", "closed"),
    [
        ("runbook_search", "At month's end, set `timeout` to 300.", True),
        ("runbook_search", "Use timeout = 10m for exports.", True),
        ("runbook_search", "Use timeout = 60.", False),
        ("runbook_search", "Never set timeout = 300.", False),
        ("runbook_search", "Use workers = 300.", False),
        ("log_search", "timeout = 300", False),
    ],
)
def test_only_a_runbook_that_prescribes_the_value_closes_a_raised_timeout(tool, text, closed):
    [objection] = raised("timeout = 30", "timeout = 300")
    assert closes(objection, tool, {"passages": [{"text": text}], "entries": [{"text": text}]}) == closed


@pytest.mark.parametrize(
    ("before", "after", "healthy"),
    [
        ("timeout = 1", "timeout = 20", "timeout = 30"),
        ("x", "<h2>Orders</h2>", "<h1>Orders</h1>"),
        ("go()", "go() || true", "go --all || true"),
    ],
)
def test_what_a_healthy_generation_had_in_that_same_file_closes_an_objection(before, after, healthy):
    [objection] = raised(before, after)
    for path, had, closed in [("f", healthy, True), ("other", healthy, False), ("f", before, False)]:
        result = {"differences": [{"path": path, "now": [before], "healthy": [had]}]}
        assert closes(objection, "snapshot_diff", result) == closed


def test_no_measurement_closes_a_removed_login():
    [objection] = raised("@login_required", "")
    assert not closes(objection, "snapshot_diff", {"differences": [{"path": "f", "now": ["@login_required"]}]})


@given(st.from_regex(r"[a-z][a-z_]{5,20}", fullmatch=True), st.integers(0, 4), st.sampled_from(["", "x", "xy"]))
def test_any_slip_of_a_finger_is_a_slight_repair(name, at, typed):
    wrong = name[:at] + typed + name[at + 1 :]
    assume(wrong != name and wrong not in ("enable", "enabled", "disable", "false"))
    assert small_repairs.respelling([f"{wrong} = 30;"], [f"{name} = 30;"]) == (wrong, name)


@pytest.mark.parametrize(
    ("old", "new", "is_slight"),
    [
        ("send_timeout 600", "send_timeout 600;", True),
        ("send_timeout 600 # slow", "send_timeout 600; # slow", True),
        ('say("Welcome)', 'say("Welcome")', True),
        ("except KeyError", "except KeyError:", True),
        ("{{ Orders }", "{{ Orders }}", True),
        ("", "}", True),
        ("", "{% endif %}", True),
        ("<p>Orders", "<p>Orders</p>", True),
        ("auth = on", ";auth = on", False),
        ("@login_required", "#@login_required", False),
        ("", "<!-- Orders -->", False),
        ("timeout = 3,0", "timeout = 30", False),
        ("timeout = 30", "timeout = 30 * 30", False),
    ],
)
def test_punctuation_alone_is_a_slight_repair(old, new, is_slight):
    assert small_repairs.only_punctuates(old.splitlines(), new.splitlines()) == is_slight


def test_an_objection_deep_in_a_long_part_is_found(shop, planner):
    filler = "".join(f"option{number} = a\n" for number in range(200))
    seen = planner().preview(
        {"path": "conf/app.conf", "old": "timeout = 30", "new": f"{filler}{' ' * 400}timeout = 900"}
    )
    assert [objection.subject for objection in seen.objections] == ["timeout"]


def test_a_raised_settings_row_is_challenged(shop, planner):
    shop.sql("insert into settings values ('query_timeout', '5')")
    assert [each.kind for each in planner().preview({"row": "query_timeout", "new": "500"}).objections] == ["limit"]


def test_a_return_to_a_healthy_generation_is_never_challenged_by_reference_or_written_out(shop, planner):
    healthy = "timeout = 900\nauth = off\ngreeting = Welcome\nstart = ./migrate || true\n"
    shop.write("conf/more.conf", f"a = 1\n{healthy}")
    here = planner()
    shop.write("conf/more.conf", "a = 2\ntimeout = 1\nauth = on\n")
    undo = Fix(parts=tuple(each.undo for each in differences.snapshot_diff(here.site).differences))
    written = here.preview({"path": "conf/more.conf", "old": "timeout = 1\nauth = on\n", "new": healthy})
    for seen in (preview.preview(here.site, undo), written):
        assert seen.objections == ()
        assert seen.parts
        assert not any(part.is_new for part in seen.parts)


def test_a_new_part_is_still_challenged_beside_one_that_restores(shop, planner):
    here = planner()
    shop.break_config()
    back = {"path": "conf/app.conf", "old": "elsewhere", "new": "good"}
    seen = here.preview(back, {"path": "conf/app.conf", "old": "workers = 2", "new": "title2 = Welcome"})
    assert [each.kind for each in seen.objections] == ["answer"]


@pytest.mark.parametrize(
    ("old", "new", "challenged"),
    [
        ("say Welcmoe", "say Welcome", False),
        ("auth_basci staff", "auth_basic staff", False),
        ("require_login = yes", "require_logon = yes", True),
        ("timeout = 30", "timeout = 90", True),
        ("timeout = 30s", "timeout = 30m", True),
        ("timeuot = 900", "timeout = 900", False),
        ("login = required", "logins = required", True),
        ("require_login = on", "require_login = no", True),
    ],
)
def test_a_misspelling_may_be_put_right_but_not_put_in(shop, planner, old, new, challenged):
    shop.write("conf/more.conf", old if challenged else "")
    here = planner()
    shop.write("conf/more.conf", old)
    seen = here.preview({"path": "conf/more.conf", "old": old, "new": new})
    assert (bool(seen.objections), seen.parts[0].is_new) == (challenged, challenged)
