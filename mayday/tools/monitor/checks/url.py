"""The `url` check: one request, after any steps that lead up to it."""

import re
import time
from html.parser import HTMLParser
from http.cookiejar import CookieJar, DefaultCookiePolicy
from pathlib import Path
from urllib.parse import quote, unquote, urljoin, urlsplit

import httpx2

from mayday.config.check import PLACEHOLDER, Check, CheckStep
from mayday.tools.monitor.checks.fetching import send
from mayday.tools.monitor.checks.reading import Reading, holds, visible

SHORTEST_TOKEN = 8


class _Missing(Exception):
    """An earlier answer did not give what a request needs."""


class _Forms(HTMLParser):
    def __init__(self, page: str) -> None:
        super().__init__()
        self.forms: list[dict[str, str | None]] = [{}]  # each field, with its value if it is hidden
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {key: value or "" for key, value in attrs}
        if tag == "form":
            self.forms.append({})
        elif tag in ("input", "textarea", "select") and given.get("name"):
            is_hidden = given.get("type", "").lower() == "hidden"
            self.forms[-1][given["name"]] = given.get("value", "") if is_hidden else None

    def hidden_beside(self, names: set[str]) -> dict[str, str]:
        """The hidden fields of the form that has most of these fields."""
        form = max(self.forms, key=lambda fields: len(names & fields.keys()))
        return {name: value for name, value in form.items() if value is not None} if names & form.keys() else {}


class _Visit:
    """One run of a check. It starts with no cookie, so that every run tests the login."""

    def __init__(self, check: Check, root: Path) -> None:
        self._check, self._ca = check, root / check.ca if check.ca else None
        self._deadline = time.monotonic() + check.timeout
        self._host = urlsplit(check.url or "").hostname
        # As in a browser, a Secure cookie goes to this machine without TLS too.
        secure = ("https", "http") if self._host in ("localhost", "127.0.0.1", "::1") else ("https",)
        self._cookies = httpx2.Cookies(CookieJar(DefaultCookiePolicy(secure_protocols=secure)))
        self._values: dict[str, str] = {}
        self._tokens: set[str] = set()
        self._page = ""

    def _filled(self, text: str, in_url: bool = False) -> str:
        def value(found: re.Match[str]) -> str:
            if found[1] not in self._values:
                raise _Missing(f"no earlier step was given the cookie {found[1].removeprefix('cookie:')}")
            return quote(self._values[found[1]], safe="") if in_url else self._values[found[1]]

        return PLACEHOLDER.sub(value, text) if self._check.step else text

    def _request(self, asked: CheckStep | Check) -> httpx2.Request:
        url = self._filled(asked.url or "", in_url=True)
        headers = httpx2.Headers({name: self._filled(value) for name, value in asked.headers.items()})
        if url.startswith("/"):
            url = urljoin(self._check.url or "", url)
            for name, value in self._check.headers.items():
                if name.lower() in ("host", "x-forwarded-proto"):
                    headers.setdefault(name, value)
        hidden = _Forms(self._page).hidden_beside(set(asked.form)) if asked.form else {}
        self._tokens.update(hidden.values())
        form = hidden | {name: self._filled(value) for name, value in asked.form.items()}
        body = self._filled(asked.body) if asked.body else None
        return httpx2.Request(asked.verb, url, headers=headers, content=body, data=form or None)

    def _exchange(self, request: httpx2.Request) -> tuple[httpx2.Response, str]:
        if not self._check.step:
            return send(request, self._deadline, self._ca)
        # Cookies and CSRF guards go by the name in the Host header, whichever address is dialled.
        public = httpx2.Request(
            "GET", f"{request.url.scheme}://{request.headers['Host']}{request.url.raw_path.decode()}"
        )
        self._cookies.set_cookie_header(public)
        if "Cookie" in public.headers:
            request.headers["Cookie"] = "; ".join([*request.headers.get_list("Cookie"), public.headers["Cookie"]])
        if request.method not in ("GET", "HEAD"):
            scheme = request.headers.get("X-Forwarded-Proto", request.url.scheme)
            request.headers.setdefault("Origin", f"{scheme}://{request.headers['Host']}")
            request.headers.setdefault("Referer", request.headers["Origin"] + "/")
        response, self._page = send(request, self._deadline, self._ca)
        response.request = public
        self._cookies.extract_cookies(response)
        self._values |= {f"cookie:{cookie.name}": unquote(cookie.value or "") for cookie in self._cookies.jar}
        self._tokens.update(cookie.value or "" for cookie in self._cookies.jar)
        return response, self._page

    def ask(self, asked: CheckStep | Check) -> Reading:
        try:
            response, body = self._exchange(self._request(asked))
        except _Missing as error:
            return Reading("content", str(error))
        status, framable = response.status_code, _may_be_framed(response.headers)
        usual, limit = ("2xx or 3xx", 400) if isinstance(asked, CheckStep) else ("2xx", 300)
        if status != asked.status if asked.status else not 200 <= status < limit:
            return Reading(
                "status", f"answers {status}, not {asked.status or usual}\n{visible(body)}", status, framable
            )
        for name, pattern in asked.capture.items() if isinstance(asked, CheckStep) else ():
            if not (found := re.search(pattern, body)):
                return Reading("content", f"the answer has nothing to capture as {name}\n{visible(body)}", status)
            self._values[name] = found[found.lastindex or 0]
        return holds(asked.contains, body)._replace(status=status, framable=framable)

    def without_tokens(self, reading: Reading) -> Reading:
        """Tokens are new at every run, so they are hidden here and not kept in the vault."""
        detail = reading.detail
        for token in sorted({*self._tokens, *self._values.values()}, key=len, reverse=True) if detail else ():
            detail = detail.replace(token, "[token]") if len(token) >= SHORTEST_TOKEN else detail
        return reading._replace(detail=detail)


def ask(check: Check, root: Path) -> Reading:
    visit = _Visit(check, root)
    for number, step in enumerate(check.step, 1):
        if (reading := visit.ask(step)).symptom != "ok":
            where = f"step {number} ({step.verb} {urlsplit(step.url).path})"
            return visit.without_tokens(reading._replace(detail=f"{where}: {reading.detail}"))
    return visit.without_tokens(visit.ask(check))


def _may_be_framed(headers: httpx2.Headers) -> bool:
    """By a page of another origin. As in a browser, `frame-ancestors` overrules the older header."""
    lists = re.findall(r"(?i)frame-ancestors\b([^;,]*)", headers.get("Content-Security-Policy", ""))
    if lists:
        return all("*" in ancestors.split() for ancestors in lists)
    return not re.search(r"(?i)deny|sameorigin", headers.get("X-Frame-Options", ""))
