"""The templates, and the filters that they use. Everything is escaped."""

import json
import math
import re
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.templating import Jinja2Templates
from fasthx.jinja import Jinja
from jinja2 import ChainableUndefined, Environment, FileSystemLoader
from markupsafe import Markup, escape

from mayday.rules.delivery.drift import Drift
from mayday.rules.host.wording import size
from mayday.store.tables import now
from mayday.store.views import iso
from web import session
from web.views import diffs


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{max(seconds, 0) * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s".replace(".0 ", " ") if seconds < 10 else f"{int(seconds)} s"
    minutes, rest = divmod(int(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest} s".removesuffix(" 0 s")
    hours, rest = divmod(minutes, 60)
    return f"{hours} h {rest} min".removesuffix(" 0 min") if hours < 48 else f"{hours // 24} days"


def stopwatch(elapsed: float) -> str:
    minutes, seconds = divmod(max(0, int(elapsed)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def prose(text: str) -> Markup:
    """Plain text, with what stands in backticks set as code."""
    pieces = re.split(r"`([^`\n]{1,200})`", str(text))
    return Markup().join(
        Markup("<code>{}</code>").format(piece) if place % 2 else escape(piece) for place, piece in enumerate(pieces)
    )


def keys(text: str) -> str:
    """Sets the keys of mayday.toml as code, and drops those that only repeat what the words say."""
    return re.sub(r"(?<![`\w])(?:policy|contract)\.[a-z_]+", r"`\g<0>`", re.sub(r" \(policy\.[a-z]+\)", "", text))


def sentence(text: str) -> str:
    """With a capital, unless it begins with a name or a path."""
    return text[:1].upper() + text[1:] if re.match(r"[a-z]+([,:]? |\Z)", text := str(text)) else text


def clip(text: str, most: int) -> str:
    return text if len(text := str(text)) <= most else f"{text[: most - 1].rstrip()}…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def moment(at: datetime) -> Markup:
    """The page's script rewrites it in the reader's time zone."""
    return Markup('<time datetime="{}" hx-morph-skip-children>{:%b %d, %H:%M} UTC</time>').format(iso(at), at)


def _encodable(value: Any) -> Any:
    """JSON can carry half a surrogate pair, and UTF-8 cannot."""
    if isinstance(value, str) and not value.isascii():
        return type(value)(value.encode(errors="replace").decode())
    return value


def _per_request(request: Request) -> dict[str, Any]:
    return {"csrf": session.csrf_token(request, request.app.state.room)}


# A field that an older or newer Mayday did not record is shown as nothing.
environment = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=ChainableUndefined,
    finalize=_encodable,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
environment.filters |= {
    "clip": clip,
    "count_of": count,
    "diff_files": diffs.parse,
    "duration": duration,
    "iso": iso,
    "keys": keys,
    "moment": moment,
    "percent": lambda share: f"{share or 0:.0%}",
    "pretty": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    "drift": Drift.model_validate,
    "prose": prose,
    "query": lambda view, **changed: urlencode({k: v for k, v in (asdict(view) | changed).items() if v}),
    "segment": lambda text: quote(str(text), safe="", errors="replace"),
    "sentence": sentence,
    "size": size,
    "time_left": lambda at: max(0, math.ceil((at - now()).total_seconds())),
    "stopwatch": stopwatch,
}
templates = Jinja2Templates(env=environment, context_processors=[_per_request])
jinja = Jinja(templates)


def regions(*names: str, **context: Any) -> dict[str, Markup]:
    """The parts of a page that its stream keeps up to date, by the id of their element."""
    return {name: Markup(environment.get_template(f"regions/{name}.html").render(context).strip()) for name in names}
