"""What a provider's refusal means, and what to do next."""

import re
from typing import Any, Literal, get_args

from mayday.models.chain import Endpoint
from mayday.rules.value import Value

Step = Literal[
    "retry",  # the same model, after a wait
    "adapt",  # the same model, without what it refused
    "shorten",  # the same model, with a shorter prompt
    "pass",  # the next model of the chain, for this prompt
    "next",  # the next model of the chain
    "stop",  # no model of this provider, with this key
    "withhold",  # this prompt goes nowhere again
]
Quirk = Literal["max_tokens", "temperature", "tool_choice", "enable_thinking", "reasoning_content", "no reasoning"]
QUIRKS: tuple[Quirk, ...] = get_args(Quirk)
LONGEST_WAIT = 60
THROTTLED_TRIES = 5

_OVERFLOW = re.compile(
    r"exceed_context_size|context_length_exceeded|context (length|size|window)|range of input length"
    r"|prompt is too long|maximum model length|max_tokens\W+ .*too large",
    re.IGNORECASE,
)
_NO_TOOLS = re.compile(r"tool-call-parser|enable-auto-tool-choice|--jinja|not support tools|support tool use", re.I)


class Failure(Value):
    step: Step
    cause: str
    said: str = ""  # the provider's own words
    remedy: str = ""
    tries: int = 3  # for `retry`: how often one model is sent one prompt
    wait: float | None = None  # what the provider asked for
    quirk: Quirk | None = None
    billed: bool = False  # the model may have read the prompt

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


def classify(endpoint: Endpoint, status: int, body: Any, retry_after: str | None = None) -> Failure:
    codes, message = _error_in(body)
    if status == 200:  # an error inside a success names its own status
        status = int(inner[0]) if (inner := re.search(r"\b[45]\d\d\b", codes)) else 502
    text = f"{codes} {message}"[:4000]
    said = message if codes in message else f"{codes}: {message}"
    said = said.replace(endpoint.key, "[key]") if endpoint.key else said

    def failure(step: Step, cause: str, **more: Any) -> Failure:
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
    if status == 413 or _OVERFLOW.search(text):
        return failure("shorten", "the prompt overflows its context", remedy="set model.window to the server's size")
    if status in (400, 422) and "reasoning_content" in text and re.search(r"(?i)passed back|missing", text):
        return failure("adapt", "it wants reasoning_content in every earlier reply", quirk="no reasoning")
    if status in (400, 422) and (quirk := next((quirk for quirk in QUIRKS if quirk in text), None)):
        return failure("adapt", f"it objects to {quirk}", quirk=quirk)
    if status == 404:
        return failure("next", "it is not found", remedy="check the model's name, and that base_url ends in /v1")
    if status >= 500 or status in (408, 409):
        return failure("retry", f"it answers {status}", wait=_wait(retry_after), remedy="see the server's log")
    if status in (400, 422):
        return failure("pass", f"it answers {status} to this request")
    return failure("next", f"it answers {status}", remedy="check base_url, and that the key may use this model")
