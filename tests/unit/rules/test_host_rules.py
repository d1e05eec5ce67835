import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.rules.host import markers, outlook, space
from mayday.rules.host.expendable import DAY, File, Habits, expendable, session_life
from mayday.rules.host.kinship import Member, is_own
from mayday.rules.host.outlook import EarlyWarning, Sample
from mayday.rules.host.rights import User
from mayday.rules.host.space import Room

NOW = 1000 * DAY
HABITS = Habits(logs=("/srv/app/logs/*.log",))


def file(name, days_old=30, size=4096):
    return File(path=f"/srv/app/{name}", name=name, bytes=size, length=size, inode=1, changed=NOW - days_old * DAY)


def kind_of(name, days_old=30):
    newest = [file(each, 0) for each in ("logs/app.log.1", "var/log/error_log.1", "wp-content/debug.log.1")]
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
        ("wp-content/debug.log.4", "rotated log"),
        ("var/php-sessions/session-1042", "expired session"),
        ("tmp/upload_3fa9c1", "stale temporary file"),
        ("tmp/phpA1b2C3", "stale temporary file"),
        ("tmp/tmpx81kq2/page-1.png", "stale temporary file"),
        ("tmp/convert-3fa9c1/page-1.png", "stale temporary file"),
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
        "tmp/upload-1.jpg",
        "tmp/backup-upload",
        "sessions/1042.json",
        "tmp/app.pid",
        "tmp/.keep",
        "uploads/tmp/photo.jpg",
        "sessions/recording-0123456789abcdef0123.mp4",
        "sessions/sessions.db",
        "src/cache/store.py",
        "tmp/storage/ab/cd/abcd0123456789abcdef0123",
        "tmp/postgres/base/1/2619",
        "tmp/postgres16/base/1/2619",
        "tmp/mysql/shop/orders.MYD",
        "tmp/prod.pgdump",
        "tmp/shop.duckdb",
        "data/temp/2026-01-01.csv",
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
        ("RUNNING_PID", "pid file"),
        ("import.running", "lock"),
        ("UPGRADE_IN_PROGRESS", "flag"),
        ("rapid", None),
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


@pytest.mark.parametrize(
    ("source", "is_flag"),
    [
        ("if (-f $document_root/closed.html) { return 503; }", True),
        ("if (fs.existsSync('closed.html')) {", True),
        ("render('closed.html')", False),
        ("if os.path.exists('unclosed.html'):", False),
    ],
)
def test_a_file_of_any_name_is_a_flag_if_the_service_tests_for_it(source, is_flag):
    assert markers.is_tested_for("closed.html", source) == is_flag


@given(st.integers(11, 60), st.integers(1, 10**6), st.integers(0, 3000))
def test_a_steady_loss_is_a_warning_just_when_it_ends_within_a_day(minutes, loss, minutes_left):
    samples = [Sample(60 * at, (minutes - at + minutes_left) * 60 * loss) for at in range(minutes + 1)]
    assert outlook.fills_soon(samples) == (60 * minutes_left if 60 * minutes_left < DAY else None)


@given(st.integers(0, 60), st.integers(0, 60))
def test_one_large_write_is_no_trend(minutes, written_at):
    assert outlook.fills_soon([Sample(60 * at, 10 if at > written_at else 10**9) for at in range(minutes)]) is None


@pytest.mark.parametrize(
    ("life", "left", "warns"), [(90, 13, True), (90, 15, False), (365, 20, False), (6, 2, False), (6, 0.5, True)]
)
def test_a_short_lived_certificate_is_not_always_near_its_end(life, left, warns):
    assert outlook.ends_soon(NOW + (left - life) * DAY, NOW + left * DAY, NOW) == warns


def test_people_hear_of_a_warning_again_only_after_it_was_gone_for_a_day():
    known, told = [], []
    for hour, stands in [(0, True), (1, True), (50, True), (51, False), (60, True), (61, False), (90, True)]:
        standing = [EarlyWarning(key="disk", text=f"at hour {hour}")] * stands
        told += [hour] * len(outlook.news(known, standing, hour * 3600))
        known = outlook.remembered(known, standing, hour * 3600)
    assert told == [0, 90]


def test_a_temporary_folder_among_uploads_is_kept_even_outside_the_root():
    photo = file("tmp/photo").model_copy(update={"path": "/srv/uploads/tmp/photo"})
    assert expendable([photo], HABITS, NOW) == []


def test_a_neighbour_that_the_same_shell_started_is_not_the_services_own():
    alike = {"born": "1", "parent": 1, "name": "node", "user": User(1000, ()), "program": "/bin/node", "folder": "/srv"}
    service = Member(pid=20, session=10, command="shop", **alike)
    assert not is_own(Member(pid=21, session=10, command="blog", **alike), [service])
    assert is_own(Member(pid=22, session=10, command="shop", **alike), [service])
    leader = service.model_copy(update={"session": 20})
    assert is_own(Member(pid=23, session=20, command="shop's worker", **alike), [leader])
