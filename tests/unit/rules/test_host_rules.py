import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.rules.host import markers, space
from mayday.rules.host.expendable import DAY, File, Habits, expendable, session_life
from mayday.rules.host.space import Room

NOW = 1000 * DAY
HABITS = Habits(logs=("/srv/app/logs/*.log",))


def file(name, days_old=30, size=4096):
    return File(path=f"/srv/app/{name}", name=name, bytes=size, length=size, inode=1, changed=NOW - days_old * DAY)


def kind_of(name, days_old=30):
    newest = [file(each, 0) for each in ("logs/app.log.1", "var/log/error_log.1")]
    return next((kind for _, kind in expendable([*newest, file(name, days_old)], HABITS, NOW)), None)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("logs/app.log.7.gz", "rotated log"),
        ("logs/app.log-20260101", "rotated log"),
        ("logs/app-2026-01-01.log", "rotated log"),
        ("logs/app.log.2026-01-01_13", "rotated log"),
        ("var/log/error_log.3", "rotated log"),
        ("var/sess_0123456789abcdefghijklmnop", "expired session"),
        ("storage/sessions/0123456789abcdefghijklmnop", "expired session"),
        ("tmp/phpA1b2C3", "stale temporary file"),
        ("cache/0123456789abcdef0123456789abcdef", "stale temporary file"),
    ],
)
def test_what_is_expendable_once_it_is_old(name, kind):
    assert kind_of(name) == kind
    assert kind_of(name, days_old=0.001) is None


@pytest.mark.parametrize(
    "name",
    [
        "logs/app.log",
        "logs/other.log.1",
        "logs/audit.log.4",
        "logs/mysql-bin.000004",
        "logs/00000000000000000042.log",
        "data/app.log.3",
        "db/pg_wal/000000010000000000000004",
        "tmp/uploads/photo.jpg",
        "tmp/dump.sql.gz",
        "tmp/app.pid",
        "tmp/.keep",
        "uploads/tmp/photo.jpg",
        "sessions/recording-0123456789abcdef0123.mp4",
        "sessions/sessions.db",
        "src/cache/store.py",
    ],
)
def test_what_is_kept_at_any_age(name):
    assert kind_of(name, days_old=900) is None


@pytest.mark.parametrize(
    ("setting", "days"),
    [
        ("session.gc_maxlifetime = 1440", 1),
        ("session.gc_maxlifetime = 2592000", 30),
        ("SESSION_LIFETIME=10080", 7),
        ("SESSION_COOKIE_AGE = 60 * 60 * 24 * 90", 365),
        ("; session.gc_maxlifetime = 2592000", 1),
        ("SESSION_STORAGE = files", 1),
    ],
)
def test_a_session_lives_as_long_as_the_settings_may_mean(setting, days):
    assert session_life([setting]) == days * DAY


@given(st.lists(st.tuples(st.integers(1, 300_000), st.integers(2, 900)), max_size=40, unique_by=lambda each: each[1]))
def test_the_oldest_go_first_and_only_until_there_is_headroom(sizes):
    files = [file(f"logs/app.log.{age}", age, size) for size, age in sizes]
    room = Room(mount="/srv", bytes=4_000_000, free=0, inodes=0, free_inodes=0)
    taken = space.losses(files, [], HABITS, room, is_blamed=True, now=NOW)
    assert [loss.file for loss in taken] == sorted(files, key=lambda each: each.changed)[:-1][: len(taken)]
    assert sum(loss.bytes for loss in taken[:-1]) < room.headroom
    assert not taken or sum(loss.bytes for loss in taken) >= room.headroom * space.WORTHWHILE


@given(st.lists(st.lists(st.sampled_from("ab"), max_size=3), max_size=30))
def test_no_file_is_in_two_heaps(folders):
    files = [file("/".join([*names, f"f{at}"])) for at, names in enumerate(folders)]
    for heap in (found := space.heaps(files, "/srv/app", by_count=False)):
        assert heap.files == sum(f"{each.path}/".startswith(f"{heap.path}/") for each in files)
    assert sum(heap.files for heap in found) <= len(files)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        (".maintenance", "flag"),
        ("maintenance.html", "flag"),
        ("down", "flag"),
        ("server.pid", "pid file"),
        ("update.lock", "lock"),
        ("LOCK", "lock"),
        ("composer.lock", None),
        ("maintenance.php", None),
        ("block", None),
        ("download", None),
    ],
)
def test_markers_by_name(name, kind):
    assert markers.marker(name) == kind


@pytest.mark.parametrize(
    ("content", "pid"), [("123\n/var/lib", 123), ('{"pid": 45}', 45), ("1", None), ("1798285944", None), ("", None)]
)
def test_the_maker_of_a_marker(content, pid):
    assert markers.maker(content) == pid
