import io
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.tools.monitor import log_entries, logs, patrols
from mayday.tools.reading import inspecting
from tests.support.apps.shop import SECRET

TRACEBACK = 'Traceback (most recent call last):\n  File "app/view.py", line 2, in show\n    boom()\nNameError: boom'


@pytest.fixture
def site(shop, open_site):
    return open_site(shop.settings())


def texts(found):
    return [entry.text for entry in found.entries]


def test_a_search_gives_the_newest_entries_that_hold_every_word(shop, site):
    shop.log("\n".join(f"order {number} was paid" for number in range(100)) + "\norder 100 was lost")
    assert texts(inspecting.log_search(site, "PAID order", 2)) == ["order 99 was paid", "order 98 was paid"]
    assert len(inspecting.log_search(site, "order", 10**6).entries) == inspecting.MOST_ENTRIES
    assert not inspecting.log_search(site, ".*").entries


def test_a_secret_is_neither_shown_nor_searchable(shop, site):
    shop.log(f"ERROR login with {SECRET} refused " + "again " * 5000)
    (text,) = texts(inspecting.log_search(site, "login"))
    assert SECRET not in text and len(text) <= logs.ENTRY_CHARS
    assert not inspecting.log_search(site, SECRET[:8]).entries


def test_recent_errors_are_those_since_the_last_healthy_patrol_each_kind_once(shop, site):
    shop.log("ERROR long ago")
    assert patrols.patrol(site).recorded
    shop.log(
        f"ERROR order 1 failed\nall is well\nERROR order 2 failed\n\x1b[31mERROR\x1b[0m in the view\n{TRACEBACK}\nok"
    )
    found = [(entry.text, entry.count) for entry in inspecting.recent_errors(site).entries]
    assert found == [(f"ERROR in the view\n{TRACEBACK}", 1), ("ERROR order 2 failed", 2)]


def test_json_lines_are_read_as_text_with_their_tracebacks(shop, site):
    records = [
        {"level": "info", "msg": "served", "error": None},
        {"level": 50, "msg": "a\u2028b", "pid": 7},
        {"exc": TRACEBACK, "request": {"path": "/café"}, "password": "hunter2hunter2"},
    ]
    shop.log("\ufeff" + "\r\n".join(json.dumps(record, ensure_ascii=False) for record in records) + '\n{"cut": "sho')
    traceback, numbered = texts(inspecting.recent_errors(site))
    assert traceback.startswith('path="/café" password="[secret:') and traceback.endswith(TRACEBACK)
    assert numbered == 'level=50 msg="a\u2028b"'


def test_a_commands_output_is_a_log(shop, open_site):
    site = open_site(shop.settings(logs=[{"command": ["sh", "-c", "echo fine; echo 'ERROR no disk' >&2"]}]))
    assert texts(inspecting.recent_errors(site)) == ["ERROR no disk"]


@pytest.mark.parametrize(
    "stamp", ["2026-01-02T03:04:05.123456789Z", "Jan 02 03:04:05.123456 host app[7]:", "Jan 02 03:04:05 host app[7]:"]
)
def test_a_traceback_stays_whole_when_a_command_stamps_each_line(shop, open_site, stamp):
    lines = ["Traceback (most recent call last):", '  File "app.py", line 3', "KeyError: 'x'"]
    shop.write("said", "".join(f"{stamp} {line}\n" for line in lines))
    assert texts(inspecting.recent_errors(open_site(shop.settings(logs=[{"command": ["cat", "said"]}])))) == [
        "\n".join(lines)
    ]


def test_a_gigabyte_log_and_its_rotations_cost_only_their_tails(shop, site, monkeypatch):
    for name in ("logs/app.log.1", "logs/app.log"):
        os.truncate(shop.write(name, "ERROR at the start\n"), 1 << 30)
        with (shop.root / name).open("a") as log:
            log.write(f"ERROR at the end of {name}\n")
    shop.write("logs/app.log.2.gz", b"\x1f\x8b ERROR")
    read = []

    class Counted(io.FileIO):
        def read(self, size=-1):
            read.append(len(data := super().read(size)))
            return data

    monkeypatch.setattr(logs, "open", Counted, raising=False)
    assert sorted(texts(inspecting.recent_errors(site))) == [f"ERROR at the end of logs/app.log{n}" for n in ("", ".1")]
    assert read == [logs.TAIL_BYTES] * 2


def test_a_pipe_among_the_logs_is_not_waited_on(shop, site):
    os.mkfifo(shop.root / "logs/pipe.log")
    assert not inspecting.log_search(site).entries


@given(st.lists(st.sampled_from(["one", "  two", "Traceback (most", "", "Caused by: x", "{", "} three"])))
def test_entries_lose_no_line_and_keep_their_order(lines):
    assert "\n".join(log_entries.entries("\n".join(lines))) == "\n".join(filter(None, lines))


@given(st.integers(0, 300), st.integers(0, 300), st.integers(1, 400))
def test_what_a_command_has_newly_printed_is_found_through_any_window(old, new, window):
    lines = [f"line {number}\n" for number in range(old + new)]
    before, after = "".join(lines[:old][-window:]), "".join(lines[-window:])
    assert logs._after(logs._anchor(before), after) == "".join(lines[old:][-window:])
