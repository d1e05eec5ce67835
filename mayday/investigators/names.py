"""Misspelled names: which of two near names is the wrong one, and on which line."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from mayday.investigators import values, words
from mayday.investigators.desk import Desk
from mayday.investigators.guess import Guess
from mayday.investigators.syntax.page import Line
from mayday.rules.diagnosis.clues import Clues
from mayday.rules.text.secrets import HANDLE
from mayday.rules.text.spelling import distance, names_in, slips, standing_alone
from mayday.tools.api import table
from mayday.tools.api.evidence import Hit, Name, Spelling

MOST_SUSPECTS = 80
# These weights say how suspect a name is: an error quotes it, it is on a blamed line, it is in a message's prose, or it
# merely occurs once in the files.
QUOTED, ON_THE_LINE, IN_PROSE, STRAY = 1.0, 0.85, 0.75, 0.5
# Also matches exception classes.
_LIBRARY = re.compile(r"(?m)^[\w.]+\.[A-Z]\w+:|\S*(?:-packages|node_modules|/bin)/\S*/\S*")
_LACKING = re.compile(
    r"unknown|unrecogni|undefined|undeclared|unresolved|unsupported|unexpected|invalid|illegal|\bbad |missing|requires"
    r"|no such|has no|no \w+ named|no (?:section|option|attribute)|KeyError"
    r"|\bnot ?(?:found|defined|exist|set|specif|an? )"
    r"|NotFound|NotExist|(?:cannot|can't|unable to|could not) (?:find|open|load|import|locate)",
    re.IGNORECASE,
)
CLEAR = 0.9  # a name whose standing leads by this much is taken for the right one


@dataclass
class Speller:
    clues: Clues
    root: str
    code: set[str]  # the paths of the source files
    blamed: dict[Hit, float]  # lines, each with how surely the errors mean it
    _suspects: dict[str, float] = field(default_factory=dict)
    _quoted: set[str] = field(default_factory=set)

    async def guesses(self, desk: Desk) -> list[Guess]:
        said = _LIBRARY.sub(" ", self._pathless(self.clues.said))
        single = (text for text in self.clues.quoted if text not in self.clues.echoed and " " not in text.strip())
        self._quoted = {name for text in single for name in names_in(self._pathless(text))}
        self._suspect(" ".join(sorted(self._quoted)), QUOTED)
        for line, weight in self.blamed.items():
            self._suspect(self._pathless(Line.of(line.text).code), ON_THE_LINE * weight)
        self._suspect(said, IN_PROSE)
        found = await self._look_up(desk, self._likeliest())
        # "Bad value for KEY" blames the line that sets the key.
        keyed = {line: 0.9 for each in found for line in self._lines_named(each) if line not in self.blamed}
        if keyed and not any(self.clues.lines_in(line.path) for line in keyed):
            self.blamed |= keyed
            known = set(self._suspects)
            for line in keyed:
                self._suspect(self._pathless(Line.of(line.text).code), ON_THE_LINE * 0.9)
            found += await self._look_up(desk, [name for name in self._suspects if name not in known])
        about = [(each, guess) for each in found for guess in self._about(each, self._suspects[each.name])]
        # Once a guess explains the name that an error refuses, the other names on its line are not suspects.
        refused = [(guess.likelihood, each.name) for each, guess in about if self._is_unknown(each)]
        best, culprit = max(refused, default=(0, ""))
        guesses = [
            guess if best < 0.45 or each.name == culprit else guess.scaled(0.55 if best >= 0.7 else 0.8)
            for each, guess in about
        ]
        lines = {line: 0.9 for each in found if each.name in self._quoted for line in each.uses[:2]} | self.blamed
        return guesses + [guess for line, weight in lines.items() for guess in values.guesses(line, weight, self.clues)]

    async def strays(self, desk: Desk) -> list[Guess]:
        """Guesses for a failure that names nothing.

        It suspects names that occur once, and are one typo away from a file's name or a better-known name.
        """
        found = await desk.call(table.similar_names, names=[], strays=True)
        return [guess for each in (found.strays if found else ()) for guess in self._about(each, STRAY)]

    @cached_property
    def _spoken(self) -> list[str]:
        return names_in(self._pathless(self.clues.said))

    @cached_property
    def _refusals(self) -> str:
        return "\n".join(line for line in self.clues.said.split("\n") if _LACKING.search(line))

    def _pathless(self, text: str) -> str:
        return HANDLE.sub(" ", text.replace(f"{self.root}/", "/"))

    def _suspect(self, text: str, weight: float) -> None:
        for name in names_in(text):
            if len(re.findall(r"\d", name)) <= len(name) // 2:
                self._suspects[name] = max(weight, self._suspects.get(name, 0))

    def _likeliest(self) -> list[str]:
        return sorted(self._suspects, key=lambda name: -self._suspects[name] - 0.05 * bool(words.odd_pieces(name)))

    async def _look_up(self, desk: Desk, names: list[str]) -> list[Spelling]:
        found = await desk.call(table.similar_names, names=names[:MOST_SUSPECTS]) if names else None
        return [each for each in found.names if each.name in self._suspects] if found else []

    def _lines_named(self, name: Name) -> list[Hit]:
        meant = name.name in self._quoted or _is_compound(name.name)
        key = re.compile(rf"""[\s"'$]*{re.escape(name.name)}["']?[\s=:]""")
        lines = [line for line in name.uses if meant and key.match(line.text)]
        return lines if len(lines) <= 2 else []

    def _rivals(self, suspect: Spelling, weight: float) -> Iterator[tuple[Name, int, float]]:
        """Yields each similar name, its distance in typos, and how far its source can be trusted."""
        name, visited = suspect.name, {near.name for near in suspect.near} | {suspect.name}
        yield from ((near, slips(name, near.name) or 0, 1) for near in suspect.near)
        sites = [line for line, _ in self._sites(suspect)]
        if not sites or suspect.is_file:
            return
        spoken = [] if weight <= STRAY else self._spoken
        named = self._is_unknown(suspect)
        python = named and any(line.path.endswith(".py") for line in sites)
        # Source code is full of deliberate abbreviations that are not plain words.
        in_code = any(line.path in self.code for line in sites)
        lone = len(suspect.uses) == 1 and not suspect.mentioned and (named or name in self._quoted or not in_code)
        known = [*(near.name for near in suspect.near), *self.clues.offered, *spoken]
        unexplained = not any(slips(name, other) == 1 and not words.odd_pieces(other) for other in known)
        # The word list lacks most words. So a word in a string that no message refuses must also look like a typo.
        worded = not any(standing_alone(name).search(Line.of(line.text).bare) for line in sites)
        lone &= named or name in self._quoted or not worded or bool(words.awkwardness(name))
        plain = list(words.respellings(name, 3 if named else 1)) if lone and (unexplained or len(name) < 6) else []
        jargon = lone and named and unexplained and not plain and not in_code
        keywords = words.KEYWORDS if in_code and len(suspect.uses) == 1 and (named or self.clues.says("syntax")) else ()
        sources = (
            (self.clues.offered, 1.0),
            (sorted(words.python_names()) if python else (), 0.9),
            (spoken, 0.8),
            ([word for word in plain if word.lower() in words.YES + words.NO], 0.95),
            ([word for word in keywords if slips(name, word) == 1 and words.odd_pieces(name)], 0.9),
            (plain, 0.75),
            (words.smoothings(name) if jargon else (), 0.6),
        )
        for others, trust in sources:
            for other in (other for other in others if other not in visited):
                steps = slips(name, other)
                if steps is None and other in self.clues.suggested and name in self._quoted:
                    steps = 2 if distance(name, other, len(name) // 2) <= len(name) // 2 else None
                if steps is not None and (steps or trust > 0.8):
                    visited.add(other)
                    yield Name(name=other), steps, trust

    def _is_python(self, name: Name, rival: Name) -> bool:
        """Returns whether the name is one of Python's own. A name that the error quotes does not count."""
        in_python = any(use.path.endswith(".py") for use in name.uses + rival.uses)
        return in_python and name.name not in self._quoted and name.name in words.python_names()

    def _standing(self, name: Name, rival: Name) -> float:
        """Scores the evidence that a name is real. Only the pieces in which it differs from its rival count."""
        odd = words.odd_pieces(name.name) - words.odd_pieces(rival.name)
        python = self._is_python(name, rival)
        # A "Did you mean" hint can suggest the typo itself, if the typo is in the definition.
        echo = odd and len(name.uses) == 1 and not words.odd_pieces(rival.name)
        signs = (
            3 * (not odd or python),
            1.0 * python,
            2.5 * (name.name in self.clues.offered and not echo),
            2 * name.is_file,
            1.5 * name.mentioned,
            1.5 * (not name.uses and name.name in self.clues.words),  # the program's own word
            max(0, min(len(name.uses) - 1, 2)),
            -0.5 * min(2, sum(map(words.awkwardness, odd))),
        )
        return sum(signs)

    def _about(self, suspect: Spelling, weight: float) -> Iterator[Guess]:
        telling = self._is_unknown(suspect) or _is_compound(suspect.name)
        telling |= _in_path(suspect.name, self.clues.said)
        if weight == IN_PROSE and not telling and words.odd_pieces(suspect.name):
            return  # jargon, or another language
        rivals = list(self._rivals(suspect, weight))
        if not rivals and self._is_refused_key(suspect):
            for longer in words.lengthenings(suspect.name):
                yield from self._renames(suspect, Name(name=longer), 0.4)
        for rival, steps, trust in rivals:
            lead = self._standing(rival, suspect) - self._standing(suspect, rival)
            likelihood = 0.85 * weight * trust * (0.85, 1, 0.7)[steps] * self.clues.freshness(suspect.name)
            if lead > -CLEAR and self._may_be_slip(suspect, rival, steps, weight, lead):
                sure = likelihood * (0.8 if lead < CLEAR else 1) + 0.01 * min(lead, 6)
                yield from self._renames(suspect, rival, sure)
            # The program may have asked for the right name, with the typo in the place that should define it.
            if lead < CLEAR and weight > STRAY and len(rival.uses) == 1 and not rival.is_file and not rival.mentioned:
                odd = words.odd_pieces(rival.name) - words.odd_pieces(suspect.name)
                plainly = odd and lead <= -CLEAR and len(rival.name) > (3 if steps == 1 else 7)
                if weight == IN_PROSE and rival.uses[0].path in self.code and not _in_code(rival):
                    continue
                if plainly or (steps == 1 and weight == QUOTED and self._is_unknown(suspect) and not suspect.is_file):
                    yield from self._renames(rival, suspect, likelihood * (0.95 if plainly else 0.65))

    def _is_unknown(self, name: Name) -> bool:
        """Whether a message calls this very name unknown or missing."""
        return name.name in self._refusals and bool(standing_alone(name.name).search(self._refusals))

    def _is_refused_key(self, name: Name) -> bool:
        lone = len(name.uses) == 1 and not name.mentioned and name.uses[0].path not in self.code
        return lone and name.name in self._quoted and bool(self._lines_named(name)) and self._is_unknown(name)

    def _may_be_slip(self, suspect: Name, rival: Name, steps: int, weight: float, lead: float) -> bool:
        """Returns whether one name may be a typo of the other. Most similar names are simply different names."""
        named = weight == QUOTED or (weight > STRAY and self._is_unknown(suspect) and suspect.name in self.clues.words)
        offered = rival.name in self.clues.offered and suspect.name not in self.clues.offered
        if (suspect.is_file or self._is_python(suspect, suspect)) and not offered:
            return named and not suspect.is_file and steps == 1 and rival.is_file
        if (
            weight == IN_PROSE
            and not words.odd_pieces(suspect.name)
            and not (rival.is_file or _is_compound(rival.name))
        ):
            return False  # a plain word of the message, which some file happens to use too
        if steps == 0:
            return named and lead >= CLEAR and (offered or rival.is_file or len(suspect.uses) == 1)
        if rival.is_file and any(_in_path(suspect.name, line.text) for line, _ in self._sites(suspect)):
            return steps == 1 or named
        if words.odd_pieces(suspect.name) - words.odd_pieces(rival.name):
            if weight == STRAY:
                return (
                    lead >= 2
                    and not _side_by_side(suspect, rival)
                    and bool(words.awkwardness(suspect.name))
                    and bool(rival.uses or rival.is_file or rival.mentioned)
                )
            return named or (lead >= CLEAR and len(suspect.uses) <= 2 and (steps == 1 or offered or lead > 3))
        return (offered and weight > IN_PROSE) or (named and steps == 1 and len(suspect.uses) <= 2 and _is_known(rival))

    def _sites(self, name: Name) -> list[tuple[Hit, float]]:
        """Returns the lines on which to correct a name. If it is on a blamed line, that line is chosen."""
        holding = ((line, sure) for line, sure in self.blamed.items() if name.name in line.text)
        blamed = [(line, sure) for line, sure in holding if standing_alone(name.name).search(Line.of(line.text).code)]
        if len(name.uses) == 1:
            return blamed[:1] or [(name.uses[0], 0.95)]
        uses = sorted(name.uses, key=lambda line: not self.clues.mentions_file(line.path))
        return blamed[:2] or [(line, 0.8) for line in uses if len(uses) <= 3]

    def _renames(self, wrong: Name, right: Name, likelihood: float) -> Iterator[Guess]:
        new = right.name
        if (slips(wrong.name, new) or 0) < distance(wrong.name, new, 9) > 0 and wrong.name.lower() != new.lower():
            if right.is_file or not (wrong.name.islower() or wrong.name.istitle() or wrong.name.isupper()):
                likelihood *= 0.85
            else:  # the case comes from a sentence or a constant, and does not suit this line
                new, likelihood = words.cased_like(wrong.name, new.lower()), likelihood * 0.95
        for line, sure in self._sites(wrong):
            code = Line.of(line.text).code or line.text
            hits = list(standing_alone(wrong.name).finditer(code.replace(self.root, "/" * len(self.root))))
            text = line.text
            for hit in reversed(hits[-1:] if right.is_file else hits):
                text = text[: hit.start()] + new + text[hit.end() :]
            if text != line.text:
                flaw = f"says {wrong.name}, which looks like a misspelling of {new}"
                yield Guess.rewrite(min(0.9, likelihood * max(sure, 0.8)), line, text, flaw)


def _side_by_side(one: Name, other: Name) -> bool:
    """Returns whether one line lists both names, such as `.htm` and `.html`. Then both are meant."""
    return any(standing_alone(other.name).search(line.text) for line in one.uses)


def _in_code(name: Name) -> bool:
    """Returns whether the name is used as code, and is not just a word in a quoted sentence."""
    return _is_compound(name.name) or bool(standing_alone(name.name).search(Line.of(name.uses[0].text).bare))


def _is_compound(name: str) -> bool:
    return bool(re.search(r"[_.-]|[a-z][A-Z]", name))


def _is_known(name: Name) -> bool:
    return bool(name.uses or name.mentioned or name.is_file)


def _in_path(name: str, line: str) -> bool:
    extension = os.path.splitext(name)[1]
    return (
        bool(re.search(rf"/{re.escape(name)}(?![\w.-])|(?<![\w.-]){re.escape(name)}/", line)) or 1 < len(extension) <= 5
    )
