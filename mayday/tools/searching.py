"""The read-only tools that search a service's files and runbooks. Docstrings are what a model is told."""

import contextlib
import glob
import os
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator

from mayday.rules.spelling import distance
from mayday.rules.value import clip
from mayday.tools import render
from mayday.tools.evidence import Hit, Hits, NearName, NearNames, Passage, Passages
from mayday.tools.scope import SKIPPED_FOLDERS
from mayday.tools.site import Site
from mayday.tools.text import Text, decode

MOST_HITS, MOST_RUNBOOKS, MOST_NAMES_ON_DISK = 40, 200, 20_000
RUNBOOK_BYTES = 256 << 10
SEARCHED_BYTES = 32 << 20
_NAME = re.compile(r"[A-Za-z_][\w-]{1,79}")


def _contents(site: Site) -> Iterator[tuple[str, bytes]]:
    """Config first, so that a huge source tree cannot crowd it out."""
    now, _ = site.tracker.look()
    left = SEARCHED_BYTES
    for path in sorted(now, key=lambda path: (site.area(path) != "config", path)):
        if now[path].kind == "row":
            yield path, "\n".join(render.shown_lines(site, path, now[path]) or []).encode()
        elif now[path].kind == "file" and left > 0 and (text := Text.of(site.blobs.get(now[path].digest))):
            data = b"".join(text.lines)
            left -= len(data)
            yield path, data


def file_search(site: Site, text: str) -> Hits:
    """Lines of the config and source files that hold a text."""
    hits = []
    for path, data in _contents(site):
        if text and text in decode(data):
            for number, line in enumerate(data.split(b"\n"), 1):
                # Matched again after redaction, so that a search reveals no secret.
                if text in decode(line) and text in (shown := render.shown(site, path, line)):
                    hits.append(Hit(path=path, line=number, text=clip(shown, 300)))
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


def _names_on_disk(site: Site) -> set[str]:
    found: set[str] = set()
    seen = 0
    for folder, folders, files in os.walk(site.root):
        folders[:] = [
            f for f in folders if f not in SKIPPED_FOLDERS and os.path.join(folder, f) != str(site.state_folder)
        ]
        found.update(word for name in folders + files for word in _NAME.findall(name))
        if (seen := seen + len(folders) + len(files)) > MOST_NAMES_ON_DISK:
            break
    return found


def similar_names(site: Site, names: list[str]) -> NearNames:
    """Names in the service's files, file names and runbooks that are spelled almost like these."""
    uses: Counter[str] = Counter()
    for text in [decode(data) for _, data in _contents(site)] + [text for _, text in _runbooks(site)]:
        for word in _NAME.findall(text):
            uses.update({word, *word.split("-")})
    on_disk = _names_on_disk(site)
    vocabulary, found = sorted(uses.keys() | on_disk), []
    for name in names[:60]:
        limit = 1 if len(name) < 6 else 2
        near = [(steps, word) for word in vocabulary if 0 < (steps := distance(name, word, limit)) <= limit]
        near = [pair for pair in near if site.vault.redact(pair[1]) == pair[1]]
        for steps, word in sorted(near, key=lambda pair: (pair[0], pair[1] not in on_disk, -uses[pair[1]]))[:4]:
            found.append(NearName(name=name, near=word, distance=steps, uses=uses[word], is_file=word in on_disk))
    return NearNames(names=tuple(found), uses={n: uses[n] if site.vault.redact(n) == n else 0 for n in names[:60]})
