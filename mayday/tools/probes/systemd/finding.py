"""The systemd probe, as a finder and as the `systemd_inspect` tool."""

import contextlib
import os
from collections.abc import Iterator

import psutil

from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.diagnosis.units import Unit, Units, examine
from mayday.rules.value import clip
from mayday.tools.probes.systemd import systemctl, units
from mayday.tools.resources.errors import Refused
from mayday.tools.resources.host import plans
from mayday.tools.resources.host.units import PutBackUnit, RestartUnit, UnitFile
from mayday.tools.site import Site

NO_JOURNAL = "Mayday sees nothing in this unit's journal. Its user may need the group systemd-journal."
START_SECONDS = 2  # the kernel gives a process's start only to the second


def _looked_at(site: Site, name: str) -> tuple[Unit, list[UnitFile]]:
    unit, lines = systemctl.show(name), systemctl.journal(name)
    files = [UnitFile(path=path, healthy=was, now=now) for path, (was, now) in units.changed_files(site, unit).items()]
    for path in unit.environment_files:
        with contextlib.suppress(OSError), open(path, "rb") as file:
            site.vault.learn_file(path, file.read(units.LARGEST_FILE), "config")
    journal = tuple(clip(line, 300) for line in site.vault.redact("\n".join(lines or ())).splitlines())
    read = {"changed": tuple(each.path for each in files), "journal": journal, "unseen": "" if lines else NO_JOURNAL}
    return unit.model_copy(update=read), files


def _unread(unit: Unit) -> list[str]:
    """Its environment files that were written after its main process began."""
    with contextlib.suppress(psutil.Error, OSError):
        began = psutil.Process(unit.main_pid).create_time() + START_SECONDS
        return [path for path in unit.environment_files if os.path.exists(path) and os.path.getmtime(path) > began]
    return []


def find(site: Site, symptoms: Symptoms) -> Iterator[Finding]:
    for name in units.names(site):
        try:
            unit, files = _looked_at(site, name)
        except OSError as error:
            summary = f"Mayday cannot ask systemd about {name} ({error})."
            yield Finding(layer="unknown", kind="unprobed", certainty=0, subject=name, summary=summary)
            continue
        rebooted = units.healthy(site).boot not in ("", units.boot())
        own_words = tuple(line for line in unit.journal if unit.name not in line)  # systemd's own lines name the unit
        changes = "; ".join(each.summary(site) for each in files)
        if found := examine(unit.model_copy(update={"journal": own_words}), symptoms, rebooted, _unread(unit), changes):
            yield from _with_remedies(site, unit, files, *found)


def _with_remedies(
    site: Site, unit: Unit, files: list[UnitFile], finding: Finding, remedy: str | None
) -> Iterator[Finding]:
    if remedy == "restart":
        yield finding.model_copy(update={"fix": plans.offer(site, RestartUnit.of(unit))})
    elif remedy and (ours := [each for each in files if each.is_administrators]):
        # Each file is offered alone before all are together, so that the changes which were meant can stay.
        choices = [[each] for each in ours[:3]] + ([ours] if len(ours) > 1 else [])
        for place, choice in enumerate(choices):
            fix = plans.offer(site, PutBackUnit(subject=unit.name, files=tuple(choice)))
            yield finding.model_copy(update={"fix": fix, "certainty": finding.certainty - 0.01 * place})
    else:
        yield finding


def systemd_inspect(site: Site) -> Units:
    """The service's systemd units: state, result, restarts, journal, changed files, and whether they start at boot."""
    try:
        return Units(units=tuple(_looked_at(site, name)[0] for name in units.names(site)))
    except OSError as error:
        raise Refused(site.vault.redact(str(error))) from None
