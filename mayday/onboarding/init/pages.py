"""Finding pages to check: the given one, and those of its own links that only read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html.parser import HTMLParser
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import httpx2

from mayday.tools.monitor.checks import get

MOST_CHECKS, MOST_LINKS = 5, 10
TIMEOUT = 5
# A check fetches its page every few seconds for ever, so a doubtful link is left alone.
_ACTS = re.compile(
    r"(?:log|sign)\W?(?:out|off)|delet|remov|destroy|purg|subscrib|reset|restart|reboot|shutdown|disabl|enabl|activat"
    r"|cancel|approv|reject|confirm|toggl|revok|install|flush|rebuild|reindex|checkout|download|export|import|migrat"
    r"|\b(?:un|re)?(?:add|apply|archive|accept|ban|block|book|buy|clear|close|create|cron|decline|del|deploy|do|drop"
    r"|edit|empty|erase|exec|execute|exit|follow|generate|halt|invite|join|kill|leave|like|load|lock|mark|merge|move"
    r"|new|pause|pay|publish|quit|refresh|refund|restore|resume|retry|rm|run|save|send|set|start|stop|submit|switch"
    r"|sync|trash|trigger|truncate|update|upgrade|verify|vote|wipe)\b",
    re.IGNORECASE,
)
_ACTING_ATTRIBUTE = re.compile(r"on\w+|download|(data-)?hx-(?!get).*|data-.*(method|confirm|action|remote)")
_NO_PAGE = re.compile(r"\.(?!html?$|php$|aspx?$|jsp$)\w{1,5}$")


@dataclass(frozen=True)
class Page:
    url: str
    status: int | None = None  # the status to expect, if it is not 2xx
    contains: str | None = None
    trouble: str | None = None


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[tuple[dict[str, str | None], list[str]]] = []  # each link's attributes, and its words
        self._inside = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a":
            self._inside = True
            self.found.append((dict(attrs), []))
        if self._inside:
            self.found[-1][1].extend(value or "" for key, value in attrs if key in ("title", "alt", "aria-label"))

    def handle_endtag(self, tag: str) -> None:
        self._inside &= tag != "a"

    def handle_data(self, data: str) -> None:
        if self._inside:
            self.found[-1][1].append(data)


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def port_of(url: str) -> int:
    return _origin(url)[2]


def _seems_to_act(words: str) -> bool:
    return bool(_ACTS.search(re.sub(r"(?<=[a-z])(?=[A-Z])|[_\d]", " ", unquote(words))))


def _harmless(base: str, link: str) -> str | None:
    """Returns the full link if it stays on this origin and seems only to read."""
    try:
        url = urldefrag(urljoin(base, link.strip())).url
        parts = urlsplit(url)
        own = (
            _origin(url) == _origin(base)
            and parts.netloc.rpartition("@")[0] == urlsplit(base).netloc.rpartition("@")[0]
        )
    except ValueError:
        return None
    plain = url.isprintable() and len(url) <= 300 and not parts.query and not re.search(r"[\\;]", url)
    return url if own and plain and not _seems_to_act(parts.path) and not _NO_PAGE.search(parts.path) else None


def harmless_links(base: str, body: str) -> list[str]:
    parser = _Links()
    parser.feed(body)
    found: dict[str, bool] = {}
    for attributes, words in parser.found:
        if url := _harmless(base, attributes.get("href") or ""):
            marked = "nofollow" in (attributes.get("rel") or "") or any(map(_ACTING_ATTRIBUTE.fullmatch, attributes))
            found[url] = found.get(url, True) and not marked and not _seems_to_act(" ".join(words))
    return [url for url, harmless in found.items() if harmless]


def _title(body: str) -> str | None:
    """Returns the title's longest run of plain words, because a count or a date in the title will change."""
    found = re.search(r"(?is)<title[^<>]*>([^<]{1,300})<", body)
    runs = re.findall(r"[^\W\d_](?:[^\W\d_]| (?! ))*[^\W\d_]", re.sub(r"&#?\w+;", ";", found[1])) if found else []
    return max(runs, key=len, default=None)


def _visit(url: str) -> tuple[Page, list[str]]:
    try:
        response, body = get(url, TIMEOUT)
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
        return Page(url, trouble=f"it does not answer: {error or type(error).__name__}"), []
    status = response.status_code
    if response.is_success:
        return Page(url, contains=_title(body)), harmless_links(url, body)
    if response.is_redirect:
        target = _harmless(url, response.headers.get("Location", ""))
        return Page(url, status), [target] if target else []
    return Page(url, status) if status in (401, 403) else Page(url, trouble=f"it answers {status}"), []


def pages_of(url: str) -> Iterator[Page]:
    first, links = _visit(url)
    yield first
    visited, kept = {url, f"{url}/"}, 1
    for link in links:
        if link in visited or kept >= MOST_CHECKS or len(visited) >= MOST_LINKS + 2:
            continue
        visited.add(link)
        page, further = _visit(link)
        if first.status and len(links) == 1:  # the page that the URL leads to stands in for it
            links += further
        if not page.trouble and not page.status:
            kept += 1
            yield page
