"""The activities that only read or write the store."""

from temporalio import activity

from activities.host import Ref, announce, step_key, stored
from mayday.rules.events import Note, PauseEnded, Restarted
from mayday.rules.value import Value, short_hash
from mayday.store import services
from mayday.store.incident import incidents


class NewEvent(Value):
    ref: Ref
    note: Note


class PersonsAnswer(Value):
    choice: str | None = None
    hint: str = ""
    closed: bool = False


@activity.defn(name="record")
async def record(entry: NewEvent) -> None:
    goes_on = entry.note.kind in (Restarted.kind, PauseEnded.kind)
    if goes_on and (await stored(services.standing, entry.ref.service)).taken_by:
        return  # the round or the wait was cut short for a person, and nothing goes on
    # The text is part of the key: a workflow task that is run again may take another turn at the same step.
    key = step_key(short_hash(entry.note.kind, entry.note.text))
    if await stored(incidents.record, entry.ref.incident, key, entry.note):
        announce(entry.ref.incident, entry.note.text)


@activity.defn(name="hear_answer")
async def hear_answer(ref: Ref) -> PersonsAnswer:
    incident = await stored(incidents.get, ref.incident)
    if incident is None or incident.closed_at:
        return PersonsAnswer(closed=True)
    return PersonsAnswer(choice=incident.answer, hint=incident.hint)


@activity.defn(name="begin_life")
async def begin_life(ref: Ref) -> None:
    await stored(incidents.begin_life, ref.incident, step_key("life"))


class PauseQuestion(Ref):
    before_write: bool = False


@activity.defn(name="is_paused")
async def is_paused(question: PauseQuestion) -> bool:
    """A pause holds up every write. Otherwise, an incident that a person has taken goes on to wait for that person."""
    standing = await stored(services.standing, question.service)
    return standing.paused and (question.before_write or not standing.taken_by)
