"""What an incident has tried, and what it must not try again."""

from dataclasses import dataclass, field

from mayday.rules.fixes.fix import Fix
from mayday.rules.fixes.verdict import Attempt


@dataclass
class TrialLog:
    """A fix is looked up by its `result`, which is the same for two fixes that do the same thing."""

    attempts: list[Attempt] = field(default_factory=list)  # all of the incident's, as evidence for later rounds
    _current: dict[str, Attempt] = field(default_factory=dict)  # those that were made on the files as they are now
    _ruled_out: set[str] = field(default_factory=set)
    _rolled_back: set[str] = field(default_factory=set)

    def attempt_at(self, result: str) -> Attempt | None:
        return self._current.get(result)

    def is_ruled_out(self, result: str) -> bool:
        return result in self._ruled_out

    def is_settled(self, result: str) -> bool:
        return result in self._current or result in self._ruled_out

    def failed_its_soak(self, result: str) -> bool:
        return result in self._rolled_back

    def harmed_a_copy(self, fix: Fix) -> bool:
        """Whether it holds all the parts of a fix that made a copy of the service worse."""
        harmful = (each for each in self._current.values() if each.on_copy and each.made_it_worse)
        return any(each.fix.part_ids <= fix.part_ids for each in harmful)

    def current_fixes(self, only_refuted: bool = False) -> set[str]:
        """The ids of the fixes that were tried on the files as they are now."""
        return {each.fix.id for each in self._current.values() if each.verdict == "refuted" or not only_refuted}

    def add_trial(self, result: str, attempt: Attempt) -> None:
        if attempt.verdict != "void":
            self.attempts.append(attempt)
        if attempt.verdict not in ("void", "unproven"):
            self._current[result] = attempt

    def add_commit(self, attempt: Attempt) -> None:
        """The fix keeps the verdict of its trial, or a search would take a larger fix for the smallest cure."""
        if attempt.verdict != "void" and not attempt.healed:
            self.attempts.append(attempt)

    def add_failed_soak(self, result: str, reason: str) -> None:
        self.attempts.append(self._current[result].model_copy(update={"verdict": "refuted", "reason": reason}))
        self._rolled_back.add(result)
        self.rule_out(result)

    def rule_out(self, result: str) -> None:
        """For a fix that was rejected, only suggested, or failed as it was committed."""
        self._ruled_out.add(result)

    def forget_trial(self, result: str) -> None:
        self._current.pop(result, None)

    def forget_trials(self) -> None:
        """The service has changed, so a fix that failed before may heal it now."""
        self._current.clear()

    def allow_everything_again(self) -> None:
        """A person has asked to re-investigate."""
        self.forget_trials()
        self._ruled_out.clear()
        self._rolled_back.clear()
