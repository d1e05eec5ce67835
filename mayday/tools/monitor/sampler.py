"""Runs a check that has failed several times more, so that a lucky pass is never taken for health."""

import time
from concurrent.futures import ThreadPoolExecutor

from mayday.rules.fixes.sampling import MOST_PASSES, SOLID, Tally
from mayday.rules.health import CheckResult, Health
from mayday.tools.monitor.checks import Checks

SLOW_SECONDS = 0.25
MEASURING_SECONDS = 2  # no further sample is begun after this long
FORGET_SECONDS = 600  # checks that have passed for this long are no longer in doubt after a change
BY_CHANCE = ("down", "timeout", "status", "content", "exit", "slow")  # the other symptoms give the same answer again


class Sampler:
    def __init__(self) -> None:
        self._doubted: set[str] = set()  # the checks that have failed lately
        self._failed_at = 0.0
        self._tally = Tally()
        self._broken_runs = 0  # runs of passes that ended in a failure, since the last change or success
        self._trusted_in: int | None = None  # the epoch in which the doubted checks last passed often enough
        self._epoch = 0

    def confirmed(self, checks: Checks, results: tuple[CheckResult, ...], epoch: int) -> tuple[CheckResult, ...]:
        """The results as they are, unless a check that has failed lately passes now and then fails in a repeat."""
        if epoch != self._epoch:
            self._epoch, self._broken_runs = epoch, 0
        if any(not result.passed and not result.advisory for result in results):
            self._doubt(results)
            return results
        if time.monotonic() > self._failed_at + FORGET_SECONDS:
            self._doubted, self._tally = set(), Tally()
        if not self._doubted or self._trusted_in == epoch:
            return results
        for passes in range(min(self._tally.passes_needed(self._broken_runs + 1), MOST_PASSES)):
            if failed := {result.name: result for result in checks.run(self._doubted) if not result.passed}:
                self._tally, self._broken_runs = self._tally.plus(passes, failures=1), self._broken_runs + 1
                self._doubt(tuple(failed.values()))
                return tuple(failed.get(result.name, result) for result in results)
        self._trusted_in, self._broken_runs = epoch, 0
        return results

    def _doubt(self, results: tuple[CheckResult, ...]) -> None:
        self._doubted = self._doubted | {
            each.name for each in results if each.symptom in BY_CHANCE and not each.advisory
        }
        self._failed_at, self._trusted_in = time.monotonic(), None

    def measure(self, checks: Checks, health: Health) -> Tally:
        names = {check.name for check in health.failing}
        if not names or any(check.symptom not in BY_CHANCE for check in health.failing):
            return Tally()
        # Slow checks are sampled side by side, or a hung service would hold the diagnosis up.
        at_once = SOLID if any(check.seconds > SLOW_SECONDS for check in health.failing) else 1
        tally, deadline = Tally(0, 0), time.monotonic() + MEASURING_SECONDS
        with ThreadPoolExecutor(at_once) as pool:
            while not tally.is_enough and (time.monotonic() < deadline or not tally.samples):
                for results in pool.map(checks.run, [names] * at_once):
                    passed = all(result.passed for result in results)
                    tally = tally.plus(passes=passed, failures=not passed)
        if tally.failures:  # without one, the service has only just recovered
            self._tally = tally
        return tally
