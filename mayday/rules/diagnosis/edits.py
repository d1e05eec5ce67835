"""What the edits since the service was healthy, and the places that its errors name, say about the cause."""

from collections.abc import Callable, Iterator, Mapping

from mayday.rules.approval.gate import Area
from mayday.rules.diagnosis.clues import names_file
from mayday.rules.diagnosis.diagnosis import Finding, Layer
from mayday.rules.diagnosis.suspicion import NAMED, Suspicion, is_inert
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.fixes.difference import MOST_DIFFERENCES, Difference
from mayday.rules.value import clip

LISTED = 6


def described(difference: Difference) -> str:
    """One edit in one line, such as "app.ini:3 changed from `a = 1` to `a = 2`"."""
    now, healthy = (
        f"`{clip(lines[0].strip(), 100)}`" if lines else "" for lines in (difference.now, difference.healthy)
    )
    if difference.whole_file and difference.what != "mode":
        return f"{difference.place} was {difference.what.replace('lost', 'deleted')}"
    if now and healthy and now != healthy:
        return f"{difference.place} changed from {healthy} to {now}"
    return f"{difference.place} {'lost' if not now else 'gained' if not healthy else difference.what} {now or healthy}"


def edit_findings(symptoms: Symptoms, area_of: Callable[[str], Area | None]) -> Iterator[Finding]:
    def layer(path: str) -> Layer:
        return "code" if area_of(path) == "code" else "config"

    suspicion = Suspicion(symptoms.health, [error.text for error in symptoms.errors])
    scored = sorted(((suspicion.of(each), each) for each in symptoms.differences), key=lambda pair: -pair[0])
    edits = [difference for _, difference in scored if not is_inert(difference)]
    changed = [described(difference) for _, difference in scored[:LISTED]]
    if len(scored) > LISTED:
        changed.append(f"{len(scored) - LISTED}{' or more' if symptoms.more_differences else ''} other edits were made")
    latent = max(symptoms.earlier_differences, key=suspicion.of, default=None)
    if latent and suspicion.of(latent) >= NAMED:
        yield Finding(
            layer=layer(latent.path),
            kind="named_edit",
            certainty=0.78,
            summary=f"The errors point at an older edit, which may have taken effect only now: {described(latent)}.",
            subject=latent.place,
            next=(f"Undo the edit at {latent.place}, or correct it.",),
            changed=(f"{described(latent)}, before the last healthy patrol",),
        )
    elif latent:
        summary = (
            f"The latest edit, which the service was healthy with, may have taken effect only now: {described(latent)}."
        )
        yield Finding(layer=layer(latent.path), kind="older_edit", certainty=0.3, summary=summary, subject=latent.place)
    if not edits:
        if changed:
            summary = "Only comments and blank lines have changed."
            yield Finding(layer="config", kind="comments", certainty=0, summary=summary, changed=tuple(changed))
        return
    first, pointed = edits[0], scored[0][0] >= NAMED
    if pointed:
        summary = f"The errors point at an edit that was made since the service was healthy: {described(first)}."
    elif len(edits) == 1:
        summary = f"One edit was made since the service was healthy, and no error names it: {described(first)}."
    else:
        summary = f"{len(edits)} edits were made since the service was healthy, and no error names one of them."
    steps = [f"Undo the edit at {first.place}, or correct it." if pointed or len(edits) == 1 else "Review the edits."]
    if symptoms.more_differences:
        steps.append(
            f"Mayday searches at most {MOST_DIFFERENCES:,} edits, and there are more. Check the others yourself."
        )
    yield Finding(
        layer=layer(first.path),
        kind="named_edit" if pointed else "one_edit" if len(edits) == 1 else "edits",
        certainty=0.85 if pointed else 0.65,
        summary=summary,
        subject=first.place,
        next=tuple(steps),
        changed=tuple(changed),
    )


def place_findings(symptoms: Symptoms, watched: Mapping[str, Area]) -> Iterator[Finding]:
    """An error that names a line of a watched file. It says less where that same file has been healthy."""
    for mention, line in symptoms.clues.places[:10]:
        path = next((path for path in watched if names_file(mention, path)), None)
        if path and "-packages/" not in mention:
            yield Finding(
                layer="code" if watched[path] == "code" else "config",
                kind="named_line",
                certainty=0.4 if symptoms.seen_healthy else 0.62,
                summary=f"The error comes from line {line} of {path}.",
                subject=f"{path}:{line}",
                next=(f"Read {path} around line {line}.",),
            )
            return
