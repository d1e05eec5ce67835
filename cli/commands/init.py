import os
import shlex
from pathlib import Path

import click

from cli.options import config_option
from cli.output import say, table
from mayday.errors import UsageError


@click.command("init")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--url", required=True, help="A page of the running service. Its own links become checks too.")
@click.option("--name", help="The service's name.  [default: the folder's]")
@config_option
def command(folder: Path, url: str, name: str | None, config: Path) -> None:
    """Write a first mayday.toml for the service in DIR.

    It reads the process behind the URL to learn how to reload it. It starts observe-only, and never overwrites a file.
    """
    if os.path.lexists(config):
        raise UsageError(f"{config} exists, and is left as it is; name another file with --config")
    from mayday.onboarding.init.starter import render, survey

    found = survey(folder, url, name)
    private = "@" in url or "?" in url  # it may hold a password
    try:
        descriptor = os.open(config, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if private else 0o644)
        with open(descriptor, "w", encoding="utf-8") as file:
            file.write(render(found, config))
    except OSError as error:
        raise UsageError(f"cannot write {config}: {error.strerror}") from None
    runner, globs = found.runner, found.globs
    logs = [*globs.logs, *(runner.log_command[:1] if runner else ())]
    lists = {"config": globs.config, "code": globs.code, "logs": logs, "runbooks": globs.runbooks}
    rows = [(f"{kind}:", ", ".join(items) or "none found") for kind, items in lists.items()]
    reload = runner and (f"left as a comment. {runner.doubt}" if runner.doubt else shlex.join(runner.reload))
    rows += [("reload:", reload or "not recognised; set it if one is needed")]
    if found.releases:
        rows += [("deploys:", f"release folders, behind the link {found.releases.link}")]
    elif found.work_tree:
        rows += [("deploys:", f"a git work tree at {found.work_tree}")]
    unseen = "not found on this host, or not visible to this user; `reload` is a guess from the files"
    rows += [("process:", found.process.description if found.process else unseen)]
    say(f"Wrote {config} for {found.name}.\n\n{table([*rows, ('checks:', str(len(found.pages)))])}\n")
    if trouble := found.pages[0].trouble:
        say(f"Warning: the URL is its only check, and {trouble}. Start the service, or correct the URL.\n")
    option = "" if config == Path("mayday.toml") else f" --config {shlex.quote(str(config))}"
    say(f"Read it, then run `mayday doctor{option}` and `mayday up{option}`.")
    say('Mayday will only watch. To let it heal, set config = "auto" in [service.policy], and try `mayday drill`.')
