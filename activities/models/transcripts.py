"""A model investigator's seat in one phase, and its transcript, which stays in the store."""

from activities.host import Ref, Result, host, stored
from mayday.models import roles
from mayday.models.reply_tools import Phase
from mayday.models.transcript import Transcript
from mayday.rules.value import Value
from mayday.store.incident import documents

MOST_TURNS: dict[Phase, int] = {"investigate": 6, "attack": 2, "defend": 2}


class Seat(Value):
    ref: Ref
    investigator: str
    round: int
    phase: Phase = "investigate"

    @property
    def name(self) -> str:
        return f"{self.investigator}-{self.round}"

    @property
    def turns(self) -> int:
        """Returns the most turns for this phase.

        The single agent gets as many as the three specialists that it replaces.
        """
        return MOST_TURNS[self.phase] * roles.SPECIALISTS[self.investigator].shares


def grantable(seat: Seat) -> frozenset[str]:
    return roles.grantable(seat.investigator, host().config.current, host().service(seat.ref.service))


async def transcript_of(seat: Seat) -> Transcript:
    return Transcript(await stored(documents.under, seat.ref.incident, f"transcript/{seat.name}/"))


async def enter(seat: Seat, place: str, entry: Result) -> Result:
    """Stores a transcript entry and returns it. If another attempt stored one here first, that one is returned."""
    body = entry.model_dump_json()
    kept = await stored(documents.keep, seat.ref.incident, f"transcript/{seat.name}/{place}", body)
    return type(entry).model_validate_json(kept)
