"""What a model investigator can do besides reading. Each is a tool to it, and docstrings are what it is told."""

import json
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from mayday.models.replies import loose_json
from mayday.models.schemas import spec_of
from mayday.rules.diagnosis.diagnosis import Layer
from mayday.rules.fixes.fix import Draft
from mayday.rules.value import clip

Phase = Literal["investigate", "attack", "defend"]
PHASES: tuple[Phase, ...] = ("investigate", "attack", "defend")
LONGEST_CLAIM = 500
MOST_CITED = 8
MOST_STEPS = 4


def _listed(value: Any) -> Any:
    """Makes a list of the value. Models sometimes send a list's only item, or send the list as text."""
    if isinstance(value, str) and isinstance(found := loose_json(value), list | dict):
        value = found
    return value if isinstance(value, list) else [value] if value else []


def _json_text(value: Any) -> Any:
    """The schema asks for text, because some providers refuse an object with open keys. Models send either."""
    return json.dumps(value) if isinstance(value, dict) else value


def _claim(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return clip(" ".join(text.split()), LONGEST_CLAIM)


Claim = Annotated[str, AfterValidator(_claim)]
Steps = Annotated[
    list[str],
    BeforeValidator(_listed),
    AfterValidator(lambda steps: [_claim(step) for step in steps if step.strip()][:MOST_STEPS]),
]
# A layer that Mayday does not know is dropped, since it is not worth a turn to mend.
KnownLayer = Annotated[Layer | None, BeforeValidator(lambda word: word if word in get_args(Layer) else None)]
Cited = Annotated[
    list[str],
    BeforeValidator(_listed),
    AfterValidator(lambda ids: [each.strip("[] ")[:70] for each in ids[:MOST_CITED]]),
]


class Arguments(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given


class Part(Arguments):
    model_config = ConfigDict(extra="forbid")  # `old_text` for `old` would turn an edit into an insertion

    path: str = ""
    old: str = ""
    new: str = ""
    line: Annotated[int, Field(ge=0)] = 0
    mode: Annotated[str, Field(pattern=r"^(0?o?[0-7]{3})?$")] = ""
    row: str = ""
    action: str = ""

    @property
    def draft(self) -> Draft:
        return Draft(
            path=self.path or None,
            old=self.old,
            new=self.new,
            line=self.line or None,
            mode=int(self.mode[-3:], 8) if self.mode else None,
            row=self.row or None,
            action=self.action or None,
        )


class Submission(Arguments):
    """Stakes your hypothesis. Each part of the fix is {path, old, new} (old: exact text of the file; add line if it
    repeats), {path, mode: "644"}, {row, new} for a settings row, or {action}. fix is [] if none is in reach."""

    cause: Claim
    confidence: Annotated[
        float, Field(ge=0, le=100, description="0 to 1"), AfterValidator(lambda n: n / 100 if n > 1 else n)
    ]
    evidence: Annotated[Cited, Field(description="ids of tool results")] = []
    fix: Annotated[list[Part], BeforeValidator(_listed)] = []
    layer: KnownLayer = None
    next: Annotated[Steps, Field(description="with no fix: steps for a person")] = []

    @model_validator(mode="before")
    @classmethod
    def _no_misplaced_fix(cls, given: Any) -> Any:
        """A fix under another key would be ignored, and the rest would claim that no fix is in reach."""
        if isinstance(given, dict) and not given.get("fix"):
            others = [_listed(value) for key, value in given.items() if key not in cls.model_fields]
            for each in (given, *(item for items in others for item in items)):
                if isinstance(each, dict) and any(each.get(key) for key in ("old", "new", "mode")):
                    raise ValueError("give the parts of the fix as a list under the key `fix`")
        return given


class Argument(Arguments):
    """Gives your argument, with the ids of the tool results that bear it out."""

    argument: Claim
    evidence: Cited = []


class AmendmentRequest(Arguments):
    """Adds another tool and runs it, or asks for more calls or tokens."""

    reason: Claim
    tool: Annotated[str, Field(max_length=64)] = ""
    arguments: Annotated[str, BeforeValidator(_json_text), Field(description="the tool's, as JSON")] = ""
    calls: Annotated[int, Field(ge=0)] = 0
    tokens: Annotated[int, Field(ge=0)] = 0


SUBMIT, ATTACK, HOLD, AMEND = "submit_hypothesis", "attack", "hold", "amend_contract"
REPLY_TOOLS: dict[str, type[Arguments]] = {
    SUBMIT: Submission,
    ATTACK: Argument,
    HOLD: Argument,
    AMEND: AmendmentRequest,
}
SPECS = {name: spec_of(name, arguments) for name, arguments in REPLY_TOOLS.items()}
CLOSING: dict[Phase, tuple[str, ...]] = {"investigate": (SUBMIT,), "attack": (ATTACK,), "defend": (HOLD, SUBMIT)}


def explain(error: ValidationError) -> str:
    problems = ((".".join(map(str, each["loc"]))[:60], each["msg"]) for each in error.errors()[:3])
    return "; ".join(f"{where}: {what}" if where else what for where, what in problems)
