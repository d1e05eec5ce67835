"""Plans the framework's own command for the migrations that a deploy left pending."""

import contextlib
import os
import shutil
from collections.abc import Sequence

import psutil

from mayday.rules.deploys.migrations import Migration
from mayday.tools.probes.deploys import running
from mayday.tools.resources.host.migrating import RunMigrations, digest_of
from mayday.tools.site import Site

MOST_SHOWN = 10


def planned(site: Site, pending: Migration, new: Sequence[Migration]) -> RunMigrations | None:
    """Returns None unless the framework's script is there, and a running process shows how to run it."""
    launch, file = pending.framework.launch, (site.root / pending.path).resolve()
    if launch is None:
        return None
    above = (each for each in file.parents if each.is_relative_to(site.root))
    folder = next((each for each in above if (each / launch.script).is_file()), None)
    with contextlib.suppress(psutil.Error):
        worker = running.worker_in(site, launch.language) if folder else None
        if worker is None or os.geteuid() not in (0, user := worker.uids().effective):
            return None
        if not (program := _interpreter(worker, launch.language)):
            return None
        its = [str((site.root / each.path).resolve()) for each in new if each.framework == pending.framework]
        return RunMigrations(
            subject=pending.framework.name,
            framework=pending.framework.name,
            language=launch.language,
            command=(program, *launch.arguments),
            folder=str(folder),
            user=user,
            migrations=tuple((path, digest_of(path)) for path in sorted({str(file), *its[:MOST_SHOWN]})),
        )
    return None


def _interpreter(worker: psutil.Process, language: str) -> str | None:
    """Python must be started by the name that the service used, because that name chooses the virtual environment."""
    if language == "ruby":  # its servers overwrite their command lines
        return worker.exe()
    word, environment = "".join(worker.cmdline()[:1]), worker.environ()
    if language == "php":  # FPM runs no script, but each of its versions has a `php` of the same number
        word = os.path.basename(worker.exe()).replace("-fpm", "").replace("-cgi", "")
    if not os.path.basename(word).startswith(language):
        return None
    named = os.path.join(worker.cwd(), word) if "/" in word else word
    return shutil.which(named, path=environment.get("PATH", os.defpath))
