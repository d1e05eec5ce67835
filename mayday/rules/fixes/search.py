"""Finds the smallest part of a fix that heals, in as few trials as it can (a form of delta debugging)."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from mayday.rules.fixes.fix import Fix, Part, RestoreLines
from mayday.rules.investigation.hypothesis import Lead

FEW = 3  # up to this many parts are quicker to try one by one than to halve
SINGLES = 10  # parts tried alone when the whole does not heal, or when a cheaper cure is sought
RESERVE = 2  # trials that optional searching leaves for the control

Piece = tuple[Part, Lead]
Probe = Callable[[Fix, bool], Awaitable[bool]]  # (fix, it is final if it heals) -> it healed


def _cost(pieces: Sequence[Piece]) -> int:
    return sum(lead.cost for _, lead in pieces)


@dataclass
class Search:
    pieces: list[Piece]
    probe: Probe
    trials_left: Callable[[], int]
    fixed: tuple[Part, ...] = ()  # included in every trial while one part of a cure is being refined
    _healed: list[list[Piece]] = field(default_factory=list)

    async def run(self, thorough: bool = False) -> Fix | None:
        """Returns the smallest fix that heals, or None.

        With `thorough`, parts are tried alone even after the whole has failed, because the whole may undo an edit that
        is now needed.
        """
        cure = await self._any_cure()
        if cure is None and thorough and len(self.pieces) > 1:
            cure = await self._first_alone([piece for piece in self.pieces if not piece[1].inert])
        if cure is None:
            return None
        return await self._refined(await self._cheapest(cure))

    async def whole(self) -> Fix | None:
        """Tries the fix as a whole. This is for a fix that has already been cut down."""
        fix = Fix(parts=tuple(part for part, _ in self.pieces))
        return fix if await self.probe(fix, True) else None

    async def _heals(self, pieces: list[Piece]) -> bool:
        final = len(pieces) == 1 and not pieces[0][1].finer and not self._cheaper_than(pieces)
        healed = await self.probe(Fix(parts=self.fixed + tuple(part for part, _ in pieces)), final)
        if healed:
            self._healed.append(pieces)
        return healed

    def _cheaper_than(self, cure: list[Piece]) -> list[Piece]:
        return [piece for piece in self.pieces if piece[1].cost < _cost(cure) and not piece[1].inert]

    async def _first_alone(self, pieces: list[Piece]) -> list[Piece] | None:
        for tried, piece in enumerate(pieces[:SINGLES]):
            if (tried or self._healed) and self.trials_left() <= RESERVE:
                break
            if await self._heals([piece]):
                return [piece]
        return None

    async def _any_cure(self) -> list[Piece] | None:
        live = [piece for piece in self.pieces if not piece[1].inert]
        named = [piece for piece in live if piece[1].named][: 2 if len(live) <= 32 else 1]
        if cure := await self._first_alone(live if len(live) <= FEW else named):
            return cure
        hinted = [piece for piece in live if piece[1].hinted]
        # A wrong hint costs one trial, so it is followed only where a right one saves two.
        narrow = not named and 0 < 4 * len(hinted) <= len(live)
        for span in [hinted, self.pieces] if narrow else [self.pieces]:
            if cure := await self._cut_down(span):
                return cure
        return None

    async def _cut_down(self, span: list[Piece]) -> list[Piece] | None:
        return (await self._halved(span) or await self._several()) if await self._heals(span) else None

    async def _halved(self, span: list[Piece]) -> list[Piece] | None:
        """Halves the parts, assuming that one part is the whole cure. If one half fails, the other is kept untried."""
        while len(span) > 1:
            half = span[: len(span) // 2]
            span = half if await self._heals(half) else span[len(half) :]
        return span if await self._heals(span) else None

    async def _several(self) -> list[Piece]:
        """Finds a cure of several parts.

        The last part of the shortest run that heals is needed, and the search for the others goes on among the parts
        before it.
        """
        rest = min(self._healed, key=len)
        needed: list[Piece] = []
        while rest and not (needed and await self._heals(needed)):
            low, high = 1, len(rest)
            while low < high:
                middle = (low + high) // 2
                low, high = (low, middle) if await self._heals(rest[:middle] + needed) else (middle + 1, high)
            needed, rest = [rest[low - 1], *needed], rest[: low - 1]
        for piece in list(needed):
            fewer = [other for other in needed if other is not piece]
            if fewer and self.trials_left() > RESERVE and await self._heals(fewer):
                needed = fewer
        return needed

    async def _cheapest(self, cure: list[Piece]) -> list[Piece]:
        """Looks for a cheaper cure. A larger undo can heal too, but it discards somebody's work."""
        while cheaper := await self._first_alone(self._cheaper_than(cure)):
            cure = cheaper
        return cure

    async def _refined(self, cure: list[Piece]) -> Fix:
        parts = [part for part, _ in cure]
        for part, lead in cure:
            if lead.finer and self.trials_left() > RESERVE + 2 * len(lead.finer).bit_length():
                others = tuple(other for other in parts if other != part)
                inner = Search([(finer, Lead()) for finer in lead.finer], self.probe, self.trials_left, others)
                if found := await inner._among_finer():
                    parts = [*others, *(finer for finer, _ in found)]
        return Fix(parts=tuple(parts))

    async def _among_finer(self) -> list[Piece] | None:
        """Searches the finer parts. Parts that restore lines are alternatives to each other, so each is tried alone."""
        if any(isinstance(part, RestoreLines) and part.source_end > part.source_start for part, _ in self.pieces):
            return await self._first_alone(self.pieces)
        return await self._cut_down(self.pieces)
