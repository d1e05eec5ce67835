"""What answers an outage of the patient, and Mayday as one such. All patrol at the same interval."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from bench import timeline
from bench.driver import Incident, Mayday, has_ended
from bench.outage import Outage
from patient.instance import Patient

INTERVAL = 1.0  # the shortest that Monit has
UNNOTICED_SECONDS = 15
LONGEST_RESPONSE = 200


@dataclass
class Effort:
    trials: int = 0
    reloads: int = 0
    tool_calls: int = 0
    tokens: int = 0
    approvals: int = 0
    opened_at: float | None = None
    statuses: list[str] = field(default_factory=list)  # shown, and never graded by
    seconds: dict[str, float] = field(default_factory=dict)


class Responder:
    def __init__(self, patient: Patient) -> None:
        self.patient = patient

    def start(self) -> None:
        raise NotImplementedError

    def await_patrols(self) -> None:
        """Until it has seen the patient healthy as it now is."""
        time.sleep(2 * INTERVAL)

    def respond(self, outage: Outage, rest: float) -> Effort:
        """Returns once it has done nothing for `rest` seconds."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError


class WithMayday(Responder):
    def __init__(self, patient: Patient, more: str = "", with_model: bool = False) -> None:
        super().__init__(patient)
        text = patient.read(patient.config).replace('interval = "500ms"', f"interval = {INTERVAL}")
        patient.write(patient.config, f"{text}\n{more}")
        self.mayday, self._known = Mayday(patient.folder, with_model), set[str]()

    def start(self) -> None:
        self.mayday.start()
        self.mayday.until(lambda: self.mayday.get("/api/services")["services"], "Mayday to start")

    def await_patrols(self) -> None:
        self.mayday.await_patrol(["crm"], times=3)

    def respond(self, outage: Outage, rest: float) -> Effort:
        mayday, began = self.mayday, time.monotonic()
        stirred, calls, tokens = began, self._calls(), mayday.metric("mayday_tokens_last_hour")
        found: list[Incident] = []

        def rests() -> bool:
            nonlocal stirred, found
            found = [each for each in mayday.approve_all() if each["id"] not in self._known]
            if not found:
                return time.monotonic() > began + UNNOTICED_SECONDS
            if not has_ended(found[-1]) or (found[-1]["closed_at"] and outage.seen and not outage.healthy_since):
                stirred = time.monotonic()
            return time.monotonic() > min(stirred + rest, began + LONGEST_RESPONSE)

        mayday.until(rests, "the incident to end")
        whole = [mayday.whole(each) for each in found]
        self._known |= {each["id"] for each in found}
        effort = Effort(
            trials=sum(map(timeline.trials, whole)),
            reloads=sum(map(timeline.reloads, whole)),
            tool_calls=int(self._calls() - calls),
            tokens=int(mayday.metric("mayday_tokens_last_hour") - tokens),
            approvals=sum(len(timeline.events(each, "approved")) for each in whole),
            opened_at=timeline.moment(whole[0]["opened_at"]) if whole else None,
            statuses=[each["status"] if has_ended(each) else "timed out" for each in whole],
            seconds=timeline.seconds(whole[0]) if whole and whole[0]["closed_at"] else {},
        )
        if "timed out" in effort.statuses:
            mayday.stop()  # which reverts a trial that is under way, so that none is graded
        return effort

    def _calls(self) -> float:
        return self.mayday.metric("mayday_calls_last_hour", kind="tool")

    def close(self) -> None:
        self.mayday.close()


Maker = Callable[[Patient], Responder]
