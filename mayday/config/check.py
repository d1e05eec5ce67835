"""The `[[service.check]]` table."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, ByteSize, Field, TypeAdapter, model_validator

from mayday.config.fields import Command, Count, Duration, Period, ReadGlob, Regex, Table, Url

Label = Annotated[str, Field(min_length=1, max_length=80)]
Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
Status = Annotated[int, Field(ge=100, le=599)]
PLACEHOLDER = re.compile(r"\{\{((?:cookie:)?[\w.-]+)\}\}")

KINDS = ("url", "tcp", "command", "file", "ping", "log", "error_rate", "disk", "certificate")
_AGED = ("file", "ping", "log", "error_rate")
_KINDS_OF_KEY = dict.fromkeys(("status", "method", "body", "form", "step"), ("url",)) | {
    "headers": ("url", "log", "error_rate"),
    "ca": ("url", "log", "error_rate"),
    "contains": ("url", "command"),
    "max_age": _AGED,
    "min_size": ("file",),
    "max_latency": ("url", "tcp", "command"),
    "min_errors": ("error_rate",),
    "repeat": ("log", "error_rate"),
    "min_free": ("disk",),
    "min_validity": ("certificate",),
}


def least_free(amount: str, total: int) -> float:
    """The bytes that an amount such as "5%" or "500MB" stands for, on a file system of this size."""
    if share := re.fullmatch(r"\s*(\d{1,2}(?:\.\d+)?)\s*%\s*", amount):
        return total * float(share[1]) / 100
    try:
        return TypeAdapter(ByteSize).validate_python(amount)
    except ValueError:
        raise ValueError(f'{amount!r} is not an amount of space; write "5%", "500MB" or "2GiB"') from None


def _amount(amount: str) -> str:
    least_free(amount, 0)
    return amount


def _address(url: str) -> str:
    parts = urlsplit(url)
    is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    if not url.isprintable() or not (is_whole or (url.startswith("/") and not parts.netloc)):
        raise ValueError("a step's url is a path that starts with /, or a whole http:// or https:// address")
    return url


class _Request(Table):
    method: Method | None = None
    """By default GET, or POST if there is a body or a form."""
    body: str | None = None
    """Sent as it is. Name its Content-Type in `headers`."""
    form: dict[str, str] = Field(default_factory=dict)
    """Fields to post. The hidden fields of the previous step's form, such as a CSRF token, are added."""
    headers: dict[str, str] = Field(default_factory=dict)
    contains: str | None = None
    """Text that the body or the command's output must hold."""

    @model_validator(mode="after")
    def _one_body(self) -> Self:
        if self.body is not None and self.form:
            raise ValueError("a request has a body or a form, not both")
        return self

    @property
    def verb(self) -> str:
        return self.method or ("POST" if self.body is not None or self.form else "GET")


class CheckStep(_Request):
    url: Annotated[str, AfterValidator(_address)]
    """A path on the check's own host, or a whole address."""
    status: Status | None = None
    """The HTTP status to expect; by default, any 2xx or 3xx."""
    capture: dict[str, Regex] = Field(default_factory=dict)
    """Names, each with a pattern to find in the answer. Later requests use what it found as {{name}}."""


class Check(_Request):
    name: Label
    url: Url | None = None
    """Fetched, after any steps. Redirects are not followed."""
    tcp: str | None = None
    """"host:port"; passes if it accepts a connection."""
    command: Command | None = None
    """Passes on exit 0."""
    file: ReadGlob | None = None
    """A glob; passes if its newest file is younger than `max_age`."""
    ping: bool = False
    """Passes if a job has pinged Mayday within `max_age`."""
    log: Regex | None = None
    """Fails while a log line that matches is younger than `max_age`."""
    error_rate: Annotated[float, Field(gt=0, le=1)] | None = None
    """Fails if at least this share of the requests that were logged within `max_age` got a 5xx."""
    disk: str | None = None
    """A path; passes if its file system has `min_free` left."""
    certificate: str | None = None
    """An https:// address or a PEM file; passes if its certificate is valid for `min_validity` more."""
    status: Status | None = None
    """The HTTP status to expect; by default, any 2xx."""
    step: Annotated[tuple[CheckStep, ...], Field(max_length=10)] = ()
    """Requests that come before `url` and share their cookies with it, such as a login."""
    ca: str | None = None
    """A PEM file of the authorities to trust, in place of the system's or SSL_CERT_FILE."""
    timeout: Period = 2
    """For the whole run, with all its steps."""
    max_latency: Period | None = None
    """Fails if the answer takes longer."""
    max_age: Period | None = None
    """For file, ping, log and error_rate checks."""
    min_size: Count | None = None
    """In bytes. A smaller file does not count, such as the empty dump of a backup that failed."""
    min_errors: Annotated[int, Field(ge=1)] = 3
    """Fewer errors than this never fail an error_rate check."""
    repeat: tuple[Url, ...] = ()
    """Globs of addresses. A GET that failed in the access log may be repeated in a trial if it matches one."""
    min_free: Annotated[str, AfterValidator(_amount)] = "5%"
    """A share, which holds for inodes too, or a size such as "500MB"."""
    min_validity: Duration = 0
    """How long the certificate must still be valid."""
    advisory: bool = False
    """Shown, but it opens no incident and decides no trial."""

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind))

    @property
    def target(self) -> str:
        """The address, path or pattern that it looks at, if it has one."""
        return self.url or self.tcp or self.file or self.log or self.disk or self.certificate or ""

    @property
    def reads_logs(self) -> bool:
        """It judges what is logged from its first run on, so one run alone says nothing."""
        return bool(self.log or self.error_rate)

    @property
    def is_plain_page(self) -> bool:
        """A browser that opens its address asks what the check asks."""
        return bool(self.url) and self.verb == "GET" and not self.headers and not self.step

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = [kind for kind in KINDS if getattr(self, kind)]
        if len(kinds) != 1:
            choices, has = f"{', '.join(KINDS[:-1])} or {KINDS[-1]}", " and ".join(kinds) or "none"
            raise ValueError(f"a check needs exactly one of {choices}; this has {has}")
        if self.tcp and not ((found := re.fullmatch(r"[^\s/]+:(\d+)", self.tcp)) and 0 < int(found[1]) < 65536):
            raise ValueError(f'tcp must be "host:port", not {self.tcp!r}')
        this = f"{'an' if self.error_rate else 'a'} {self.kind} check"
        if self.kind in _AGED and self.max_age is None:
            raise ValueError(f"{this} needs max_age")
        for key, fits in _KINDS_OF_KEY.items():
            if getattr(self, key) and getattr(self, key) != Check.model_fields[key].default and self.kind not in fits:
                raise ValueError(f"{key} has no meaning in {this}")
        if self.reads_logs and (self.headers or self.ca) and not self.repeat:
            raise ValueError(f"{'ca' if self.ca else 'headers'} has no meaning in {this} without repeat")
        if self.max_latency and self.max_latency >= self.timeout:
            raise ValueError(f"max_latency must be below timeout, which is {self.timeout:g} s; raise timeout")
        return self

    @model_validator(mode="after")
    def _addresses_fit(self) -> Self:
        if any("*" in urlsplit(pattern).netloc for pattern in self.repeat):
            raise ValueError('repeat names one host, and globs only after it, such as "http://127.0.0.1:8080/shop/*"')
        if self.certificate and re.search(r"://|:\d+$", self.certificate):
            address = urlsplit(self.certificate)
            if address.scheme != "https" or not address.hostname or address.port == 0:
                raise ValueError('certificate is a file, or an address such as "https://example.org:8443"')
        return self

    @model_validator(mode="after")
    def _captured_before_use(self) -> Self:
        known: set[str] = set()
        requests: list[CheckStep | Check] = [*self.step, self] if self.step else []
        for request in requests:
            texts = [request.url or "", request.body or "", *request.form.values(), *request.headers.values()]
            for name in PLACEHOLDER.findall("\n".join(texts)):
                if name not in known and not name.startswith("cookie:"):
                    raise ValueError(f"no earlier step captures {{{{{name}}}}}")
            known.update(request.capture if isinstance(request, CheckStep) else ())
        return self
