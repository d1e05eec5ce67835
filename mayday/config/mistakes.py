"""Putting a mistake in mayday.toml into words: the key or the line, the cause, and what was probably meant."""

import difflib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from mayday.config.schema import Config

Location = Sequence[str | int]

# The line itself is never quoted, as it may hold a secret.
_SLIPS = {
    "^(<{7}|={7}|>{7})": "this is a marker that a merge conflict left",
    r"^\s*```": "this is a Markdown fence, copied with an example; delete the line",
    "[\u2018\u2019\u201c\u201d\u201e]": 'it has curly quotes; type straight ones (")',
    "[\u00a0\u2000-\u200f\u202f\u2060\u3000\ufeff]": "it has a no-break or invisible space; type the line again",
    r"^\s*(;|//)": "a comment starts with #",
    r'"[^"]*\\[^"\\]': "in double quotes a backslash is an escape; use / in a path, and 'single quotes' for a pattern",
    r"^\s*[\w.-]+\s*:": "write key = value, not key: value",
    r"=\s*(?i:true|false|yes|no|on|off)\s*(#|$)": "write true or false, in lower case",
    r"=\s*\d+,\d": "a number has a decimal point, and no comma",
    r"=\s*(#|$)": "the value is missing",
    r"""=\s*\[?\s*(\d[\d.]*\s*[a-z:]|[^\s\d"'\[{+-])""": 'put text and durations in quotes, such as "5s"',
}


def explain_syntax(error: str, text: str) -> str:
    found = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(found[1]) - 1] if found else text.rstrip().rpartition("\n")[2]
    if error.startswith(("Cannot overwrite", "Cannot declare")):
        hint = "it is set twice; a table that repeats has two brackets, such as [[service.check]]"
    else:
        hint = next((hint for slip, hint in _SLIPS.items() if re.search(slip, line)), "")
    return f"not valid TOML: {error}" + (f": {hint}" if hint else "")


def key_name(where: Location) -> str:
    steps = (step for step in where if step not in ("(glob)", "(table)"))
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")


def _tables(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _tables(argument)


def keys_by_table(table: type[BaseModel] = Config, name: str = "") -> dict[str, list[str]]:
    """Such as {"service.check": ["name", "url", ...]}. The top level is ""."""
    found = {name: [field.alias or key for key, field in table.model_fields.items()]}
    for key, field in table.model_fields.items():
        for inner in _tables(field.annotation):
            found |= keys_by_table(inner, f"{name}.{key}".lstrip("."))
    return found


def _dotted(where: Location) -> str:
    return re.sub(r"\[\d+\]", "", key_name(where))


def _suggestion(word: object, choices: list[str]) -> str:
    near = difflib.get_close_matches(unicodedata.normalize("NFKC", str(word)).lower(), choices, 1)
    return f"; did you mean {near[0]!r}?" if near else ""


def _unknown(where: Location) -> str:
    tables, here, key = keys_by_table(), _dotted(where[:-1]), str(where[-1])
    keys = tables.get(here, [])
    homes = [name for name in tables if name and key in tables[name]]
    related = [name for name in homes if here.startswith(f"{name}.") or name.startswith(f"{here}.".lstrip("."))]
    close = difflib.get_close_matches(key.lower(), keys, 1, 0.8)
    if related and not close:
        whole = f"{related[0]}.{key}"
        if whole in tables:
            return f"unknown key here; its table is named {whole}"
        return f"unknown key here; it belongs right under the heading of the table {related[0]}"
    return "unknown key" + (_suggestion(key, keys) or f"; the keys here are {', '.join(keys)}")


def explain(error: ErrorDetails) -> str:
    where, cause = error["loc"], error["msg"].removeprefix("Value error, ")
    match error["type"]:
        case "extra_forbidden":
            cause = _unknown(where)
        case "missing" if where == ("service",):
            return "there is no [[service]]; `mayday init` writes a first one"
        case "missing":
            cause = "this key is required"
        case "literal_error":
            cause += _suggestion(error["input"], re.findall(r"'([^']+)'", cause))
        case "tuple_type" if isinstance(error["input"], dict):
            cause = f"write [[{_dotted(where)}]], with two brackets"
        case "tuple_type":
            cause = "this must be a list, in square brackets"
        case "model_type" if isinstance(error["input"], list):
            cause = f"write [{_dotted(where)}], with one bracket"
        case "model_type":
            cause = "this must be a table"
        case "string_type" | "path_type":
            cause = "this must be text, in quotes"
        case "string_too_short":
            cause = "this cannot be empty"
        case "too_short":
            cause = "this list cannot be empty"
        case "too_long":
            cause = f"there can be at most {error['ctx']['max_length']}"
    return f"{key_name(where)}: {cause}" if where else cause
