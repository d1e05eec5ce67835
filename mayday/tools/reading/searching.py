"""The read-only tools that search a service's files and runbooks. Docstrings are what a model is told."""

import contextlib
import glob
import re
import sqlite3
from collections.abc import Iterator

from mayday.rules.text.encoding import Text, decode
from mayday.rules.text.spelling import LONGEST_NAME
from mayday.rules.value import clip
from mayday.tools.api.evidence import Hit, Hits, Passage, Passages, Spellings
from mayday.tools.reading.vocabulary import Vocabulary
from mayday.tools.site import Site

MOST_HITS, MOST_RUNBOOKS, MOST_NAMES = 40, 200, 80
RUNBOOK_BYTES = 256 << 10
SEARCHED_BYTES = 32 << 20
INDEXED_BYTES = 4 << 20
_VENDORED = re.compile(r"(^|/)(vendor|node_modules|site-packages)/")


def _contents(site: Site, left: int = SEARCHED_BYTES) -> Iterator[tuple[str, bytes]]:
    """Config first and libraries last, so that a huge source tree cannot crowd the rest out."""
    now, _ = site.tracker.look()
    for path in sorted(now, key=lambda path: (site.area(path) != "config", bool(_VENDORED.search(path)), path)):
        is_spent = left <= 0 and site.resources.is_file(path)
        if is_spent or site.resources.files.tree.is_undeclared(path):
            continue
        if data := site.resources.driver(path).searchable(path, now[path]):
            left -= len(data)
            yield path, data


def file_search(site: Site, text: str, match_case: bool = False) -> Hits:
    """Lines of the config and source files that hold a text."""

    def holds(found: str) -> bool:
        return text in found if match_case else text.casefold() in found.casefold()

    hits = []
    for path, data in _contents(site):
        if text and holds(decode(data)):
            driver = site.resources.driver(path)
            for number, line in enumerate(data.split(b"\n"), 1):
                # Matched again after redaction, so that a search reveals no secret.
                if holds(decode(line)) and holds(
                    shown := site.vault.redact(decode(line).rstrip("\r"), driver.origin(path))
                ):
                    hits.append(Hit(path=path, line=number, text=clip(shown, 300), label=driver.label(path)))
                    if len(hits) > MOST_HITS:
                        return Hits(hits=tuple(hits[:MOST_HITS]), more=True)
    return Hits(hits=tuple(hits))


def _runbooks(site: Site) -> Iterator[tuple[str, str]]:
    names = {
        name for pattern in site.service.runbooks for name in glob.glob(pattern, root_dir=site.root, recursive=True)
    }
    for name in sorted(names)[:MOST_RUNBOOKS]:
        if (site.root / name).is_file():
            with contextlib.suppress(OSError), open(site.root / name, "rb") as file:
                if text := Text.of(file.read(RUNBOOK_BYTES)):
                    yield name, site.vault.redact(decode(b"".join(text.lines)).replace("\r\n", "\n"))


def runbook_search(site: Site, query: str) -> Passages:
    """The runbook sections that best match the words."""
    site.tracker.look()
    words = list(dict.fromkeys(re.findall(r"[^\W\d_]{3,}", query.lower())))[:60]
    if not words:
        return Passages(passages=())
    with contextlib.closing(sqlite3.connect(":memory:")) as index:
        index.execute("create virtual table sections using fts5(path unindexed, heading, body, tokenize='porter')")
        for path, text in _runbooks(site):
            for section in filter(str.strip, re.split(r"(?m)^(?=#{1,6} )", text)):
                heading, _, body = section.partition("\n") if section.startswith("#") else ("", "", section)
                index.execute("insert into sections values (?, ?, ?)", (path, heading.strip("# "), body.strip()))
        ranked = index.execute(
            "select * from sections where sections match ? order by bm25(sections, 0, 3, 1) limit 3",
            [" OR ".join(f'"{word}"' for word in words)],
        )
        return Passages(passages=tuple(Passage(path=p, heading=h[:200], text=clip(b, 1200)) for p, h, b in ranked))


def similar_names(site: Site, names: list[str], strays: bool = False) -> Spellings:
    """Where these names are used, and the names in files, file names and runbooks that are spelled almost like them.

    `strays` adds the names that stand only once, and are one slip away from another.
    """
    vocabulary = Vocabulary(site, _contents(site, INDEXED_BYTES), _runbooks(site))
    found = [vocabulary.spelling(name[:LONGEST_NAME]) for name in dict.fromkeys(names[:MOST_NAMES]) if name]
    return Spellings(names=tuple(found), strays=tuple(vocabulary.strays()) if strays else ())
