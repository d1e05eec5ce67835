"""The names that a service knows: from its files, their comments, its runbooks, and the names of its files."""

import contextlib
import functools
import itertools
import os
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator

from mayday.rules.text.encoding import decode
from mayday.rules.text.spelling import names_in, slips, standing_alone
from mayday.rules.value import clip
from mayday.tools.api.evidence import Hit, Name, Spelling
from mayday.tools.resources.files.scope import SKIPPED_FOLDERS
from mayday.tools.site import Site

MOST_USES, MOST_NEAR, MOST_STRAYS = 5, 4, 40
MOST_LINES_SEEN, MOST_ON_DISK, MOST_PATHS = 30, 20_000, 200
SWEPT_CHARS = 20_000  # of one file; a larger one has too many names that stand only once
LINE_CHARS = 300
_COMMENT = re.compile(r"^\s*(?:;|\*\s|--\s)|(?:^|\s)(?:#|//|/\*|<!--|\{#)")
_ABSOLUTE = re.compile(r"(?<![\w/:.*-])(?:/[\w.+-]+){3,}")


def _by_accident(item: os.DirEntry[str]) -> bool:
    """Opening a file database under a wrong name creates it, empty."""
    return bool(re.search(r"\.(db|sqlite)3?$", item.name)) and item.stat(follow_symlinks=False).st_size == 0


def _under_root(site: Site) -> Iterator[str]:
    """Shallow folders first, so that one huge folder of data cannot hide the others."""
    folders = deque([str(site.root)])
    while folders:
        with contextlib.suppress(OSError), os.scandir(folders.popleft()) as items:
            for item in itertools.islice(items, MOST_ON_DISK // 10):
                if item.name not in SKIPPED_FOLDERS and item.path != str(site.state_folder) and not _by_accident(item):
                    yield item.name
                    if item.is_dir(follow_symlinks=False):
                        folders.append(item.path)


def _outside_root(site: Site, texts: Iterable[str]) -> Iterator[str]:
    """Of each absolute path in a config file: the part that is there, and what is there under almost the next name."""
    paths = dict.fromkeys(path for text in texts for path in _ABSOLUTE.findall(text))
    for path in itertools.islice((path for path in paths if not site.scope.inside(path)), MOST_PATHS):
        name = ""
        while not os.path.lexists(path):
            path, name = os.path.split(path)
        yield from path.split("/")
        if name:
            with contextlib.suppress(OSError), os.scandir(path) as items:
                yield from (item.name for item in itertools.islice(items, MOST_ON_DISK) if slips(name, item.name))


def _letters(name: str) -> int:
    return sum(1 << (ord(letter) % 64) for letter in set(name.lower()))


class Vocabulary:
    """A name is given out only as it shows after redaction, so that no search spells out a part of a secret."""

    def __init__(self, site: Site, files: Iterable[tuple[str, bytes]], runbooks: Iterable[tuple[str, str]]) -> None:
        self._site = site
        self._texts = {path: decode(data) for path, data in files}
        self._names = {path: dict.fromkeys(names_in(text)) for path, text in self._texts.items()}
        self._in_runbooks = {name for _, text in runbooks for name in names_in(text)}
        config = (text for path, text in self._texts.items() if site.area(path) == "config")
        on_disk = {*itertools.islice(_under_root(site), MOST_ON_DISK), *_outside_root(site, config)}
        self._files = {form for name in on_disk for form in (name, name.lstrip("."), *name.split(".")) if form}
        self._spread = Counter(name for names in self._names.values() for name in names)
        self._by_length: dict[int, list[tuple[int, str]]] = defaultdict(list)
        for name in self._spread.keys() | self._in_runbooks | self._files:
            self._by_length[len(name)].append((_letters(name), name))
        self._known: dict[str, Name] = {}

    def _lines_with(self, name: str) -> Iterator[tuple[str, int, str]]:
        pattern = standing_alone(name)
        for path, text in self._texts.items():
            if name in self._names[path]:
                for start in dict.fromkeys(text.rfind("\n", 0, hit.start()) + 1 for hit in pattern.finditer(text)):
                    end = text.find("\n", start)
                    yield path, text.count("\n", 0, start) + 1, text[start : None if end < 0 else end].rstrip("\r")

    def _name(self, name: str) -> Name:
        if name not in self._known:
            uses, mentioned = [], name in self._in_runbooks
            for path, number, line in itertools.islice(self._lines_with(name), MOST_LINES_SEEN):
                driver = self._site.resources.driver(path)
                shown = self._site.vault.redact(line, driver.origin(path))
                if hit := standing_alone(name).search(shown):
                    if _COMMENT.search(shown[: hit.start()]):
                        mentioned = True
                    else:
                        uses.append(Hit(path=path, line=number, text=clip(shown, LINE_CHARS), label=driver.label(path)))
                if len(uses) == MOST_USES:
                    break
            is_file = name in self._files and self._site.vault.redact(name) == name
            self._known[name] = Name(name=name, uses=tuple(uses), mentioned=mentioned, is_file=is_file)
        return self._known[name]

    def spelling(self, name: str) -> Spelling:
        letters = _letters(name)
        alike = (
            other
            for length in range(len(name) - 2, len(name) + 3)
            for others, other in self._by_length.get(length, ())
            if (letters ^ others).bit_count() <= 4
        )
        return self._with(name, alike)

    def _with(self, name: str, others: Iterable[str]) -> Spelling:
        near = [(steps, other) for other in others if other != name and (steps := slips(name, other)) is not None]
        near.sort(key=lambda pair: (pair[0], pair[1] not in self._files, -self._spread[pair[1]], pair[1]))
        shown = (
            name_info
            for _, other in near
            if (name_info := self._name(other)).uses or name_info.mentioned or name_info.is_file
        )
        return Spelling(**dict(self._name(name)), near=tuple(itertools.islice(shown, MOST_NEAR)))

    @functools.cached_property
    def _by_omission(self) -> dict[str, set[str]]:
        """Two names that are one slip apart are the same with a letter left out of one, or of each."""
        index = defaultdict(set)
        small = (self._names[path] for path, text in self._texts.items() if len(text) <= SWEPT_CHARS)
        for name in itertools.islice(itertools.chain(self._files, self._in_runbooks, *small), 2 * MOST_ON_DISK):
            for form in _omissions(name):
                index[form].add(name)
        return index

    def strays(self) -> Iterator[Spelling]:
        small = (name for path, text in self._texts.items() if len(text) <= SWEPT_CHARS for name in self._names[path])
        lone = (name for name in small if self._spread[name] == 1 and name not in self._files)
        found = []
        for name in itertools.islice(lone, MOST_ON_DISK // 4):
            others = {other for form in _omissions(name) for other in self._by_omission.get(form, ())}
            others = {o for o in others if slips(name, o) == 1 and (o in self._files or not _inflected(name, o))}
            if others and len(self._name(name).uses) == 1 and not self._name(name).mentioned:
                found.append(self._with(name, others))
            if len(found) == 3 * MOST_STRAYS:
                break
        yield from sorted(found, key=lambda stray: not any(near.is_file for near in stray.near))[:MOST_STRAYS]


def _omissions(name: str) -> set[str]:
    return {name[:at] + name[at + 1 :] for at in range(len(name) + 1)}


def _inflected(one: str, other: str) -> bool:
    return min(len(one), len(other)) < 4 or one.rstrip("sdr") == other.rstrip("sdr")
