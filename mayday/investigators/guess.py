"""One repair that the errors investigator has in mind."""

from typing import NamedTuple

from mayday.rules.fixes.fix import ROW, Draft
from mayday.tools.api.evidence import Hit


class Guess(NamedTuple):
    likelihood: float
    cause: str
    draft: Draft

    def scaled(self, by: float) -> "Guess":
        return self._replace(likelihood=self.likelihood * by)

    @classmethod
    def rewrite(cls, likelihood: float, line: Hit, new: str, flaw: str) -> "Guess":
        """A settings row reads as the line `key = value`."""
        if line.path.startswith(ROW):
            key, _, value = new.partition(" = ")
            return cls(likelihood, f"The setting {line.path.removeprefix(ROW)} {flaw}.", Draft(row=key, new=value))
        draft = Draft(path=line.path, line=line.line, old=line.text, new=new)
        return cls(likelihood, f"{line.path}:{line.line} {flaw}.", draft)
