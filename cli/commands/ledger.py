import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cli.options import config_option, state_option
from cli.output import say

if TYPE_CHECKING:
    from mayday.store.connection import Store
    from mayday.store.parliament.rulings import LedgerRow


@click.command("ledger")
@config_option
@state_option
@click.argument("ruling", metavar="[RULING]", required=False)
@click.option("--all", "everything", is_flag=True, help="Also list the claims that nobody contested.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=20, show_default=True, help="How many to list.")
@click.option("--replay", is_flag=True, help="Derive every ruling again from its stored motion.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(
    config: Path, state: Path | None, ruling: str | None, everything: bool, limit: int, replay: bool, as_json: bool
) -> None:
    """List the Parliament's latest rulings, or show one's debate.

    It reads the store, and needs no Temporal. Exit 1: with --replay, some ruling comes out differently.
    """
    import json

    from cli.record import Record
    from mayday.errors import UsageError
    from mayday.store.parliament import rulings

    store = Record(config, state).store
    if replay:
        if ruling:
            raise UsageError("--replay goes through the whole ledger; leave RULING out")
        sys.exit(_replay(store, as_json))
    if ruling is None:
        entries = rulings.latest(store, limit, contested=not everything)[::-1]
    elif found := rulings.get(store, ruling):
        entries = [found]
    else:
        raise UsageError(f"the ledger has no ruling {ruling!r}")
    if as_json:
        say(json.dumps({"rulings": [entry.model_dump(mode="json") for entry in entries]}))
    elif entries:
        say("\n".join(_shown(entry, with_debate=ruling is not None) for entry in entries))
    else:
        say("The ledger is empty." if everything else "Nothing was contested. --all lists every ruling.")


def _replay(store: "Store", as_json: bool) -> int:
    import json

    from mayday.store.parliament import rulings

    results = dict(rulings.replay(store))
    differing = [key for key, same in results.items() if not same]
    if as_json:
        say(json.dumps({"replayed": len(results), "differing": differing}))
    else:
        for key in differing:
            say(f"{key}  comes out differently")
        say(f"{len(results) - len(differing)} of {len(results)} rulings come out the same.")
    return 1 if differing else 0


def _shown(entry: "LedgerRow", with_debate: bool) -> str:
    from mayday.rules.parliament.ruling import WEIGHTS, reserved_after

    left = "" if entry.outcome.restarts_left is None else f", {entry.outcome.restarts_left} restarts left"
    if left and (reserved := reserved_after(entry.motion)):
        left += f", with {reserved} reserved for commits"
    lines = [f"{entry.key}  {entry.at:%Y-%m-%d %H:%M:%S}Z  {entry.parliament}{left}"]
    for decision in entry.outcome.decisions:
        lines.append(f"  {decision.verdict:8} {decision.service} ({decision.by}): {decision.reason}")
        for argument in decision.debate if with_debate else ():
            lines.append(f"    {argument.member:13}{argument.support:3} x {WEIGHTS[argument.member]}  {argument.text}")
    return "\n".join(lines)
