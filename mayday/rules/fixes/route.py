"""Chooses how a hypothesis is tried: committed at once, searched on a copy or on the live service, or offered."""

from collections.abc import Sequence
from dataclasses import dataclass

from mayday.rules.approval.assessment import Assessment
from mayday.rules.fixes.fix import Fix
from mayday.rules.fixes.search import Piece
from mayday.rules.investigation.hypothesis import Lead

OFFERED_ALONE = 2  # so many parts that need approval are offered one by one, before the whole fix


@dataclass(frozen=True)
class Stage:
    """Parts that are searched together for the smallest cure."""

    pieces: list[Piece]
    on_copy: bool


@dataclass(frozen=True)
class Route:
    commits_untried: bool = False  # a trial is impossible or would add nothing, and the policy needs no person
    stages: tuple[Stage, ...] = ()
    offers: tuple[Fix, ...] = ()  # what a person is asked about if no stage finds a cure


def route(
    fix: Fix, leads: Sequence[Lead], assessment: Assessment, copyable: Sequence[bool], may_control: bool
) -> Route:
    """`copyable` says for each part whether it may be trialled on a copy. It is empty where there is no copy."""
    pieces = list(zip(fix.parts, leads or (Lead(),) * len(fix.parts), strict=True))
    live = [piece for piece, gate in zip(pieces, assessment.part_gates, strict=True) if gate.may_trial]
    copied = [piece for piece, taken in zip(pieces, copyable, strict=False) if taken]
    untriable = assessment.irreversible or not assessment.controllable or not pieces
    # Where no control will follow, a trial of a single part would only apply it twice.
    trial_adds_nothing = len(pieces) == 1 and not pieces[0][1].finer and not copied and not may_control
    if (untriable or trial_adds_nothing) and assessment.gate.level == "auto":
        return Route(commits_untried=True)
    gated = [Fix(parts=(part,)) for part, lead in pieces if (part, lead) not in live and not lead.inert]
    offers = (*(gated[:OFFERED_ALONE] if leads else ()), fix) if untriable or len(live) < len(pieces) else ()
    return Route(stages=() if untriable else _stages(pieces[0], live, copied), offers=offers)


def _stages(likeliest: Piece, live: list[Piece], copied: list[Piece]) -> tuple[Stage, ...]:
    """The stage that holds the likeliest part goes first. The last stage tries all live parts together."""
    stages = [Stage(live, on_copy=False)]
    if copied:
        apart = [Stage(copied, on_copy=True), Stage([piece for piece in live if piece not in copied], on_copy=False)]
        stages = (apart if likeliest in copied else apart[::-1]) + stages
    return tuple(stage for stage in stages if stage.pieces)


def route_for_a_guess(fix: Fix, leads: Sequence[Lead], copyable: Sequence[bool]) -> Route:
    """A fix with no reason for a live trial is tried on a copy, or else only offered."""
    pieces = zip(fix.parts, leads or (Lead(),) * len(fix.parts), strict=True)
    copied = [piece for piece, taken in zip(pieces, copyable, strict=False) if taken]
    return Route(stages=(Stage(copied, on_copy=True),) if copied else (), offers=(fix,))
