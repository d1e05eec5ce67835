"""What an upgrade of installed packages says about a failure."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from mayday.rules.deploys.findings import Standing
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.suspicion import is_inert
from mayday.rules.diagnosis.symptoms import Symptoms

Manager = Literal["pip", "npm", "composer", "apt"]
LISTED = 5
UNRELATED, LOADED, RAISED_INSIDE, NAMED = range(4)  # how strongly the errors point at a package
_EVIDENCE = (
    "no error names it",
    "the error is raised in a file that loads it",
    "the error is raised inside it",
    "the error names it",
)
_PINS = {
    "npm": "npm install --prefix {home} {name}@{version}",
    "composer": "composer require --working-dir {home} {name}:{version}",
    "apt": "apt-get install {name}={version}",
}
_IN_ENVIRONMENT = re.compile(r"(.+)/lib/python[\d.]+t?/site-packages")


class Upgrade(NamedTuple):
    manager: Manager
    folder: str
    name: str
    old: str | None
    new: str | None
    standing: Standing
    modules: tuple[str, ...] = ()  # the names by which code loads it, where they differ from its own

    @property
    def pin(self) -> str:
        """The command that installs the old version into this very folder, whichever `pip` is on a person's path."""
        name, version = shlex.quote(self.name), shlex.quote(self.old or "")
        if self.manager != "pip":
            home = shlex.quote(posixpath.dirname(self.folder))
            return _PINS[self.manager].format(home=home, name=name, version=version)
        if (inside := _IN_ENVIRONMENT.fullmatch(self.folder)) and not inside[1].endswith("/.local"):
            return f"{shlex.quote(f'{inside[1]}/bin/python')} -m pip install {name}=={version}"
        return f"pip install {name}=={version} --upgrade --no-deps --target {shlex.quote(self.folder)}"

    @property
    def told(self) -> str:
        if self.old is None or self.new is None:
            return f"{self.name} {self.old or self.new} was {'removed' if self.old else 'installed'}"
        numbers = [[int(part[:18]) for part in re.findall(r"\d+", version)] for version in (self.old, self.new)]
        return f"{self.name} was {'down' if numbers[1] < numbers[0] else 'up'}graded from {self.old} to {self.new}"


def changed(old: Mapping[str, str], new: Mapping[str, str]) -> list[tuple[str, str | None, str | None]]:
    return [(name, old.get(name), new.get(name)) for name in sorted({*old, *new}) if old.get(name) != new.get(name)]


def _weight(upgrade: Upgrade, symptoms: Symptoms, source: str) -> int:
    """The frames further out than the first pass through the web framework whatever is wrong, so they do not count."""
    names = {re.sub(r"\\?[-_.]", "[-_.]", re.escape(name)) for name in (upgrade.name, *upgrade.modules)}
    either, clues = "|".join(sorted(names)), symptoms.clues
    # A server signs every line and page with its name, so the name counts only in quotes, in a path or as a library.
    if clues.says(rf"""(?:['"`]|(?:-packages|node_modules|vendor)/)(?:{either})['"`./\\]|\b(?:{either})\.so\b"""):
        return NAMED
    inside = rf"(?i)(?:-packages|node_modules|vendor)/(?:{either})[/.]"
    if any(re.search(inside, place.path) for place in clues.places[:1]):
        return RAISED_INSIDE
    loads = rf"""(?im)(?:^[ \t]*(?:import|from) +|(?:require\(|\bfrom |^import )['"])(?:{either})(?![\w-])"""
    return LOADED if re.search(loads, source) else UNRELATED


def package_finding(upgrades: Sequence[Upgrade], symptoms: Symptoms, source: str = "") -> Finding | None:
    """`source` is the text of the service's own file in which the error was raised, if there is one."""
    scored = sorted(
        ((_weight(each, symptoms, source), each) for each in upgrades if each.standing != "settled"),
        key=lambda pair: (-pair[0], pair[1].standing == "recent", pair[1].old is None),
    )
    if not scored:
        return None
    weight, first = scored[0]
    is_unproven = first.standing != "recent" and first.old is not None
    certainty = (0.62, 0.7, 0.8, 0.86)[weight] if is_unproven else (0.3, 0.4, 0.45, 0.7)[weight]
    others = f" {len(scored) - 1} other packages have changed too." if len(scored) > 2 else ""
    if len(scored) == 2:
        others = f" Also, {scored[1][1].told}."
    step = f"Put the old version back, and restart the service: `{first.pin}`" if first.old else f"Remove {first.name}."
    is_alone = all(map(is_inert, symptoms.differences))
    return Finding(
        layer="deploy",
        kind="package",
        certainty=certainty,
        summary=f"The package {first.told}, and {_EVIDENCE[weight]}.{others}",
        subject=first.name,
        next=(step, "Or change the code that uses it. Mayday does not install packages."),
        changed=tuple(f"The package {each.told}" for _, each in scored[:LISTED]),
        rules_out_edits=is_unproven and (weight == NAMED or (weight == RAISED_INSIDE and is_alone)),
        # The old process may be the trouble, if it loads parts of the new version.
        reload_may_help=weight <= LOADED or not symptoms.health.is_unanswered,
        details={"packages": [{"name": e.name, "from": e.old, "to": e.new} for _, e in scored[: 4 * LISTED]]},
    )
