"""Real parsers, for the formats that have one. Each gives the number of the line that it refuses, or None."""

import ast
import configparser
import json
import re
import tomllib
import warnings
from collections.abc import Callable, Sequence
from xml.parsers import expat

import yaml  # type: ignore[import-untyped,unused-ignore]

from mayday.rules.text.secrets import HANDLE

Parser = Callable[[Sequence[str]], int | None]
_PASSING = (ValueError, RecursionError, MemoryError)


def _python(text: str) -> int | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(ast.parse(text), "", "exec", dont_inherit=True)  # compiling finds a `return` outside its function
    except SyntaxError as error:
        return error.lineno or 1
    return None


def _json(text: str) -> int | None:
    try:
        json.loads(re.sub(r"(?m)^\s*?//.*", "", text))
    except json.JSONDecodeError as error:
        return error.lineno
    return None


def _toml(text: str) -> int | None:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        found = re.search(r"at line (\d+)", str(error))
        return int(found[1]) if found else text.count("\n")
    return None


def _xml(text: str) -> int | None:
    try:
        expat.ParserCreate().Parse(text, True)
    except expat.ExpatError as error:
        return error.lineno
    return None


def _yaml(text: str) -> int | None:
    try:
        list(yaml.compose_all(text, yaml.SafeLoader))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        return int(mark.line) + 1 if mark else 1
    return None


def _ini(text: str) -> int | None:
    try:  # many programs allow keys before the first section
        configparser.RawConfigParser(strict=False).read_string(f"[top]\n{text}")
    except configparser.ParsingError as error:
        return error.errors[0][0] - 1
    return None


_BY_EXTENSION = {"py": _python, "json": _json, "toml": _toml, "xml": _xml, "yaml": _yaml, "yml": _yaml, "ini": _ini}
STRICT = (".py", ".json", ".toml", ".xml")  # in these, parsing proves the syntax; YAML and INI accept almost any text


def parser_for(path: str) -> Parser | None:
    parse = _BY_EXTENSION.get(path.rpartition(".")[2].lower())
    if parse is None:
        return None

    def refused(lines: Sequence[str]) -> int | None:
        try:
            return parse(HANDLE.sub("1", "\n".join(lines)) + "\n")
        except _PASSING:
            return 1

    return refused
