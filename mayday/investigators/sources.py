"""The service's files as an investigator has read them, and the lines in them that the errors blame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mayday.investigators.desk import Desk
from mayday.investigators.syntax.parsers import parser_for
from mayday.rules.diagnosis.clues import Clues, names_file
from mayday.rules.fixes.fix import Edit
from mayday.tools.api import table
from mayday.tools.api.evidence import Excerpt, FileInfo, Hit, ServiceInfo

PAGE = 400  # the most lines that one call reads
MOST_PAGES = 4  # of one file; of a longer one, only the page around the blamed line is read
MOST_READS = 12
MOST_BLAMED = 4
FEW_FILES = 6
MALFORMED = (
    r"syntax|pars(?:e|er|ing)|unexpected|expect(?:ed|ing)|unterminated|not terminated|un(?:closed|matched|balanced)"
    r"|n(?:ot|ever) closed|missing|indent|decode ?error|malformed|well-formed|invalid (?:char|token|block)|illegal"
    r"|scann|runaway|\bEOF\b|end of (?:file|input|data|template)"
)


@dataclass(frozen=True)
class Source:
    path: str
    area: str
    lines: list[str]
    numbers: list[int]  # each line's number in the file on disk
    skipped: int  # how many lines of the file come before these
    whole: bool

    def hit(self, index: int) -> Hit:
        return Hit(path=self.path, line=self.numbers[index], text=self.lines[index])


class Blame(NamedTuple):
    source: Source
    at: int | None  # an index into the source's lines; None if only the file is known
    weight: float


@dataclass
class Shelf:
    """Reads the service's files for an investigator, and reads each page only once."""

    desk: Desk
    info: ServiceInfo
    _pages: dict[tuple[str, int], Excerpt | None] = field(default_factory=dict)

    def watched(self, mention: str) -> list[FileInfo]:
        """The files that a path from an error can mean, through links too."""
        root = self.info.root.rstrip("/")
        by_path = {file.path: file for file in self.info.files}
        found = [by_path[exact]] if (exact := mention.removeprefix(f"{root}/")) in by_path else []
        if not found and "-packages/" not in mention and "node_modules/" not in mention:
            links = {f.path: f.link.removeprefix(f"{root}/") for f in self.info.files if f.link}
            forms = {mention, *(mention.replace(f"{link}/", f"{real}/") for link, real in links.items())}
            found = [file for file in self.info.files if any(names_file(form, file.path) for form in forms)]
        if not found and self.info.more_files and mention.startswith(f"{root}/"):
            return [FileInfo(path=exact, area="code", mode=0)]  # config files are listed first
        real = (by_path.get(file.link.removeprefix(f"{root}/")) if file.link else file for file in found)
        return list(dict.fromkeys(filter(None, real)))

    @property
    def config(self) -> list[FileInfo]:
        return [file for file in self.info.files if file.area == "config" and not file.link]

    async def _page(self, file: FileInfo, first: int) -> Excerpt | None:
        if (file.path, first) not in self._pages and len(self._pages) < MOST_READS:
            read = table.code_read if file.area == "code" else table.config_read
            page = await self.desk.call(read, path=file.path, line=first, count=PAGE)
            self._pages[file.path, first] = page
        return self._pages.get((file.path, first))

    async def read(self, file: FileInfo, around: int, edits: Sequence[Edit]) -> Source | None:
        """Returns the file as it would be with these edits."""
        page = await self._page(file, 1 if around <= PAGE * MOST_PAGES else around - PAGE // 2)
        if page and page.total_lines > PAGE * MOST_PAGES and around > PAGE // 2:
            page = await self._page(file, around - PAGE // 2)
        if not page or not page.lines:
            return None
        lines, skipped = list(page.lines), page.first_line - 1
        while len(lines) < page.total_lines <= PAGE * MOST_PAGES and (more := await self._page(file, len(lines) + 1)):
            if not more.lines:
                break
            lines += more.lines
        whole, numbers = len(lines) == page.total_lines, list(range(skipped + 1, skipped + len(lines) + 1))
        for edit in sorted((edit for edit in edits if edit.path == file.path), key=lambda edit: -edit.start):
            if edit.start >= skipped:
                span, new = slice(edit.start - skipped, edit.end - skipped), edit.text.splitlines()
                lines[span], numbers[span] = new, [edit.start + 1] * len(new)
        return Source(file.path, file.area, lines, numbers, skipped, whole) if lines else None


@dataclass
class Locator:
    shelf: Shelf
    clues: Clues
    edits: Sequence[Edit] = ()  # in place when the errors were seen

    async def blamed(self) -> list[Blame]:
        """Returns the places that the errors blame, likeliest first."""
        placed = await self._placed()
        # A frame shows only who called the parser, so the file that it parsed is still to be found.
        said = Clues((self.clues.said,))
        if any(blame.source.area == "config" and said.lines_in(blame.source.path) for blame in placed):
            return placed
        return [*(await self._unplaced(said, {blame.source.path for blame in placed})), *placed]

    async def _at(self, file: FileInfo, line: int | None, weight: float) -> list[Blame]:
        source = await self.shelf.read(file, line or 1, self.edits)
        if source is None:
            return []
        # An error at the end of the input names a line that does not exist.
        index = None if line is None else max(0, min(line - 1 - source.skipped, len(source.lines) - 1))
        return [Blame(source, index, weight)]

    async def _placed(self) -> list[Blame]:
        places = [(file, place.line) for place in self.clues.places for file in self.shelf.watched(place.path)[:2]]
        found = []
        for rank, (file, line) in enumerate(list(dict.fromkeys(places))[:MOST_BLAMED]):
            found += await self._at(file, line, 1 - 0.12 * rank)
        return found

    async def _unplaced(self, said: Clues, placed: set[str]) -> list[Blame]:
        mentioned = [file for path in said.paths for file in self.shelf.watched(path)[:1] if file.path not in placed]
        mentioned = list(dict.fromkeys(mentioned))[:2]
        line = next(iter(self.clues.bare_lines), None)
        malformed = self.clues.says(MALFORMED)
        if line is None and not malformed and not self.clues.echoed and not mentioned:
            return []
        if mentioned and (line or malformed):
            return [blame for file in mentioned for blame in await self._at(file, line, 1 if line else 0.9)]
        if line is None and placed and not self.clues.says(r"json|ya?ml|toml|xml|config"):
            return []
        return await self._by_text(line) or await self._by_trying(mentioned, line, malformed)

    async def _by_text(self, line: int | None) -> list[Blame]:
        """Finds the line that the message quotes, or a line that has the given number and holds a quoted word."""
        for text in [*self.clues.echoed[:2], *(self.clues.quoted_beside(line) if line else ())][:3]:
            hits = await self.shelf.desk.call(table.file_search, text=text, match_case=True)
            found = [hit for hit in hits.hits if not hit.label] if hits else []
            moved = {edit.path for edit in self.edits}
            found = [hit for hit in found if line in (None, hit.line) or hit.path in moved]
            if 0 < len(found) <= 3:
                files = [(file, line or hit.line) for hit in found for file in self.shelf.watched(hit.path)[:1]]
                return [blame for file, number in files for blame in await self._at(file, number, 1)]
        return []

    async def _by_trying(self, mentioned: list[FileInfo], line: int | None, malformed: bool) -> list[Blame]:
        """Blames the config file that does not parse, or each of a few config files. This is the last resort."""
        if not (line or malformed):
            return [blame for file in mentioned for blame in await self._at(file, None, 0.7)]
        files = sorted(self.shelf.config, key=lambda file: not self.clues.says(_kind(file.path)))
        found = [blame for file in files[:FEW_FILES] for blame in await self._at(file, line, 0.8)]
        parsed = [(blame, parser_for(blame.source.path)) for blame in found if blame.source.whole]
        if broken := [blame._replace(weight=1) for blame, parser in parsed if parser and parser(blame.source.lines)]:
            return broken
        return [blame for blame in found if (line or 0) <= blame.source.skipped + len(blame.source.lines) + 1]


def _kind(path: str) -> str:
    extension = path.rpartition(".")[2]
    return extension if extension.isalnum() else "(?!)"
