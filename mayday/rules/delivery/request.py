"""The title and the description of a pull request."""

import textwrap
from collections.abc import Sequence

from mayday.plain import fenced
from mayday.rules.delivery.drift import Drift, Proof
from mayday.rules.deploys.deploy import SHORT_HASH
from mayday.rules.diagnosis.diagnosis import Diagnosis
from mayday.rules.value import clip

LONGEST_SECTION = 6000
_PROOFS: dict[Proof, str] = {
    "live": "This exact fix was proven: with it the live service passed every check, and it runs with it now.",
    "copy": "This exact fix was trialled on a shadow copy, which passed its checks with it and failed them without it.",
    "none": "**This exact fix was not trialled.** Test it before you merge it.",
}


def title(service: str, drift: Drift) -> str:
    """It holds no text from a log or a commit, as a forge acts on words in a title, such as `Closes #1`."""
    culprit = drift.culprit
    if not drift.is_rollback or not culprit:
        return f"Keep the fix that healed {service}"
    if culprit.reverts == "deploy":
        return f"Revert the deploy that broke {service}"
    return f"Revert {'the part of ' if culprit.pieces else ''}{culprit.commit[:SHORT_HASH]} that broke {service}"


def _section(heading: str, lines: Sequence[str | None]) -> str:
    """Outside text goes into a code block. Elsewhere a forge would act on `@name`, or on GitLab's `/merge`."""
    text = clip("\n".join(filter(None, lines)), LONGEST_SECTION)
    return f"## {heading}\n\n{fenced(textwrap.indent(text, ' '), 'text')}" if text else ""


def description(drift: Drift, diagnosis: Diagnosis | None, record: Sequence[str]) -> str:
    """`record` holds the verdicts of the incident's trials, and its commit."""
    assert drift.branch
    sections = [
        f"Mayday healed production in the incident `{drift.incident}`. Until this is merged and deployed, production"
        " differs from the repository.",
        _PROOFS[drift.branch.proof],
        _section("Diagnosis", [diagnosis.summary, diagnosis.error, *diagnosis.changed] if diagnosis else []),
        _section("The bad commit", [drift.culprit.text] if drift.culprit else []),
        _section("What Mayday did in production", [*record, drift.summary, drift.advice]),
        _section("Left out of this branch", drift.branch.left_out),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"
