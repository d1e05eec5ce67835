"""Says what a deploy has moved, and how likely it is to be the cause."""

from dataclasses import dataclass
from typing import Literal

from mayday.rules.deploys import blame
from mayday.rules.deploys.blame import Suspect
from mayday.rules.deploys.deploy import SHORT_HASH, Commit, Deploy
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.suspicion import NAMED, Suspicion, is_inert
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.value import clip

# fresh: the service has never been healthy with it. untested: it has been, but only in a process from before it.
# recent: it has run well, but not for long. settled: it has run well for long.
Standing = Literal["fresh", "untested", "recent", "settled"]
RECENT_SECONDS = 900
DETAILED_HASH = 12  # a whole hash would be redacted as a secret
LISTED_COMMITS = 20
ROLLBACKS = ("release", "git", "image")  # the kinds of finding whose details may hold a `rollback`
# The certainty without and with an error that points at the deploy. An edit that the errors point at has 0.85.
_CERTAINTY = {"fresh": (0.75, 0.84), "untested": (0.66, 0.84), "recent": (0.45, 0.61), "settled": (0, 0)}


def standing(first_healthy: float | None, moved_at: float, outlived: float | None, now: float) -> Standing:
    """`outlived` is when the oldest process began that served while healthy, and has ended since."""
    if first_healthy is None:
        return "fresh"
    if outlived is not None and outlived < min(moved_at, first_healthy):
        return "untested"
    return "recent" if now - first_healthy < RECENT_SECONDS else "settled"


@dataclass(frozen=True)
class Moved:
    deploy: Deploy
    standing: Standing
    path: str  # the resource
    version: str  # names the healthy version to its driver
    restarted: bool  # none of the processes that served before it is known to be left
    commits: tuple[Commit, ...] = ()
    total: int = 0
    suspect: Suspect | None = None
    migrations: tuple[str, ...] = ()  # a sentence on each that it brought


def _what_moved(moved: Moved) -> str:
    deploy = moved.deploy
    if deploy.kind == "release":
        return f"The link {deploy.subject} moved from {deploy.old} to {deploy.new}"
    if deploy.kind == "image":
        return f"The Compose service {deploy.subject} moved from the image {deploy.old} to {deploy.new}"
    count = f" by {moved.total} commit{'s' * (moved.total != 1)}," if moved.total else " from"
    return f"The work tree moved{count} {deploy.old[:SHORT_HASH]} to {deploy.new[:SHORT_HASH]}"


def _evidence(moved: Moved, symptoms: Symptoms) -> tuple[str, bool]:
    """A sentence, and whether the errors point at the deploy."""
    deploy, clues = moved.deploy, symptoms.clues
    file = blame.file_named(deploy, clues)
    named = file is not None or any(blame.word_named(commit, clues) for commit in moved.commits)
    if deploy.dangles:
        return f"{deploy.new} does not exist.", True
    if moved.suspect:
        commit, why = moved.suspect
        which = f"{commit.hash[:SHORT_HASH]} (“{clip(commit.subject, 80)}”)"
        return f"Going by the evidence, the bad commit is {which}: {why}.", named
    if file:
        verb = "lacks" if file.what == "removed" else file.what
        return f"The error names {file.name}, which the new version {verb}.", True
    return "", named


def _spares_edits(moved: Moved, symptoms: Symptoms) -> bool:
    """Whether the error's own words point at the deploy, and nothing points at an edit."""
    spoken, suspicion = symptoms.clues.spoken, Suspicion(symptoms.health, [error.text for error in symptoms.errors])
    lost = (file.name for file in moved.deploy.files[: blame.MOST_FILES] if file.what == "removed")
    is_named = any(map(spoken.mentions_file, lost)) or any(blame.word_named(each, spoken) for each in moved.commits)
    return (moved.deploy.dangles or is_named) and all(suspicion.of(each) < NAMED for each in symptoms.differences)


def deploy_finding(moved: Moved, symptoms: Symptoms) -> Finding:
    deploy, what = moved.deploy, _what_moved(moved)
    evidence, named = _evidence(moved, symptoms)
    edits = [each for each in symptoms.differences if not is_inert(each)]
    certainty = 0.9 if deploy.dangles else _CERTAINTY[moved.standing][named]
    # An edit that came after the deploy is the likelier cause, and commits that were written here are edits.
    if deploy.made_here or (edits and moved.standing != "fresh") or (deploy.retagged and edits):
        certainty = min(certainty, 0.61)
    when = {
        "fresh": " since the service was healthy.",
        "untested": ", and the service has failed since its first restart after that.",
    }.get(moved.standing, " a short while before the failure.")
    steps = [
        f"Mayday cannot roll it back, because {deploy.obstacle}. Deploy a version that works."
        if deploy.obstacle
        else f"Roll it back, and reload the service: `{deploy.command}`"
        if deploy.kind != "image"
        else f"Roll it back: `{deploy.command}`"
    ]
    hashes = deploy.kind == "git"
    details = {
        "from": deploy.old[:DETAILED_HASH] if hashes else deploy.old,
        "to": deploy.new[:DETAILED_HASH] if hashes else deploy.new,
        "commits": [_listed(commit) for commit in moved.commits[:LISTED_COMMITS]],
        "total": moved.total,
        "suspect": moved.suspect and _listed(moved.suspect.commit) | {"why": moved.suspect.why},
        "standing": moved.standing,
        "made_here": deploy.made_here,
        "rollback": {} if deploy.obstacle else {moved.path: moved.version},
    }
    has_rival = bool(edits) and not _spares_edits(moved, symptoms)
    is_whole_story = moved.standing in ("fresh", "untested") and not (has_rival or deploy.made_here or deploy.obstacle)
    return Finding(
        layer="deploy",
        kind=deploy.kind,
        certainty=certainty,
        summary=f"{what}{when} {evidence}".strip(),
        subject=moved.path,
        next=(*moved.migrations, *steps),
        changed=(what,),
        rules_out_edits=is_whole_story and not deploy.retagged,
        # A deploy that forgot the restart leaves old code among new files.
        reload_may_help=not deploy.dangles and not (moved.restarted and moved.standing != "recent"),
        cure_words=("rollback", "roll back") if deploy.dangles else None,  # no restart finds a release that is absent
        details=details,
    )


def _listed(commit: Commit) -> dict[str, str]:
    return {"hash": commit.hash[:DETAILED_HASH], "subject": clip(commit.subject, 200)}
