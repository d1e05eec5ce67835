"""Real incidents under a real `mayday up`, with SIGKILL at seeded moments.

Run `python -m tests.scenarios.crashes.chaos --kills 250` for a long run; it prints its tally as JSON.
It goes into a mount namespace of its own, so that the services and Mayday's state share a disk that it can fill.
"""

import argparse
import contextlib
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx2
import psutil

from mayday.tools.snapshots.history import History
from tests.scenarios.crashes import troubles
from tests.scenarios.crashes.deployed import InReleases, InWorkTree
from tests.scenarios.crashes.hosted import Filled, Flagged
from tests.support import PROJECT
from tests.support.api import events, story
from tests.support.apps.shop import UNJAM, Shop, write_toml
from tests.support.processes import Up
from tests.support.servers.forges import FORGE_TOKEN, SmallForge
from tests.support.waiting import until

VICTIMS = ("worker", "mcp", "web", "start-dev", "all")
TROUBLES = ("full disk", "starved worker", "none", "none", "none", "none")
TROUBLE_SECONDS = 3
LOOK_SECONDS = 0.1  # quicker looks would take the processor from Mayday
PRIVATELY = ["unshare", "--map-root-user", "--mount"]
KILLS_PER_RUN = 4
ONCE = ("opened", "approved", "kept", "resolved", "recovered", "culprit", "pushed", "pull_request")
ONCE_A_TRIAL = ("applied", "checked", "reverted", "control", "verdict")


def repeated_events(incident):
    counts, investigation = Counter(), 1
    for event in incident["events"]:
        kind, trial = event["kind"], event["data"].get("trial")
        investigation += kind == "reinvestigating"
        if kind == "needs_attention":  # after Re-investigate, a disk that is full again is a new reason to call
            counts[kind, investigation] += 1
        elif kind in ONCE or (kind in ONCE_A_TRIAL and trial):
            counts[kind, trial] += 1
    return [key for key, count in counts.items() if count > 1]


def count_events(incidents):
    return sum(len(incident["events"]) for incident in incidents)


def _idle_moment(incidents):
    is_delivering = any(each["drift"] and not each["drift"]["pull_request"] for each in incidents)
    return "delivering" if is_delivering else "no operation"


class Chaos:
    """Three kinds of run take turns, and in each several services break at once.

    Edits: one in its config, one in its code, and one that needs an action. Deploys: one in a git work tree, and one in
    release folders. The host: one by a dead process's flag, and one by old logs that fill its own disk.
    """

    def __init__(self, folder, seed, density=1):
        self.density = density
        self.disk = troubles.mount(folder / "disk", troubles.ROOMY)
        self.random, self.state = random.Random(seed), self.disk / "state"
        self.shops = {name: self._shop(folder, name) for name in ("config", "code", "action")}
        self.tally, self.victims, self.troubles, self.moments = Counter(), Counter(), Counter(), Counter()
        self.faults, self._turns, self._trouble_turns, self._filled = [], [], [], False
        policy = {"soak": "700ms", "repeat_limit": 10_000}
        services = [
            shop.settings(policy, interval="1s", action=[UNJAM] if name == "action" else None)
            for name, shop in self.shops.items()
        ]
        for shop in self.shops.values():  # slow enough for a kill to land inside
            shop.before("reload", "sleep 0.15")
            shop.before("unjam", "sleep 0.3")
        self.forge = SmallForge()
        self.deployed = [InWorkTree(self.disk / "pulled", self.forge), InReleases(self.disk / "released", self.forge)]
        self.hosted = [Flagged(self.disk / "flagged"), Filled(folder / "filled")]
        services += [each.settings(policy) for each in self.deployed + self.hosted]
        config = write_toml(folder / "mayday.toml", services)
        arguments = ("up", "--config", config, "--state", self.state)
        self.up = Up(folder / "up.log", *arguments, embedded=True, MAYDAY_FORGE_TOKEN=FORGE_TOKEN)
        self.names = [service["name"] for service in services]

    def _shop(self, folder, name):
        """Its count of the actions that ran stays off the disk that fills, so that the count is always right."""
        (run := folder / f"{name}-run").mkdir()
        (root := self.disk / name).mkdir()
        (root / "run").symlink_to(run)
        return Shop(root, name)

    def close(self):
        self.up.close()
        self.forge.close()
        for shop in self.shops.values():
            shop.close()

    def run(self, kills):
        self.up.await_patrol(*self.names)
        self._known = {incident["id"] for incident in until(self._listed)["incidents"]}
        kinds, self._filled = (self._run_edits, self._run_deploys, self._run_host), False
        self.tally["runs"] += 1
        kinds[(self.tally["runs"] - 1) % len(kinds)](kills)

    def _run_host(self, kills):
        self._broken = [each.name for each in self.hosted]
        for each in self.hosted:
            each.break_it()
        found = self._kill_until_ended(kills)
        self._judge(found, {"wrong_files": [each.name for each in self.hosted if each.state() != each.wanted]})

    def _run_deploys(self, kills):
        self._broken = [each.name for each in self.deployed]
        for each in self.deployed:
            each.break_by_a_deploy()
        found = self._kill_until_ended(kills)
        own = [(each, incident) for each in self.deployed for incident in found if incident["service"] == each.name]
        wrong = {
            "wrong_files": [each.name for each in self.deployed if each.state() != each.wanted],
            "wrong_deliveries": [incident["id"] for each, incident in own if not each.is_delivered_once(incident)],
        }
        self._judge(found, wrong)

    def _run_edits(self, kills):
        self._broken = list(self.shops)
        for shop in self.shops.values():
            shop.write("conf/note.conf", f"# a harmless edit, number {self.tally['runs']}\n")
        wanted = {name: shop.files() for name, shop in self.shops.items()}
        unjams = self.shops["action"].runs("unjam")
        self.shops["config"].break_config()
        self.shops["code"].break_code()
        self.shops["action"].jam()
        found = self._kill_until_ended(kills)
        wrong = {
            "wrong_files": [name for name, shop in self.shops.items() if shop.files() != wanted[name] or shop.error()],
            "repeated_actions": ["unjam"] * (self.shops["action"].runs("unjam") - unjams - 1),
        }
        self._judge(found, wrong)

    def _kill_until_ended(self, kills):
        for _ in range(kills):
            if not self._kill_while_working():
                break
        with contextlib.suppress(AssertionError):  # the judging says what is wrong
            until(self._ended, patience=240)
        return until(self._tend)

    def _listed(self):
        return self.up.get("/api/incidents")

    def _tend(self):
        """Plays the person on call, and returns this run's incidents; None while the page is down."""
        time.sleep(LOOK_SECONDS)
        listed = self._listed()
        if listed is None:
            return None
        found = [
            self.up.get(f"/api/incidents/{each['id']}") for each in listed["incidents"] if each["id"] not in self._known
        ]
        for incident in filter(None, found):
            with contextlib.suppress(httpx2.TransportError):
                if incident["approval"]:
                    self.up.decide(incident)
                elif self._needs_another_look(incident):
                    self.up.answer(incident, "reinvestigate")
        return found if all(found) else None

    def _needs_another_look(self, incident):
        if self._filled and not (self.disk / "spool").exists():
            return incident["status"] in ("needs_attention", "inconclusive") and len(events(incident, "brief")) < 6
        return incident["status"] == "needs_attention" and "outcome is unknown" in incident["reason"]

    def _ended(self, found=None):
        found = found or self._tend() or []
        deployed = {each.name for each in self.deployed}
        undelivered = (each for each in found if each["service"] in deployed and not events(each, "pull_request"))
        return len(found) >= len(self._broken) and all(each["closed_at"] for each in found) and not any(undelivered)

    def _kill_while_working(self):
        """After a random number of further events, so that the kill finds Mayday at work at any speed."""
        longest_gap = max(1, (8 if "filled" in self._broken else 20) // self.density)
        target = count_events(until(self._tend)) + self.random.randint(1, longest_gap)

        def reached():
            found = self._tend()
            return found and (self._ended(found) or count_events(found) >= target) and found

        try:
            found = until(reached, patience=240)
        except AssertionError:
            return False
        if self._ended(found):
            return False
        time.sleep(self.random.uniform(0, 0.15))
        self._trouble_turns = self._trouble_turns or self.random.sample(TROUBLES, len(TROUBLES))
        self.troubles[trouble := self._trouble_turns.pop()] += 1
        if trouble == "none":
            self._kill(found)
            return True
        self._filled |= trouble == "full disk"
        with troubles.full(self.disk) if trouble == "full disk" else troubles.starved(lambda: self.up.child("worker")):
            time.sleep(self.random.uniform(0, TROUBLE_SECONDS))
            self._kill(found)
            time.sleep(TROUBLE_SECONDS)
        return True

    def _kill(self, found):
        self._turns = self._turns or self.random.sample(VICTIMS, len(VICTIMS))
        victim = self._turns.pop()
        self.moments.update({operation.stage for operation in self._open_operations()} or [_idle_moment(found)])
        if victim == "all":
            self.up.kill()
            self.up.start()
        else:
            with contextlib.suppress(psutil.NoSuchProcess):
                until(lambda: self.up.child(victim), victim).kill()
        self.tally["kills"] += 1
        self.victims[victim] += 1

    def _open_operations(self):
        return [operation for name in self.names for operation in History(self.state / "services" / name).open()]

    def _judge(self, found, wrong):
        wrong |= {
            "stranded_trials": [operation.id for operation in self._open_operations()],
            "lost_incidents": [],
            "extra_incidents": [],
            "wrong_endings": [],
            "repeated_events": [key for incident in found for key in repeated_events(incident)],
        }
        for name in self._broken:
            own = [incident for incident in found if incident["service"] == name]
            wrong["lost_incidents"] += [name] * (not own or not own[0]["closed_at"])
            wrong["extra_incidents"] += [incident["id"] for incident in own[1:]]
            for incident in own:
                # An action that was cut short is never claimed, even if it turns out to have healed the service.
                unknown = name in ("action", "filled") and events(incident, "needs_attention")
                self.tally["unknown_outcomes"] += bool(unknown)
                if incident["status"] not in (("recovered", "resolved") if unknown else ("resolved",)):
                    wrong["wrong_endings"].append(incident["id"])
        self.tally["incidents"] += len(found)
        self.tally.update({kind: len(items) for kind, items in wrong.items()})
        if any(wrong.values()):
            self.faults.append("\n\n".join([repr({k: v for k, v in wrong.items() if v}), *map(story, found)]))


def _kill_here(folder, seed, kills, density):
    """Stops at the first run that goes wrong."""
    with contextlib.closing(Chaos(folder, seed, density)) as chaos:
        while chaos.tally["kills"] < kills and not chaos.faults:
            chaos.run(min(KILLS_PER_RUN * density, kills - chaos.tally["kills"]))
            print(f"  {chaos.tally['kills']} of {kills} kills", file=sys.stderr)
        counts = {"victims": chaos.victims, "troubles": chaos.troubles, "moments": chaos.moments}
        return {**chaos.tally, "seed": seed, **counts, "faults": chaos.faults}


def kill_at_random(folder, seed, kills, density=1):
    options = ["--inside", folder, "--seed", str(seed), "--kills", str(kills), "--density", str(density)]
    command = [*PRIVATELY, sys.executable, "-m", "tests.scenarios.crashes.chaos", *options]
    return json.loads(subprocess.run(command, cwd=PROJECT, stdout=subprocess.PIPE, check=True).stdout)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--density", type=int, default=1, help="kill each incident this many times as often")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        print(json.dumps(_kill_here(options.inside, options.seed, options.kills, options.density)))
        raise SystemExit
    with tempfile.TemporaryDirectory(prefix="chaos-") as scratch:
        result = kill_at_random(Path(scratch), options.seed, options.kills, options.density)
    print(json.dumps(result, indent=1))
    raise SystemExit(bool(result["faults"]))
