"""The first mayday.toml of a service: short, commented, and observe-only."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from pydantic import TypeAdapter, ValidationError

from mayday.config.fields import Name, Url
from mayday.errors import UsageError
from mayday.onboarding.init import folder, layout, managers, pages, runners, running
from mayday.rules.text.globs import first_match

_POLICY = """\
# Mayday only watches, and suggests fixes. To go further, change "never" to:
#   "ask-first"  ask you, then try the fix, and keep it if it heals
#   "approve"    prove the fix on the live service, undo it, then ask you
#   "auto"       prove the fix, and keep it
# `config = "auto"` is the usual first step; `mayday drill` then shows it at work.
# To roll back a deploy unasked, set `code` to "auto", and add `rollback = "auto"`.
[service.policy]
config = "never"
code = "never"
action = "never"
"""
_GIT = """\
# Pushes each fix for review, as the branch mayday/INCIDENT_ID.
# [service.git]
# remote = {remote}
"""


@dataclass(frozen=True)
class Starter:
    name: str
    root: Path
    globs: folder.Globs
    runner: runners.Runner | None
    pages: list[pages.Page]
    process: running.Running | None
    releases: layout.Releases | None
    work_tree: Path | None


def _valid(kind: Any, value: str, option: str) -> str:
    try:
        return str(TypeAdapter(kind).validate_python(value))
    except ValidationError as error:
        raise UsageError(f"{option}: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None


def survey(root: Path, url: str, name: str | None) -> Starter:
    root, url = Path(os.path.abspath(root)), _valid(Url, url, "--url")
    if not os.path.isdir(root):
        raise UsageError(f"{root} is not a folder")
    if not str(root).isprintable():
        raise UsageError(f"{root} has a character that mayday.toml cannot hold; give a link to it instead")
    if releases := layout.releases_around(root):
        root = releases.link.parent
    name = _valid(Name, name or re.sub(r"[^\w.-]+", "-", root.name).strip("-.")[:64] or "service", "--name")
    globs, files = _in_releases(root, releases) if releases else _sorted(root)
    process, port = running.find(root, url), pages.port_of(url)
    runner = managers.manager_of(process, root, port) if process else None
    if not process and runners.has_compose_file(files) and running.is_hidden(url):
        runner = managers.compose_publishing(port, root)
    runner = runner or runners.recognise(root, files, port)
    for path in (*map(str, process.logs if process else ()), *(runner.log_files if runner else ())):
        if releases:
            path = path.replace(f"{releases.link.resolve()}/", f"{releases.link}/")
        path = path.removeprefix(f"{root}/").removeprefix(f"{root.resolve()}/")
        if path.isprintable() and not first_match(path, globs.logs):
            globs.logs.append(path)
    return Starter(name, root, globs, runner, list(pages.pages_of(url)), process, releases, layout.work_tree_of(root))


def _sorted(root: Path, without: Sequence[str] = ()) -> tuple[folder.Globs, list[PurePosixPath]]:
    files, skipped = folder.walk(root, without)
    globs = folder.sort_files(files, runners.launchers(root, files))
    globs.ignore = [path for path in globs.ignore if first_match(path, globs.config)]
    globs.ignore += folder.shut_out(skipped, globs)
    return globs, files


def _in_releases(root: Path, releases: layout.Releases) -> tuple[folder.Globs, list[PurePosixPath]]:
    """The globs go through the link, so that they follow each deploy and match no other release."""
    link, live = releases.link.name, releases.link.resolve()
    side_by_side = releases.folder == root.resolve()
    others = [each.name for each in root.iterdir() if each.is_dir() and each.name != "shared"]
    globs, files = _sorted(root, others if side_by_side else [live.relative_to(root.resolve()).parts[0], "repo"])
    globs.code = []  # what lies beside the releases deploys them, and is not the service's code
    inside, _ = _sorted(live)
    for kind, patterns in vars(inside).items():
        vars(globs)[kind][:0] = [f"{link}/{pattern}" for pattern in patterns]
    # The watcher knows a release's files by their real paths.
    anywhere = f"{releases.folder.relative_to(root.resolve())}/*".removeprefix("./")
    globs.ignore += [f"{anywhere}/{pattern}" for pattern in inside.ignore]
    return globs, files


def _text(value: str) -> str:
    return json.dumps(value.replace("${", "$${"), ensure_ascii=False)


def _list(values: Sequence[str], *tables: str) -> str:
    items = [*map(_text, values), *tables]
    line = ", ".join(items)
    return f"[{line}]" if len(line) <= 100 else "[\n" + "".join(f"    {item},\n" for item in items) + "]"


def _checks(found: list[pages.Page]) -> Iterator[str]:
    names: list[str] = []
    for page in found:
        name = re.sub(r"\W+", "-", unquote(urlsplit(page.url).path)).strip("-")[:60] or "home"
        names.append(f"{name}-{len(names)}" if name in names else name)
        yield from ("", "[[service.check]]", f"name = {_text(names[-1])}", f"url = {_text(page.url)}")
        if page.status:
            yield f"status = {page.status}"
        if page.contains:
            yield f"contains = {_text(page.contains)}"


def _reload(runner: runners.Runner | None) -> list[str]:
    if runner is None:
        return ['# reload = ["./ctl", "restart"]']
    lines = f"reload = {_list(runner.reload)}".splitlines()
    return [f"# {line}" for line in (runner.doubt, *lines)] if runner.doubt else lines


def _outside(starter: Starter) -> list[str]:
    """The proxy's file is left as a comment, because the service's own reload would not make nginx read it."""
    file = starter.process and starter.process.site_file
    if not starter.process or not file or file.resolve().is_relative_to(starter.root.resolve()):
        return []
    line = f"outside = {_list([str(file)])}"
    return [line] if starter.process.as_nginx else [f"# {line}  # its nginx site; `reload` must then reload nginx too"]


def _git(starter: Starter) -> list[str]:
    if starter.work_tree:
        return [_GIT.format(remote='"origin"')]
    return [_GIT.format(remote='"git@HOST:OWNER/NAME.git"')] if starter.releases else []


def render(starter: Starter, config: Path) -> str:
    globs, runner = starter.globs, starter.runner
    beside = Path(os.path.abspath(config)).parent
    root = f"./{starter.root.relative_to(beside)}" if starter.root.is_relative_to(beside) else str(starter.root)
    log_commands = [f"{{ command = {_list(runner.log_command)} }}"] if runner and runner.log_command else []
    lines = [
        "# Written by `mayday init`. After an edit, run `mayday doctor`. A running Mayday picks edits up by itself.",
        "[[service]]",
        f"name = {_text(starter.name)}",
        f"root = {_text(root.removesuffix('/.'))}  # the paths and commands below start here",
        "",
        "# The only files that a fix may change.",
        f"config = {_list(globs.config)}",
        f"code = {_list(globs.code)}",
        *_outside(starter),
        *([f"ignore = {_list(globs.ignore)}"] if globs.ignore else []),
        "",
        "# Read only.",
        f"logs = {_list(globs.logs, *log_commands)}",
        f"runbooks = {_list(globs.runbooks)}",
        "",
        f"# Makes a change take effect. {f'It is run by {runner.name}.' if runner else 'Set it if one is needed.'}",
        *_reload(runner),
        *([f'settle = "{runner.settle}"  # it must cover the start'] if runner and runner.settle else []),
        "",
        "# The checks judge every fix, so add one for each thing that must work.",
        *list(_checks(starter.pages))[1:],
        "",
        *_git(starter),
        _POLICY,
    ]
    return "\n".join(lines)
