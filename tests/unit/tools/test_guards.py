"""What the tool server refuses, and what makes it ask first."""

import os
import sys
import time

import pytest

from mayday.rules.fixes.fix import Edit, Fix, Restore
from mayday.rules.text.secrets import HANDLE
from mayday.tools.api.messages import Order
from mayday.tools.changes import applying, operations
from mayday.tools.planning import preview
from mayday.tools.reading import differences, inspecting
from mayday.tools.resources.errors import Refused
from tests.support.apps.shop import CONF, SECRET
from tests.support.tools import changer


def apply(site, fix, **order):
    return applying.apply(
        changer(site), Order(op=f"op-{time.time()}", incident="i", fix=fix, issued=time.time(), **order)
    )


def handle_in(site, path="conf/app.conf"):
    return HANDLE.search("\n".join(inspecting.config_read(site, path).lines))[0]


@pytest.mark.parametrize(
    "path",
    [
        "../outside.txt",
        "conf/../../outside.txt",
        "{tmp}/outside.txt",
        "conf/file-link",
        "conf/folder-link/new.txt",
        "../mayday.toml",
        "../state/new.txt",
        "ctl",
        "conf/script-link",
        "conf/hard-link",
        "shop.db",
        "logs/app.log",
        ".git/hooks/pre-commit",
        "conf/a\0b",
        "conf/a\nb",
        "conf/" + "n" * 5000,
        "conf/app.conf/below",
        "conf",
        "",
    ],
    ids=lambda path: repr(path[:30]),
)
def test_a_path_that_is_not_a_declared_file_is_refused_as_a_draft_and_as_a_fix(shop, planner, tmp_path, path):
    (tmp_path / "outside.txt").write_text("mine")
    (shop.root / "conf/file-link").symlink_to(tmp_path / "outside.txt")
    (shop.root / "conf/folder-link").symlink_to(tmp_path)
    (shop.root / "conf/script-link").symlink_to(shop.root / "ctl")
    os.link(shop.root / "ctl", shop.root / "conf/hard-link")
    here, path = planner(config=["**/*"], ignore=["run/*"]), path.format(tmp=tmp_path)
    shop.outage()
    before = shop.files()
    assert here.draft({"path": path, "new": "changed"}).problem
    entry = here.site.tracker.look()[0].get(path)
    edit = Edit(path=path, base=entry and entry.digest, start=0, end=0, text="changed\n")
    assert apply(here.site, Fix(parts=(edit,)), approved=True).outcome == "refused"
    assert shop.files() == before
    assert (tmp_path / "outside.txt").read_text() == "mine"


def test_mayday_toml_and_the_state_are_out_of_reach_inside_root_too(shop, planner, tmp_path):
    here = planner(root=str(tmp_path), config=["**/*"], code=[], reload=None, database=None, ignore=["shop/**"])
    for path in ("mayday.toml", "state/services/shop/vault.json", "state/new"):
        assert "belongs to Mayday" in here.draft({"path": path, "new": "x"}).problem
        with pytest.raises(Refused):
            inspecting.config_read(here.site, path)


@pytest.mark.parametrize(
    ("command", "guarded", "free"),
    [
        (["sh", "app/run.sh", "conf/app.conf"], "app/run.sh", "conf/app.conf"),
        (["sh", "app/missing.sh"], "app/missing.sh", "app/run.sh"),
        (["bash", "-ec", "cd app && sh run.sh"], "app/run.sh", "app/run.py"),
        (["sh", "-c", 'grep -q x "$1"', "sh", "conf/app.conf"], None, "conf/app.conf"),
        (["env", "A=1", sys.executable, "-u", "app/run.py", "conf/app.conf"], "app/run.py", "conf/app.conf"),
        (["python3", "-m", "app.run"], "app/run.py", "app/run.sh"),
        (["python3", "-m", "gunicorn", "-c", "app/run.py"], None, "app/run.py"),
        (["sudo", "-u", "www", "nginx", "-c", "conf/app.conf"], None, "conf/app.conf"),
        (["timeout", "5", "uv", "run", "app/run.py"], "app/run.py", "app/run.sh"),
        (["php", "-c", "conf/app.conf", "app/run.php"], "app/run.php", "conf/app.conf"),
        (["make", "-f", "app/run.sh"], "app/run.sh", "app/run.py"),
    ],
)
def test_the_script_of_a_command_is_guarded_and_the_files_that_it_reads_are_not(shop, planner, command, guarded, free):
    for name in ("run.sh", "run.py", "run.php"):
        shop.write(f"app/{name}", "old\n")
    here = planner(action=[{"name": "act", "command": command}])
    assert here.draft({"path": free, "new": "x"}).fix
    assert guarded is None or "no fix may change it" in here.draft({"path": guarded, "new": "x"}).problem


def test_only_a_declared_action_can_be_named(planner):
    assert "declares no action" in planner().draft({"action": "./ctl jam"}).problem


def test_sql_in_any_argument_stays_text(shop, planner):
    here, hostile = planner(), "x'; delete from settings; --"
    assert inspecting.database_inspect(here.site, "settings", "name", hostile).rows == ()
    for arguments in ({"table": f"settings; {hostile}"}, {"table": "settings", "column": hostile}):
        with pytest.raises(Refused):
            inspecting.database_inspect(here.site, **arguments)
    shop.outage()
    assert apply(here.site, here.draft({"row": hostile, "new": hostile}).fix).outcome == "applied"
    assert dict(shop.sql("select * from settings")) == {"page_size": "20", "banner": "Hello", hostile: hostile}


@pytest.mark.parametrize(
    "part",
    [
        {"path": "app/view.txt", "old": "footer", "new": "HANDLE"},
        {"path": "app/view.txt", "old": "footer", "new": "password = HANDLE"},
        {"path": "conf/public.conf", "new": "password = HANDLE"},
        {"path": "conf/app.conf", "old": "Corner Shop", "new": "HANDLE"},
        {"path": "conf/app.conf", "old": "password =", "new": "title ="},
        {"path": "conf/app.conf", "old": "Corner Shop", "new": "Corner \\\npassword = HANDLE"},
        {"path": "conf/app.conf", "old": "workers = 2", "new": "token = [secret:00000000]"},
        {"row": "banner", "new": "HANDLE"},
    ],
)
def test_a_secrets_handle_cannot_be_moved_or_copied(planner, part):
    here = planner()
    problem = here.draft(part | {"new": part["new"].replace("HANDLE", handle_in(here.site))}).problem
    assert "[secret:" in problem
    assert SECRET not in problem


def test_one_files_content_cannot_be_restored_into_another(planner):
    site = planner().site
    now, _ = site.tracker.look()
    copy = Restore(path="app/view.txt", base=now["app/view.txt"].digest, source=now["conf/app.conf"].digest)
    assert "no healthy generation" in preview.preview(site, Fix(parts=(copy,))).problem


@pytest.mark.parametrize("by_reference", [True, False])
def test_a_password_that_was_changed_wrongly_is_restored_unseen_and_unasked(shop, planner, by_reference):
    here = planner()
    right = handle_in(here.site)
    shop.edit("conf/app.conf", SECRET, "a wrong one")
    shop.outage()
    written = here.draft({"path": "conf/app.conf", "old": handle_in(here.site), "new": right}).fix
    fix = Fix(parts=(differences.snapshot_diff(here.site).differences[0].undo,)) if by_reference else written
    applied = apply(here.site, fix)
    assert applied.outcome == "applied"
    assert shop.read("conf/app.conf") == CONF
    assert f"+password = {right}" in applied.diff
    assert "wrong one" not in applied.diff
    assert SECRET not in applied.model_dump_json() + fix.model_dump_json()


def test_a_secret_row_is_put_back_by_its_handle(shop, planner):
    shop.sql("insert into settings values ('smtp_password', 'two words')")
    here = planner()
    right = here.site.vault.handle("two words")
    shop.sql("update settings set value = 'other words' where name = 'smtp_password'")
    shop.outage()
    assert "words" not in apply(here.site, here.draft({"row": "smtp_password", "new": right}).fix).diff
    assert ("smtp_password", "two words") in shop.sql("select * from settings")


@pytest.mark.parametrize("ending", ["\n", "\r\n", ""])
def test_an_edit_beside_secrets_keeps_every_other_byte(shop, planner, ending):
    line = f"dsn = caf\xe9 password='a b c' token=abcdefgh pool=1{ending}".encode("latin-1")
    shop.write("conf/more.ini", line)
    here = planner()
    shop.outage()
    assert apply(here.site, here.draft({"path": "conf/more.ini", "old": "pool=1", "new": "pool=9"}).fix).diff
    assert (shop.root / "conf/more.ini").read_bytes() == line.replace(b"pool=1", b"pool=9")


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        ({"old": "backend = good", "new": "backend = http://elsewhere.example"}, "the address elsewhere.example"),
        ({"old": "# mirror = 10.0.0.7", "new": "mirror = 10.0.0.7"}, "the address 10.0.0.7"),
        ({"old": "workers = 2", "new": "admin_password = chosen by a model"}, "a secret"),
        ({"old": "workers = 2", "new": "api_key: |\n  chosen"}, "a secret"),
        ({"mode": 0o666}, "the wider mode 666"),
        ({"old": "workers = 2", "new": "workers = 4\nmax_tokens = 200000\nreport = daily"}, None),
        ({"mode": 0o600}, None),
    ],
)
def test_a_new_address_secret_or_wider_mode_asks_first_whatever_the_level(shop, planner, part, reason):
    shop.write("conf/app.conf", f"{CONF}# mirror = 10.0.0.7\n").chmod(0o644)
    gate = planner().preview({"path": "conf/app.conf"} | part).gate
    assert gate.level == ("ask-first" if reason else "auto")
    assert reason is None or reason in " ".join(gate.reasons)


@pytest.mark.parametrize(
    ("pattern", "asks"),
    [
        ("conf/*.yml", True),
        ("more.yml", True),
        ("pool", True),
        ("PO*", True),
        ("database", True),
        ("database.pool", True),
        ("conf/more.yml:pool", True),
        ("cache.pool", False),
        ("size", False),
    ],
)
def test_protect_takes_files_keys_and_sections(shop, planner, pattern, asks):
    shop.write("conf/more.yml", "cache:\n  size: 1\n  ttl: 1\n")
    edit = {"path": "conf/more.yml", "old": "  ttl: 1", "new": "  ttl: 2\ndatabase:\n  pool: 5"}
    assert planner(policy={"protect": [pattern]}).preview(edit).gate.level == ("ask-first" if asks else "auto")


def test_protect_takes_rows(planner):
    here = planner(policy={"protect": ["page_*"]})
    assert [here.preview({"row": row, "new": "5"}).gate.level for row in ("page_size", "banner")] == [
        "ask-first",
        "auto",
    ]


def test_a_commit_that_was_rolled_back_counts_against_such_fixes_and_a_mere_trial_does_not(shop, planner):
    here, edit = planner(), {"path": "conf/app.conf", "old": "workers = 2", "new": "workers = 3"}
    shop.outage()
    for commit in (False, True):
        assert apply(here.site, here.draft(edit).fix, commit=commit).outcome == "applied"
        operations.revert(changer(here.site), here.site.history.all()[-1].id)
        assert here.preview(edit).record.went_badly == commit
    assert here.preview({"row": "banner", "new": "Hi"}).record.went_badly == 0
