"""The folders that a service uses, and who owned what in them while it was healthy."""

import contextlib
import itertools
import os
import re
import stat
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import psutil

from mayday.rules.host import rights
from mayday.rules.host.markers import is_for_run_time, marker
from mayday.rules.host.rights import Rights, User
from mayday.rules.text.encoding import decode
from mayday.rules.value import Value
from mayday.tools.probes.host import family, open_files
from mayday.tools.resources.host.paths import rights_of
from mayday.tools.site import Site

MOST_PATHS, MOST_PER_FOLDER, MOST_LOOKED_AT = 3000, 100, 2000
MOST_PLACES, MOST_SETTINGS, MOST_BYTES = 12, 100, 256 << 10
SKIPPED = frozenset({".git", ".hg", ".svn", "__pycache__", "node_modules", "site-packages", "vendor"})
_SYSTEM = re.compile(r"/(?:usr|etc|proc|sys|boot|s?bin|lib\w*|snap|nix|dev(?!/shm))(?:/|$)")
_SHARED = re.compile(
    r"/(?:tmp|run(?:/(?:lock|user))?|dev/shm|var(?:/(?:tmp|log|lib|cache|www|spool))?|srv|opt|mnt|media|root"
    r"|home(?:/[^/]+)?)?"
)
ABSOLUTE = re.compile(r"(?<![\w.$}/~-])(?:unix:/{0,2}|sqlite:///)?(/[\w.@+-]+(?:/[\w.@+-]+)+)")


class Layout(Value):
    places: tuple[str, ...] = ()  # its folders outside the root
    paths: dict[str, Rights] = {}  # noqa: RUF012 (pydantic copies defaults)
    # The rights that a path had before the service lost some of them and yet stayed healthy, as until its next start.
    earlier: dict[str, Rights] = {}  # noqa: RUF012
    unchecked: frozenset[str] = frozenset()  # the paths that came after the last healthy checks had begun
    foreign: frozenset[str] = frozenset()  # what another user keeps in the service's folders
    links: dict[str, str] = {}  # noqa: RUF012 (each link to a file, with the last such file that the service could use)


def healthy(site: Site) -> Layout:
    return site.baselines.get("layout", Layout) or Layout()


def settings(site: Site, area: str = "config") -> list[str]:
    """The texts of the watched settings, or of the watched code, with their secrets."""
    now = site.tracker.latest
    names = [path for path in now if site.area(path) == area][:MOST_SETTINGS]
    return [decode((site.resources.driver(path).searchable(path, now[path]) or b"")[:MOST_BYTES]) for path in names]


def log_globs(site: Site) -> tuple[str, ...]:
    found = (os.path.split(site.root / log) for log in site.service.logs if isinstance(log, str))
    return tuple(os.path.join(os.path.realpath(folder), name) for folder, name in found)


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _used(site: Site) -> Iterator[str]:
    """The paths that the service's logs, processes and settings name."""
    yield from (re.split(r"/[^/]*[*?\[]", pattern)[0] for pattern in log_globs(site))
    sockets = open_files.unix_sockets()
    for member in family.healthy(site).members[:20]:
        for descriptor, target in open_files.of(member.pid).items():
            with contextlib.suppress(OSError):
                if target in sockets or (target.startswith("/") and os.lstat(descriptor).st_mode & stat.S_IWUSR):
                    yield sockets.get(target, target)
        with contextlib.suppress(psutil.Error):
            yield from ABSOLUTE.findall(" ".join(psutil.Process(member.pid).cmdline()[1:]))
    for text in settings(site):
        yield from ABSOLUTE.findall(re.sub(r"(?m)^\s*[#;].*", "", text))[:200]
    with contextlib.suppress(OSError):
        yield from (entry.path for entry in itertools.islice(os.scandir(site.root), 200) if entry.is_symlink())


def outside_places(site: Site) -> list[str]:
    """The service's folders outside its root. A folder that the whole host shares, such as /var/log, is not one."""
    found: list[str] = []
    for path in map(os.path.realpath, dict.fromkeys(path for path in _used(site) if path.startswith("/"))):
        folder = path if os.path.isdir(path) else os.path.dirname(path) if os.path.lexists(path) else "/"
        ours = [str(site.root), str(site.state_folder)]
        is_related = any(is_within(folder, each) or is_within(each, folder) for each in ours)
        if not is_related and not _SYSTEM.match(folder) and not _SHARED.fullmatch(folder) and folder.isprintable():
            found.append(folder)
    return outermost(found)[:MOST_PLACES]


def outermost(folders: Iterable[str]) -> list[str]:
    found: list[str] = []
    for folder in sorted(set(folders), key=lambda folder: folder.split("/")):
        if not found or not is_within(folder, found[-1]):
            found.append(folder)
    return found


def places(site: Site) -> list[str]:
    """The root, and the service's other folders. A root that the whole host shares is left out."""
    known = site.baselines.get("layout", Layout)
    root = [] if _SHARED.fullmatch(str(site.root)) else [str(site.root)]
    return [*root, *(known.places if known else outside_places(site))]


def survey(site: Site, folders: Iterable[str]) -> dict[str, os.stat_result]:
    """The folders, those above them, and what they hold, nearest first. Of a crowded folder it takes a sample."""
    found: dict[str, os.stat_result] = {}
    queue = deque(folders)
    for path in {str(each) for folder in queue for each in (Path(folder), *Path(folder).parents)}:
        with contextlib.suppress(OSError):
            found[path] = os.lstat(path)
    while queue and len(found) < MOST_PATHS:
        with contextlib.suppress(OSError), os.scandir(queue.popleft()) as listing:
            entries = [each for each in itertools.islice(listing, MOST_LOOKED_AT) if each.name.isprintable()]
            entries.sort(key=lambda each: (not marker(each.name), not each.is_dir(follow_symlinks=False), each.name))
            for entry in (each for each in entries[:MOST_PER_FOLDER] if each.path != str(site.state_folder)):
                with contextlib.suppress(OSError):
                    found[entry.path] = entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False) and entry.name not in SKIPPED:
                        queue.append(entry.path)
    return found


def learn(site: Site) -> None:
    before, users = healthy(site), family.users(site)
    outside = outermost([*outside_places(site), *(each for each in before.places if not os.path.lexists(each))])
    roots = [*([] if _SHARED.fullmatch(str(site.root)) else [str(site.root)]), *outside[:MOST_PLACES]]
    checked_at = site.monitor.healthy_at or time.time()
    paths, earlier, links, unchecked, foreign = {}, {}, {}, set(), set()
    for path, info in survey(site, roots).items():
        now, was = rights_of(info), before.earlier.get(path) or before.paths.get(path)
        if not was and info.st_ctime >= checked_at - 0.05:
            unchecked.add(path)
        folder = before.paths.get(os.path.dirname(path))
        if not was and folder and not stat.S_ISLNK(now.mode) and rights.inherited(folder, now, users):
            foreign.add(path)
            continue  # somebody else has put it into the service's folder, and the service may not have met it yet
        paths[path] = now
        if stat.S_ISLNK(now.mode) and now.user not in {user.id for user in users} and os.path.isfile(path):
            links[path] = before.links[path] if successor(before, path, users) else os.path.realpath(path)
        if was and rights.lost(was, now, users):
            earlier[path] = was
    paths |= _lost(before, paths, outside)
    learned = Layout(
        places=tuple(outside[:MOST_PLACES]),
        paths=paths,
        earlier=earlier,
        links=links,
        unchecked=frozenset(unchecked),
        foreign=frozenset(foreign),
    )
    site.baselines.put("layout", learned)


def _lost(before: Layout, now: dict[str, Rights], outside: Sequence[str]) -> dict[str, Rights]:
    """A service may need a lost folder only at its next start, so that folder and what it held are remembered."""
    missing = {path: was for path, was in before.paths.items() if path not in now and not os.path.lexists(path)}
    tops = outermost(path for path, was in missing.items() if was.is_folder)
    kept = [top for top in tops if is_for_run_time(top) or any(is_within(place, top) for place in outside)]
    held = ((path, was) for path, was in sorted(missing.items()) if any(is_within(path, top) for top in kept))
    return dict(itertools.islice(held, MOST_PER_FOLDER))


def successor(known: Layout, link: str, users: Sequence[User]) -> str | None:
    """The file that a link has been moved to, as a renewal does, if that lies beside the old one and grants less."""
    old, new = known.links.get(link, ""), os.path.realpath(link)
    with contextlib.suppress(OSError):
        is_beside = old in known.paths and new != old and os.path.dirname(new) == os.path.dirname(old)
        if is_beside and new.isprintable() and rights.lost(known.paths[old], rights_of(os.lstat(new)), users):
            return new
    return None
