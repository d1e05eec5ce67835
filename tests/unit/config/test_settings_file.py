import codecs
import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.config import ConfigError, load
from tests.support.processes import mayday

CLEAN = """\
[[service]]
name = "shop"
root = "Café shop"
interval = "2s"

[[service.check]]
name = "home"
command = ["true"]
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("settings")
    (folder / "Café shop").mkdir()

    def loaded(text, **options):
        (folder / "mayday.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(folder / "mayday.toml", **options)

    return loaded


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", " \t\n").rstrip(),
        CLEAN.replace('"2s"', "2"),
        CLEAN.replace('"2s"', '"2000 ms"'),
    ],
)
def test_it_reads_the_same_however_it_was_saved(read, saved):
    assert read(saved) == read(CLEAN) and read(CLEAN).service[0].root.name == "Café shop"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("interval", "intervall", "service[0].intervall: unknown key; did you mean 'interval'?"),
        ("[[service]]", "[[services]]", "services: unknown key; did you mean 'service'?"),
        ("[[service]]", "```toml\n[[service]]", "a Markdown fence"),
        (CLEAN, "", "there is no [[service]]"),
        ('["true"]', '["true"]\n[[service.action]]\nname = ""', "action[0].name: this cannot be empty"),
        ('["true"]', '["true"]\n[service.policy]\ncode = "\uff41\uff55\uff54\uff4f"', "did you mean 'auto'?"),
        ("[[service.check]]", "[service.check]", "write [[service.check]], with two brackets"),
        ("[[service.check]]", "[[check]]", "its table is named service.check"),
        ('["true"]', '["true"]\nsettle = 1', "belongs right under the heading of the table service"),
        ('["true"]', '["true"]\n[[service.policy]]', "write [service.policy], with one bracket"),
        ('["true"]', '["true"]\n[service.policy]\ncode = "ask_first"', "did you mean 'ask-first'?"),
        ('["true"]', '"true now"', "a command is a list of words"),
        ('["true"]', "[]", "cannot be empty"),
        ('["true"]', '["true"]\nadvisory = True', "true or false, in lower case"),
        ('["true"]', '["true"]\nadvisory = true', "at least one check that is not advisory"),
        ('["true"]', '["true"]\nmax_latency = 5', "max_latency must be below timeout"),
        ('["true"]', '["true"]\nstatus = 200', "status has no meaning in a command check"),
        ('command = ["true"]', 'url = "shop:80"', "check[0].url: a URL starts with http://"),
        ('command = ["true"]', 'log = "("', "not a regular expression"),
        ('command = ["true"]', 'log = "x"\nmax_age = 1', "a log check needs `logs`"),
        ('command = ["true"]', "ping = true", "a ping check needs max_age"),
        ('"2s"', "2s", "line 4, column 13): put text and durations in quotes"),
        ('"2s"', '"2 weeks"', "interval: '2 weeks' is not a duration"),
        ('"2s"', "0", "greater than 0"),
        ('"2s"', "\u201c2s\u201d", "curly quotes"),
        ('= "2s"', '=\u00a0"2s"', "no-break"),
        (' = "2s"', ': "2s"', "not key: value"),
        ('"2s"', '"2s"\ninterval = 3', "set twice"),
        ('"2s"', '"2s"\nconfig = "conf/*"', "config: this must be a list"),
        ('"2s"', '"2s"\nconfig = ["../*"]', "must name files inside root"),
        ('"2s"', '"2s"\nconfig = ["*.{a,b}"]', "write one glob for each"),
        ('"2s"', "\"2s\"\nlogs = ['logs\\*']", "service[0].logs[0]: 'logs\\\\*': separate folders with /"),
        ('"2s"', '"2s"\nlogs = [{ comand = ["x"] }]', "logs[0].comand: unknown key; did you mean 'command'?"),
        ('"2s"', '"${SHOP_UNSET}"', "interval: the environment variable SHOP_UNSET is not set"),
        ('"2s"', "[" * 5000, "nested too deeply"),
        ('"2s"', '"2s"\n#' + "x" * (1 << 20), "larger than 1 MiB"),
        ("Café shop", "C:\\shop", "a backslash is an escape"),
        ("Café shop", "absent", "absent is not a folder"),
        ("Café shop", "~no-such-user", "is not a folder"),
        ('name = "shop"\n', "", "service[0].name: this key is required"),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_a_near_miss_names_the_file_the_key_and_the_cause(read, old, new, cause):
    with pytest.raises(ConfigError, match=r"mayday\.toml: ") as error:
        read(CLEAN.replace(old, new))
    assert cause in str(error.value)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_an_encoding_that_cannot_be_known_is_not_guessed(read, encoding):
    with pytest.raises(ConfigError, match="as UTF-8"):
        read(CLEAN.encode(encoding))


def test_values_come_from_the_environment(read, monkeypatch):
    monkeypatch.setenv("SHOP_WORD", 'a "b" ${c}')
    monkeypatch.setenv("SHOP_EMPTY", "")
    config = read(CLEAN.replace('"true"', '"x", "${SHOP_WORD}", "${SHOP_EMPTY:-y}", "${SHOP_EMPTY}", "$${HOME}", "$1"'))
    assert config.service[0].check[0].command == ("x", 'a "b" ${c}', "y", "", "${HOME}", "$1")


def test_another_host_needs_neither_the_folder_nor_the_variables(read):
    text = CLEAN.replace("Café shop", "absent").replace('command = ["true"]', 'url = "${SHOP_UNSET}"')
    assert read(text, local=False).service[0].name == "shop"


@given(
    st.integers(0, len(CLEAN)), st.integers(0, 12), st.text(max_size=4) | st.sampled_from(['"', "[", "=", "\\u0000"])
)
def test_no_slip_of_the_hand_gives_anything_but_a_message(read, at, cut, typed):
    with contextlib.suppress(ConfigError):
        assert read(CLEAN[:at] + typed + CLEAN[at + cut :]).service


def test_the_command_exits_2_without_a_traceback_or_a_control_character(tmp_path):
    (tmp_path / "mayday.toml").write_text('"\\u001b[2J" = 1')
    done = mayday("check", cwd=tmp_path)
    assert done.returncode == 2 and r"mayday.toml: \x1b[2J: unknown key" in done.stderr
    assert "Traceback" not in done.stderr
