"""The lines that an earlier incident's fix had to take out. No later fix brings them back unasked."""

from collections.abc import Sequence

from mayday.tools.site import Site


def _plain(lines: Sequence[str]) -> set[str]:
    return {line[:200].strip() for line in lines} - {""}


def _taken_out(diff: str, path: str) -> set[str]:
    section = diff.partition(f"--- a/{path}")[2].partition("\n--- a/")[0].split("\n")[2:]
    removed, added = (_plain([line[1:] for line in section if line.startswith(sign)]) for sign in "-+")
    return removed - added


def proved_bad_by(site: Site, path: str, lines: Sequence[str], healthy_at: float = 0) -> str | None:
    """The incident whose fix took out all these lines. A fix from before `healthy_at` is outdated."""
    wanted = _plain(lines)
    for operation in reversed(site.history.all()) if wanted else ():
        stands = operation.stage == "kept" and operation.began > healthy_at
        if (
            stands
            and any(write.path == path for write in operation.writes)
            and wanted <= _taken_out(operation.diff, path)
        ):
            return operation.incident
    return None
