"""What answers an outage of the patient, and Mayday as one such. All patrol at the same interval."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from bench import timeline
from bench.driver import Incident, Mayday, has_ended
from bench.outage import Outage
from patient.instance import Patient

INTERVAL = 1.0
UNNOTICED_SECONDS = 15
LONGEST_RESPONSE = 200
LONGEST_WITH_MODEL = 900  # the default of contract.time


@dataclass
class Effort:
    trials: int = 0
    reloads: int = 0
    tool_calls: int = 0
    requests: int = 0  # sent to models
    failed_requests: int = 0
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
        self._spent = Counter[str]()  # as the last response ended; a cold fault's begins before `respond` is called
        self._longest = LONGEST_WITH_MODEL if with_model else LONGEST_RESPONSE

    def start(self) -> None:
        self.mayday.start()
        self.mayday.until(lambda: self.mayday.get("/api/services")["services"], "Mayday to start")

    def await_patrols(self) -> None:
        self.mayday.await_patrol(["crm"], times=3)

    def respond(self, outage: Outage, rest: float) -> Effort:
        mayday, began = self.mayday, time.monotonic()
        stirred, calls = began, self._calls()
        found: list[Incident] = []

        def rests() -> bool:
            nonlocal stirred, found
            found = [each for each in mayday.approve_all() if each["id"] not in self._known]
            if not found:
                return time.monotonic() > began + UNNOTICED_SECONDS
            if not has_ended(found[-1]) or (found[-1]["closed_at"] and outage.went_down and not outage.healthy_since):
                stirred = time.monotonic()
            return time.monotonic() > min(stirred + rest, began + self._longest)

        mayday.until(rests, "the incident to end", patience=self._longest + 40)
        whole = [mayday.whole(each) for each in found]
        self._known |= {each["id"] for each in found}
        before, self._spent = self._spent, self._model_spend()
        effort = Effort(
            trials=sum(map(timeline.trials, whole)),
            reloads=sum(map(timeline.reloads, whole)),
            tool_calls=int(self._calls() - calls),
            requests=self._spent["requests"] - before["requests"],
            failed_requests=self._spent["failed"] - before["failed"],
            tokens=self._spent["tokens"] - before["tokens"],
            approvals=sum(len(timeline.events(each, "approved")) for each in whole),
            opened_at=timeline.moment(whole[0]["opened_at"]) if whole else None,
            statuses=[each["status"] if has_ended(each) else "timed out" for each in whole],
            seconds=timeline.seconds(whole[0]) if whole and whole[0]["closed_at"] else {},
        )
        if "timed out" in effort.statuses:
            mayday.stop()  # which reverts a trial that is under way, so that none is graded
        return effort

    def _model_spend(self) -> Counter[str]:
        metric = self.mayday.metric
        done, failed = (
            int(metric("mayday_calls_last_hour", kind="model", outcome=each)) for each in ("done", "failed")
        )
        return Counter(requests=done + failed, failed=failed, tokens=int(metric("mayday_tokens_last_hour")))

    def _calls(self) -> float:
        return self.mayday.metric("mayday_calls_last_hour", kind="tool")

    def close(self) -> None:
        self.mayday.close()


Maker = Callable[[Patient], Responder]
