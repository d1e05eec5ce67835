"""A folder that the service had while it was healthy, and that is gone, as one under /run is after a reboot."""

import os
import stat
from collections.abc import Iterator

from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.host import markers
from mayday.rules.host.rights import Rights
from mayday.tools.probes import lifecycle
from mayday.tools.probes.host import layout
from mayday.tools.probes.host.access import named_paths
from mayday.tools.resources.host import paths, plans
from mayday.tools.resources.host.making import MakeFolder
from mayday.tools.site import Site

MOST_FOLDERS = 30
_MISSING = (
    r"no such file|ENOENT|not exist|n't exist|not found|not a directory|permission denied"
    r"|(?:unable to|cannot|can't|could not|failed to) (?:open|write|create|bind|connect)"
)


def find(site: Site, symptoms: Symptoms) -> Iterator[Finding]:
    known = layout.healthy(site).paths
    named = named_paths(site, symptoms, _MISSING)
    gone = layout.outermost(path for path, was in known.items() if was.is_folder and _is_gone(path))
    for top in gone[:20]:
        held = {path: was for path, was in sorted(known.items()) if layout.is_within(path, top)}
        is_named = any(layout.is_within(path, top) for path in named)
        is_watched = any(site.area(name) for path in held if (name := site.scope.inside(path)))
        is_for_run_time = _is_for_run_time(top, held)
        # A process that cannot bind its socket often does not say where. The folder then held that socket.
        is_needed = is_for_run_time and lifecycle.is_gone(site, symptoms.health) and any(map(_is_marker, held.items()))
        if (is_named or is_needed) and not is_watched:
            yield _lost(site, symptoms, top, held, is_for_run_time, is_named)


def _is_gone(path: str) -> bool:
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def _is_marker(entry: tuple[str, Rights]) -> bool:
    return markers.marker(os.path.basename(entry[0]), stat.S_ISSOCK(entry[1].mode)) is not None


def _is_for_run_time(top: str, held: dict[str, Rights]) -> bool:
    """An empty folder in the place of one that held data would only hide the loss."""
    files = [entry for entry in held.items() if not entry[1].is_folder]
    return markers.is_for_run_time(top) or (bool(files) and all(map(_is_marker, files)))


def _lost(
    site: Site, symptoms: Symptoms, top: str, held: dict[str, Rights], is_for_run_time: bool, is_named: bool
) -> Finding:
    name = paths.short(site, top)
    folders = tuple((path, was) for path, was in held.items() if was.is_folder and not _is_marker((path, was)))
    remedy = MakeFolder(subject=name, folders=folders[:MOST_FOLDERS] or ((top, held[top]),), controllable=False)
    steps = (f"Make it again: {remedy.shown(site)[0][2:]}.", remedy.lasting_cure)
    return Finding(
        layer="host",
        kind="lost_folder",
        certainty=0.91 if is_named and is_for_run_time else 0.82,
        summary=(
            f"The folder {name} is gone. While the service was healthy it was there, and was owned by "
            f"{paths.owner_name(held[top])}."
        ),
        subject=name,
        next=steps if is_for_run_time else (f"Mount {name} again, or restore it from a backup.",),
        changed=(f"The folder {name} was removed",),
        rules_out_edits=is_named and is_for_run_time,
        reload_may_help=not is_named,  # a start script may make the folder itself
        cure_words=("folder", "director", "mount") if is_named else None,
        fix=plans.offer(site, remedy) if is_for_run_time else None,
    )
