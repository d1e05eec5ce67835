"""Sorting a service's files into config, code, logs and runbooks, by their names."""

import glob
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from mayday.tools.resources.files.scope import SKIPPED_FOLDERS

MOST_FILES = 20_000
MOST_GLOBS = 60
_NOT_ITS_OWN = frozenset(
    "node_modules vendor venv site-packages __pycache__ dist build target tmp temp cache coverage"  # noqa: SIM905
    " test tests spec fixtures migrations".split()
)
_WRITTEN_AT_RUN_TIME = frozenset({"data", "db", "run", "var", "storage", "uploads", "media", "backup", "backups"})
_CONFIG = frozenset({".conf", ".cfg", ".cnf", ".ini", ".toml", ".yaml", ".yml", ".properties", ".env", ".json"})
_CONFIG_NAMES = frozenset({".env", ".htaccess", "Caddyfile", "mime.types", "fastcgi_params", "proxy_params"})
_CONFIG_FOLDERS = frozenset({"sites-available", "sites-enabled", "conf.d", "snippets"})
_CODE = frozenset(
    ".py .php .js .mjs .cjs .ts .jsx .tsx .rb .erb .pl .lua .html .htm .jinja .j2 .twig .ejs .hbs .tpl".split()  # noqa: SIM905
)
_PHP_SETTINGS = re.compile(r"(?i)(wp-|local[._-]?|\w+\.)?(config|configuration|settings|env)(\.(inc|local))?\.php")
_MANIFEST = re.compile(r"(package|composer|tsconfig|jsconfig|pyproject|Cargo|setup|tox|mayday)\b|.*[.-]lock\.")


@dataclass
class Globs:
    config: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)
    logs: list[str] = field(default_factory=list)
    runbooks: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)


def walk(root: Path, without: Collection[str] = ()) -> tuple[list[PurePosixPath], list[PurePosixPath]]:
    """Returns the files, and the folders that no fix should touch.

    Shallow files come first, so that a huge folder crowds none out.
    """
    found: list[PurePosixPath] = []
    skipped: list[PurePosixPath] = []
    folders = [PurePosixPath()]
    for folder in folders:
        try:
            items = sorted(os.scandir(root / folder), key=lambda item: item.name)
        except OSError:
            continue
        if any(item.name == "pyvenv.cfg" for item in items):
            skipped.append(folder)
            continue
        for item in items:
            if str(folder / item.name) in without or not item.name.isprintable() or "\\" in item.name:
                continue
            if item.is_dir(follow_symlinks=False):
                foreign = item.name.startswith(".") or item.name in _NOT_ITS_OWN
                (skipped if foreign else folders).append(folder / item.name)
            elif os.path.isfile(item):
                found.append(folder / item.name)
        if len(found) + len(folders) > MOST_FILES:
            break
    return found, skipped + [folder for folder in folders if folder.name in _WRITTEN_AT_RUN_TIME]


def _literal(name: object) -> str:
    return glob.escape(str(name)).replace("{", "[{]")


def _is_php_settings(path: PurePosixPath) -> bool:
    """Deeper down, a file with such a name is more often a class or a page of the application."""
    in_its_folder = path.suffix == ".php" and str(path.parent) in ("config", "conf")
    return in_its_folder or (
        len(path.parts) <= 3 and bool(_PHP_SETTINGS.fullmatch(path.name)) and path.stem != "Config"
    )


def _php_glob(path: PurePosixPath, settings: Collection[PurePosixPath]) -> str:
    """The widest glob for this file that matches no settings file, because a file in both lists counts as code."""
    for folder in reversed(path.parents[:-1]):
        if not any(folder in each.parents for each in settings):
            return f"{_literal(folder)}/**/*.php"
    beside = any(each.parent == path.parent for each in settings)
    return _literal(path) if beside else str(PurePosixPath(_literal(path.parent), "*.php"))


def _kinds(path: PurePosixPath, php_settings: Collection[PurePosixPath]) -> Iterator[tuple[str, str]]:
    folder, top = "".join(f"{_literal(name)}/" for name in path.parts[:-1]), path.parts[0] if path.parts[1:] else ""
    tree = f"{_literal(top)}/**/*{path.suffix}" if top else f"*{path.suffix}"
    if path.suffix == ".log" or (path.parent.name in ("log", "logs") and path.suffix in (".jsonl", ".out", ".err")):
        yield "logs", f"{folder}*{path.suffix}"
    elif path.suffix in (".md", ".rst") and not re.match(r"(?i)change|licen[cs]e", path.name):
        yield "runbooks", tree
    elif _WRITTEN_AT_RUN_TIME.intersection(path.parts[:-1]) or top in ("log", "logs") or _MANIFEST.match(path.name):
        return
    elif path.parent.name in _CONFIG_FOLDERS:
        yield "config", f"{folder}*"
    elif path in php_settings:
        yield "config", _literal(path)
    elif path.suffix == ".php":
        yield "code", _php_glob(path, php_settings)
    elif path.suffix in _CODE:
        yield "code", tree
    elif path.suffix == ".json" and not re.search(r"(?i)conf|setting", str(path)):
        return  # such a JSON file is as likely to hold data as settings
    elif path.name in _CONFIG_NAMES or (path.suffix in _CONFIG and (not top or path.suffix == ".json")):
        yield "config", _literal(path)
    elif path.suffix in _CONFIG:
        yield "config", tree


def sort_files(files: list[PurePosixPath], launchers: Collection[PurePosixPath]) -> Globs:
    """`launchers` say which programs run, so a fix that changed one could run anything."""
    found: dict[str, dict[str, None]] = {}
    php_settings = set(filter(_is_php_settings, files))
    for path in files:
        for kind, pattern in () if path in launchers else _kinds(path, php_settings):
            found.setdefault(kind, {})[pattern] = None
    globs = Globs(**{kind: list(patterns)[:MOST_GLOBS] for kind, patterns in found.items()})
    globs.ignore = sorted(map(_literal, launchers))
    return globs


def shut_out(skipped: list[PurePosixPath], globs: Globs) -> list[str]:
    """Returns globs for `ignore`. Without them, a `**` would match the skipped folders again."""
    trees = {pattern.partition("/**/")[0] for pattern in globs.config + globs.code if "/**/" in pattern}
    found = (
        f"{tree}/**/{_literal(path.name)}/**"
        for path in skipped
        for tree in map(_literal, path.parents)
        if tree in trees and path.name not in SKIPPED_FOLDERS
    )
    return list(dict.fromkeys(found))
