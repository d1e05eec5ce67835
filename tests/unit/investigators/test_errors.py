"""The errors investigator, on faults that are no slip of syntax or spelling."""

import pytest

from mayday.rules.fixes.fix import RunAction, SetMode
from mayday.rules.fixes.verdict import Attempt
from mayday.tools.monitor.patrols import patrol
from tests.unit.investigators.desk import edited, investigate, refused, repairs_of

KILN = "heat = 900;\nhold = 20;\nglaze = clear;\nshelves = 4;\n"
ACTIONS = [
    {"name": "promote", "description": "Make the standby the primary.", "command": ["true"]},
    {"name": "tidy", "description": "Rotate old logs to free disk space.", "command": ["true"]},
    {"name": "unlock", "description": "Remove a stale pid file.", "command": ["true"]},
    {"name": "wipe", "description": "Delete every order.", "command": ["true"]},
]


@pytest.mark.parametrize(
    "error",
    [
        "{root}/etc/kiln.cfg:2: syntax error",
        "syntax error in /mounted/elsewhere/etc/kiln.cfg on line 3",
        'parse error at line 2 of file "etc/kiln.cfg"',
        "kiln.cfg(3): unexpected token",
        "syntax error on line 2",
        "etc/kiln.cfg is malformed",
    ],
)
def test_the_line_is_found_however_a_program_names_it(tmp_path, error):
    assert repairs_of(tmp_path, "etc/kiln.cfg", KILN.replace("20;", "20"), error)[0] == KILN


@pytest.mark.parametrize(
    ("wrong", "right", "error"),
    [
        ("heat = 9O0", "heat = 900", "invalid number"),
        ("fan = yes", "fan = on", 'invalid value "yes", it must be "on" or "off"'),
        ("cache = 64mb", "cache = 64MB", 'invalid value. Valid units are "kB", "MB" and "GB".'),
        ("glaze = \u201cclear\u201d", 'glaze = "clear"', "syntax error"),
        ("glaze = tenmoky", "glaze = tenmoku", 'unknown glaze "tenmoky", expected one of celadon, tenmoku, shino'),
    ],
)
def test_a_value_of_the_wrong_form_is_put_right(tmp_path, wrong, right, error):
    text = "hold = 20\n{}\nshelves = 4\n"
    assert repairs_of(tmp_path, "kiln.cfg", text.format(wrong), f"kiln.cfg:2: {error}")[0] == text.format(right)


def test_a_misspelled_path_is_mended_from_the_names_on_disk(tmp_path):
    text = "hold = 20\ncurves = firings/bisqeu.csv\n"
    site = refused(tmp_path, {"kiln.cfg": text, "firings/bisque.csv": "1,2\n"}, "cannot open firings/bisqeu.csv")
    assert edited(text, investigate(site)[0].fix) == text.replace("bisqeu", "bisque")


def test_a_file_that_is_denied_gets_its_siblings_mode(tmp_path):
    files = dict.fromkeys(("www/a.html", "www/b.html", "www/c.html"), "<p>Pots</p>\n")
    site = refused(tmp_path, files, 'open() "{root}/www/b.html" failed (13: Permission denied)')
    for name in files:
        (site.root / name).chmod(0o600 if name == "www/b.html" else 0o644)
    (part,) = investigate(site)[0].fix.parts
    assert isinstance(part, SetMode) and (part.path, part.mode) == ("www/b.html", 0o644)


@pytest.mark.parametrize(
    ("error", "action"),
    [
        ("cannot execute INSERT in a read-only transaction", "promote"),
        ("write failed: No space left on device", "tidy"),
        ("another instance is already running", "unlock"),
    ],
)
def test_the_action_that_fits_comes_first_and_one_that_destroys_is_not_guessed(tmp_path, error, action):
    found = investigate(refused(tmp_path, {"kiln.cfg": KILN}, error, action=ACTIONS))
    assert found[0].fix.parts == (RunAction(name=action),)
    assert all(RunAction(name="wipe") not in each.fix.parts for each in found)


def test_a_fix_that_uncovers_a_second_fault_is_built_on(tmp_path):
    sound = KILN + "".join(f"cone{number} = {number};\n" for number in range(8))
    text = sound.replace("20;", "20").replace("6;", "6")
    site = refused(tmp_path, {"kiln.cfg": text}, "kiln.cfg:2: syntax error")
    first = investigate(site)[0].fix
    trial = Attempt(number=1, fix=first, verdict="refuted", reason="", errors=("kiln.cfg:11: syntax error",))
    found = investigate(site, attempts=(trial,))
    assert sound in [edited(text, each.fix) for each in found]
    assert first not in [each.fix for each in found]


def test_a_process_that_is_gone_is_started_first_and_its_files_are_searched_in_the_next_round(tmp_path):
    start = {"name": "restart", "description": "Start it when its process is gone.", "command": ["true"]}
    check = {"name": "answers", "command": ["sh", "-c", "! grep . ../said"]}
    site = refused(tmp_path, {"kiln.cfg": KILN.replace("20;", "20")}, "", action=[start], check=[check])
    assert patrol(site).recorded
    (tmp_path / "said").write_text('connection refused: kiln.cfg:2: syntax error, expected ";"')
    assert [each.fix.parts for each in investigate(site)] == [(RunAction(name="restart"),)]
    assert any(each.fix.changes for each in investigate(site, round=2))
