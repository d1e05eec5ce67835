"""Hypotheses with the same fix are one hypothesis with several backers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from mayday.rules.investigation.hypothesis import Hypothesis


@dataclass(frozen=True)
class Pool:
    """The hypotheses that have one fix, or that all have none. The best ranked comes first."""

    members: tuple[Hypothesis, ...]

    @property
    def backers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.investigator for each in self.members))

    @property
    def joint(self) -> Hypothesis:
        """The best ranked hypothesis, with the evidence of all its backers."""
        evidence = dict.fromkeys(call for each in self.members for call in each.evidence)
        return self.members[0].model_copy(update={"evidence": tuple(evidence), "leads": ()})


def pooled(ranked: Sequence[Hypothesis], refuted: Collection[str] = ()) -> tuple[list[Pool], list[Hypothesis]]:
    """Returns the pools in the order of their best members, and apart from them the hypotheses that were refuted."""
    by_fix: dict[str | None, list[Hypothesis]] = {}
    for each in ranked:
        by_fix.setdefault(each.fix.id if each.fix else None, []).append(each)
    pools = [Pool(tuple(members)) for fix, members in by_fix.items() if fix not in refuted]
    return pools, [each for each in ranked if each.fix and each.fix.id in refuted]
