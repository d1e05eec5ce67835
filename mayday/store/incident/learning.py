"""Trust and case files."""

from sqlmodel import col, select

from mayday.rules import events
from mayday.rules.fixes.fix import Fix
from mayday.rules.investigation import trust as rules
from mayday.rules.investigation.hypothesis import Precedent
from mayday.rules.value import Value
from mayday.store.connection import Store
from mayday.store.incident.incidents import append, locked
from mayday.store.tables import CaseFile, Trust

MOST_PRECEDENTS = 4
SEARCHED_CASES = 200


class Stake(Value):
    investigator: str
    stake: float
    right: bool


def trust_in(store: Store, category: str) -> dict[str, Trust]:
    with store.read() as session:
        return {row.investigator: row for row in session.exec(select(Trust).where(Trust.category == category))}


def settle(store: Store, incident_id: str, key: str, stakes: list[Stake]) -> None:
    with store.write() as session:
        incident = locked(session, incident_id)
        for stake in sorted(stakes, key=lambda stake: stake.investigator):
            name, category = stake.investigator, incident.category
            row = session.get(Trust, (name, category), with_for_update=True)
            before = row.value if row else rules.NEWCOMER
            after = rules.moved(before, stake.stake, stake.right)
            text = f"{name} was {'right' if stake.right else 'wrong'}: its trust in {category} failures is {after:.2f}"
            moved = events.TrustMoved(**dict(stake), category=category, before=before, after=after)
            if append(session, incident, f"{key}/{name}", moved.note("verifier", text)):
                session.add(row := row or Trust(investigator=name, category=category, value=before))
                row.value, row.right, row.wrong = after, row.right + stake.right, row.wrong + (not stake.right)


def file_case(store: Store, case: CaseFile) -> None:
    with store.write() as session:
        locked(session, case.incident_id)
        session.merge(case)


def precedents(store: Store, service: str, signature: str, error_signature: str) -> list[Precedent]:
    """Returns past cases with the same failing checks or the same errors, each fix once.

    Cases that match on both come first, and then the newest.
    """
    with store.read() as session:
        newest = select(CaseFile).where(CaseFile.service == service).order_by(col(CaseFile.at).desc())
        alike = (col(CaseFile.signature) == signature) | (col(CaseFile.error_signature) == error_signature)
        cases = list(session.exec(newest.where(alike).limit(SEARCHED_CASES)))
    cases.sort(key=lambda case: (case.error_signature != error_signature, case.signature != signature))
    found: dict[str, Precedent] = {}
    for case in cases:
        fix, same = Fix.model_validate(case.fix), (case.signature, case.error_signature) == (signature, error_signature)
        precedent = Precedent(
            incident=case.incident_id, cause=case.cause, fix=fix, failed=tuple(case.failed), same_errors=same
        )
        found.setdefault(fix.id, precedent)
    return list(found.values())[:MOST_PRECEDENTS]
