"""Seeded fuzzing of the parsers that read outside text. For more: `python -m tests.unit.rules.test_fuzzing ROUNDS`."""

import hashlib
import random
import sys
import time
from pathlib import Path

import pytest

from mayday.models import replies
from mayday.rules.alerts import masked
from mayday.rules.diagnosis.categories import error_shape
from mayday.rules.diagnosis.symptoms import crash_among, gist
from mayday.rules.text import diff
from mayday.rules.text.comments import only_comments_differ
from mayday.rules.text.excerpts import around
from mayday.rules.text.unified import unified
from mayday.tools.monitor import access_log, log_entries
from mayday.tools.monitor.checks.reading import visible
from mayday.tools.secrecy.vault import Vault

ANY = [*" \n\t\"'\\,:=/.-#(){}[]<>a1é\0", "\r\n", "\n\n", "word ", "&#", "9" * 50]


def read_log(text):
    for entry in log_entries.entries(log_entries.unstamped(text)):
        log_entries.is_error(entry), error_shape(entry), gist(entry), crash_among([("log", entry, 1)])
        log_entries.shortened(entry, "/srv"), access_log.page_named_in(entry)
    for line in log_entries.lines_of(text):
        access_log.request_in(line)


def read_page(text):
    around(visible(text), 700), around(text, 700)


def compare(text):
    """The text is compared with two edited copies of itself."""
    old = diff.split_lines(text.encode())
    ours = [line for at, line in enumerate(old) if at % 7 != 3]
    theirs = [b"x" + line if at % 5 == 1 else line for at, line in enumerate(ours)]
    pieces = [(hunk.start, hunk.end, ours[hunk.source_start : hunk.source_end]) for hunk in diff.hunks(old, ours)]
    assert diff.splice(old, pieces) == ours
    diff.edits(old, theirs), diff.edits(old, []), diff.take_back(old, ours, theirs), unified(old, theirs)
    only_comments_differ("a.conf", [text], [text + "a"])


def read_reply(text):
    call = {"function": {"name": "search", "arguments": text}}
    for message in ({"content": text}, {"tool_calls": [call]}):
        replies.read({"choices": [{"message": message}]}, ["search"]).model_dump_json()


def hide_secrets(text):
    vault = Vault(Path("/nonexistent"), lambda data: hashlib.sha256(data).hexdigest(), False)
    vault.learn_line("file", text)
    vault.redact(text, "config"), masked(text)


PARSERS = {
    read_log: [
        *("Traceback (", '  File "', "warning ", "warn", "GET /", '"GET /', ' HTTP/1.1" 500 1 "', "method=a ", "path="),
        *('{"a":', '{"status":500,"uri":"', "\\ud800", "\x1b[", "1;", "Jan  1 00:00:00 ", "2026-01-01T", "Error"),
    ],
    read_page: ["<script", "<style>", "</script>", "<a ", "&amp;", "&#x", "error ", "Exception: "],
    compare: ["a = 1\n", "b = 2\n", "}\n", "  x\n", "[s]\n", "# ", " // ", "end\n", "<§>\n", "k§ = §\n"],
    read_reply: [
        *("```", "```json", "<function=a>", "</function>", "<parameter=a>", "<tool_call>", "</tool_call>", "<think>"),
        *('{"name":"search","arguments":', '{"a":', "\\ud800", "1e999", "+1", "1j", "not "),
    ],
    hide_secrets: [
        *("password=", "token: ", "key ", "PASSWORD='", "secret: |\n", "  - ", "://", "a:b@", "https://h/hooks/"),
        *("new PDO(", '"a",', "auth=(", "curl ", "mysql ", "Bearer ", "sk-", "eyJ", "[secret:", "aB3dE5", "pwd=p§x "),
        *("with url: /hooks/", "https:\\/\\/h\\/", "/services/T0001/B0001/", 'oracledb.connect("a/'),
        *("-----BEGIN PRIVATE KEY", "name: ", "value: ", "<password>", "user ", "jdbc:oracle:thin:", "header set "),
    ],
}


def repeated(piece, length):
    """A § becomes a different number in each copy."""
    return "".join(piece.replace("§", str(n)) for n in range(length // len(piece) + 1))[:length]


def cost(parser, text):
    began = time.thread_time()
    parser(text)
    return time.thread_time() - began


def grows_too_fast(parser, start, piece, end):
    """By processor time, and as a ratio: at eight times the length, quadratic work costs 64 times as much."""
    short, long = (start + repeated(piece, length) + end for length in (2500, 20_000))
    return all((spent := cost(parser, long)) > 0.05 and spent > 28 * cost(parser, short) for _ in range(2))


def troubles(parser, rounds):
    chance, own = random.Random(parser.__name__), PARSERS[parser]

    def some(least, most):
        return "".join(chance.choice(chance.choice([own, ANY])) for _ in range(chance.randint(least, most)))

    for _ in range(rounds):
        for _ in range(10):
            parser(some(0, 40))
        if grows_too_fast(parser, *(shape := (some(0, 2), some(1, 2), some(0, 1)))):
            yield shape


@pytest.mark.parametrize("parser", PARSERS)
def test_no_text_crashes_a_parser_or_costs_more_than_its_length(parser):
    assert list(troubles(parser, 15)) == []


@pytest.mark.parametrize(
    ("parser", "start", "piece", "end"),
    [
        (compare, "", "1\n\n", ""),
        (compare, "", "k§ = §\n", ""),
        (compare, "", " ", "a\n"),
        (compare, "", " #", " '"),
        (read_reply, "```", "a", ""),
        (read_reply, "```", " ", "a"),
        (read_log, "", "warn ", "\n a"),
        (read_page, "&#", "9", ";"),
    ],
)
def test_what_once_was_too_slow_or_crashed(parser, start, piece, end):
    assert not grows_too_fast(parser, start, piece, end)


if __name__ == "__main__":
    for each in PARSERS:
        if each.__name__ in sys.argv[2:] or not sys.argv[2:]:
            for found in troubles(each, int(sys.argv[1])):
                print(each.__name__, found, flush=True)
