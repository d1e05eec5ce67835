"""Makes a fix that applies to the service as it is now, from an investigator's drafts or from an earlier fix."""

from collections.abc import Callable

from mayday.rules.fixes.fix import Draft, Fix, Part, RunAction, RunRemedy
from mayday.rules.text.comments import only_comments_differ
from mayday.rules.text.encoding import Text, decode
from mayday.tools.api.messages import Drafted
from mayday.tools.planning.plan import plan
from mayday.tools.resources.errors import Refused
from mayday.tools.site import Site
from mayday.tools.snapshots.entry import Snapshot
from mayday.tools.snapshots.history import Write

LONGEST_TEXT = 20_000
MOST_DRAFTS = 20


def _checked(site: Site, make: Callable[[Snapshot], list[Part]]) -> Drafted:
    now, _ = site.tracker.look()
    try:
        fix = Fix(parts=tuple(make(now)))
        writes = plan(site, fix, now)
        if writes and not fix.actions and all(_is_a_comment(site, write) for write in writes):
            raise Refused("it changes only a comment or a docstring, which cannot heal anything")
    except (Refused, LookupError) as error:
        return Drafted(problem=site.vault.redact(str(error)))
    return Drafted(fix=fix)


def _is_a_comment(site: Site, write: Write) -> bool:
    if not site.resources.is_file(write.path) or not write.before or not write.after:
        return False
    old, new = (Text.of(site.blobs.get(e.digest)) if e.kind == "file" else None for e in (write.before, write.after))
    return bool(old and new) and only_comments_differ(write.path, _lines(old), _lines(new))


def _lines(text: Text | None) -> list[str]:
    return [decode(line).rstrip("\r\n") for line in text.lines] if text else []


def draft_fix(site: Site, drafts: list[Draft]) -> Drafted:
    """Turns drafts into a fix, or says why they do not apply."""
    if not 0 < len(drafts) <= MOST_DRAFTS:
        return Drafted(problem=f"a fix has 1 to {MOST_DRAFTS} parts")
    return _checked(site, lambda now: [part for draft in drafts for part in _parts(site, draft, now)])


def _parts(site: Site, draft: Draft, now: Snapshot) -> list[Part]:
    if len(draft.old) + len(draft.new) > LONGEST_TEXT:
        raise Refused(f"a part holds at most {LONGEST_TEXT:,} characters")
    if sum(target is not None for target in (draft.path, draft.row, draft.action)) != 1:
        raise Refused("a part names exactly one of path, row and action")
    if draft.action is not None:
        return [RunAction(name=draft.action)]
    path = site.resources.drafted_path(draft)
    driver = site.resources.driver(path)
    driver.guard(path)
    return list(driver.drafted(path, now.get(path), draft))


def rebase_fix(site: Site, fix: Fix) -> Drafted:
    """An earlier fix, if the very lines that it replaced are there again."""

    def rebased(part: Part, now: Snapshot) -> Part:
        if isinstance(part, RunAction | RunRemedy):
            return part
        return site.resources.driver(part.path).rebased(part, now.get(part.path))

    return _checked(site, lambda now: [rebased(part, now) for part in fix.parts])
