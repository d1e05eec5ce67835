"""What a provider's refusal means, and what to do next."""

import re
from typing import Any, Literal

from mayday.models.chain import Endpoint
from mayday.models.providers.quirks import PARAMETERS, Quirk, Quirks, effort, less_reasoning, uses_responses
from mayday.rules.value import Value

# Where a prompt goes after a request has failed.
Recourse = Literal[
    "retry",  # the same model, after a wait
    "adapt",  # the same model, without what it refused
    "shorten",  # the same model, with a shorter prompt
    "pass",  # the next model of the chain, for this prompt
    "next",  # the next model of the chain
    "stop",  # no model of this provider, with this key
    "withhold",  # this prompt goes nowhere again
]
LONGEST_WAIT = 60
THROTTLED_TRIES = 5

_OVERFLOW = re.compile(
    r"exceed_context_size|context_length_exceeded|context (length|size|window)|range of input length"
    r"|prompt is too long|maximum model length|max_tokens\W+ .*too large",
    re.IGNORECASE,
)
_OUTPUT_LIMIT = re.compile(r"output limit was reached", re.IGNORECASE)
_REPLY_TOO_LONG = re.compile(
    r"range of max_tokens|_tokens\W+(is too large|must be)|in the completion|output tokens", re.I
)
_WANTS_RESPONSES = re.compile(r"v1/responses|responses API", re.IGNORECASE)
_SEALED = re.compile(
    r"encrypted[_ ]content|type 'reasoning'|reasoning_details|extra_content|(invalid|corrupt\w*) thought.signature",
    re.I,
)
_NO_TOOLS = re.compile(r"tool-call-parser|enable-auto-tool-choice|--jinja|not support tools|support tool use", re.I)


class Failure(Value):
    step: Recourse
    cause: str
    said: str = ""  # the provider's own words
    remedy: str = ""
    tries: int = 3  # for `retry`: how often one model is sent one prompt
    wait: float | None = None  # what the provider asked for
    quirk: Quirk | None = None
    billed: bool = False  # the model may have read the prompt
    tokens: int = 0  # what its reply may have cost
    starved: bool = False  # its reasoning used up the reply

    @property
    def reason(self) -> str:
        return self.cause + (f" ({self.said})" if self.said else "") + (f"; {self.remedy}" if self.remedy else "")

    def delay(self, tried: int) -> float:
        if self.wait is not None:
            return self.wait
        return float(min(LONGEST_WAIT, (4 if self.tries == THROTTLED_TRIES else 0.5) * 2 ** (tried - 1)))


def _error_in(body: Any) -> tuple[str, str]:
    """Returns the error's codes and message, wherever this provider puts them."""
    body = body[0] if isinstance(body, list) and body else body
    body = body.get("error") or body if isinstance(body, dict) else body
    if not isinstance(body, dict):
        text = str(body or "")
        return "", "a web page" if text.lstrip().startswith("<") else text
    codes = dict.fromkeys(str(body[key]) for key in ("code", "type", "param") if body.get(key))
    return " ".join(codes), str(body.get("message") or body.get("detail") or "")


def _wait(retry_after: str | None) -> float | None:
    asked = re.fullmatch(r"\d{1,9}(\.\d+)?", (retry_after or "").strip())
    return min(float(asked[0]), LONGEST_WAIT) if asked else None


def starved(endpoint: Endpoint, quirks: Quirks) -> Failure:
    """The model's reasoning used up its reply."""
    quirk = less_reasoning(endpoint, quirks)
    return Failure(
        step="adapt" if quirk else "pass",
        cause=f"its reasoning used up the reply's {endpoint.reply_tokens} tokens",
        remedy="" if quirk else "lower model.reasoning_effort, or raise model.window and model.reply_tokens",
        quirk=quirk,
        billed=True,
        tokens=endpoint.reply_tokens,
        starved=True,
    )


def _objection(endpoint: Endpoint, text: str, quirks: Quirks) -> tuple[Quirk, str] | None:
    """Returns what a 400 or a 422 asks Mayday to change, and that in words."""
    if _WANTS_RESPONSES.search(text) and not uses_responses(endpoint, quirks):
        if endpoint.api == "auto" and "chat" not in quirks:
            return "responses", "it takes tools through the Responses API"
        return "no effort", 'it takes tools only with no reasoning, or with model.api = "responses"'
    if _SEALED.search(text):
        return "sealed", "it refuses the reasoning that was sent back to it"
    if "thought_signature" in text:
        return "signature", "it wants a thought signature on every earlier call"
    if "reasoning_content" in text and re.search(r"(?i)passed back|missing", text):
        return "no reasoning", "it wants reasoning_content in every earlier reply"
    if effort(endpoint, quirks) and re.search(r"(?i)reasoning[_. ]effort|\bthink|reasoning is mandatory", text):
        if effort(endpoint, quirks) == "none":
            return "must reason", "its reasoning cannot be switched off"
        return "reasoning_effort", "it objects to reasoning_effort"
    if endpoint.reply_tokens > endpoint.least_reply and _REPLY_TOO_LONG.search(text):
        return "short replies", "it allows no reply so long"
    return next(((name, f"it objects to {name}") for name in PARAMETERS if name in text), None)


def classify(
    endpoint: Endpoint, status: int, body: Any, retry_after: str | None = None, quirks: Quirks = ()
) -> Failure:
    codes, message = _error_in(body)
    if status == 200:  # an error inside a success names its own status
        status = int(inner[0]) if (inner := re.search(r"\b[45]\d\d\b", codes)) else 502
    text = f"{codes} {message}"[:4000]
    said = message if codes in message else f"{codes}: {message}"
    said = said.replace(endpoint.key, "[key]") if endpoint.key else said

    def failure(step: Recourse, cause: str, **more: Any) -> Failure:
        return Failure(step=step, cause=cause, said=" ".join(said[:4000].split()), **more)

    if "FreeTierOnly" in text:
        return failure("next", "its free quota is gone", remedy="add a fallback, or allow paid use")
    if "Arrearage" in text:
        return failure("stop", "the account is blocked for an unpaid bill", remedy="settle it with the provider")
    if re.search(r"data_?inspection_?failed|content_filter|content_policy", text, re.IGNORECASE):
        return failure("withhold", "the provider's content filter refused the prompt")
    throttles = endpoint.is_dashscope or re.search(
        r"aliyun|alibabacloud", text
    )  # at these providers, the quota code means "slow down"
    if status == 402 or ("insufficient_quota" in text and not throttles):
        return failure("next", "its credit is gone", remedy="add credit, or a fallback")
    if status == 429:
        return failure("retry", "it is throttled", tries=THROTTLED_TRIES, wait=_wait(retry_after))
    if status == 401:
        return failure("stop", "the key was refused", remedy=f"set {endpoint.key_env or 'api_key_env'} to a valid key")
    if _NO_TOOLS.search(text):
        flags = "start vLLM with --enable-auto-tool-choice and --tool-call-parser, or llama.cpp with --jinja"
        return failure("next", "it takes no tool calls", remedy=f"{flags}, or choose a model that has them")
    if _OUTPUT_LIMIT.search(text):  # it names max_tokens, and is no refusal of that parameter
        return starved(endpoint, quirks)
    objection = _objection(endpoint, text, quirks) if status in (400, 422) else None
    if status == 413 or (_OVERFLOW.search(text) and not (objection and objection[0] == "short replies")):
        return failure("shorten", "the prompt overflows its context", remedy="set model.window to the server's size")
    if objection:
        return failure("adapt", objection[1], quirk=objection[0])
    if status == 404 and "No endpoints found" in text:
        remedy = (
            "check the model's name, and the settings of the router that choose its providers"
            if "tool_choice" in quirks
            else ""
        )
        return failure("adapt", "no provider behind this address takes the request", remedy=remedy, quirk="tool_choice")
    if status in (404, 405) and endpoint.api == "auto" and "responses" in quirks and "chat" not in quirks:
        return failure("adapt", "this address lacks the Responses API", quirk="chat")
    if status == 404:
        return failure("next", "it is not found", remedy="check the model's name, and that base_url ends in /v1")
    if status >= 500 or status in (408, 409):
        return failure("retry", f"it answers {status}", wait=_wait(retry_after), remedy="see the server's log")
    if status in (400, 422):
        return failure("pass", f"it answers {status} to this request")
    return failure("next", f"it answers {status}", remedy="check base_url, and that the key may use this model")
