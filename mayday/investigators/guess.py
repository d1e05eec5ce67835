"""One repair that the errors investigator has in mind."""

from typing import NamedTuple

from mayday.rules.fixes.fix import Draft
from mayday.tools.api.evidence import Hit


class Guess(NamedTuple):
    likelihood: float
    cause: str
    draft: Draft
    named: bool = True  # an error names its file, line or word

    def scaled(self, by: float) -> "Guess":
        return self._replace(likelihood=self.likelihood * by)

    @classmethod
    def rewrite(cls, likelihood: float, line: Hit, new: str, flaw: str) -> "Guess":
        draft = Draft(path=line.path, line=line.line, old=line.text, new=new)
        place = f"The {line.label}" if line.label else f"{line.path}:{line.line}"
        return cls(likelihood, f"{place} {flaw}.", draft)
