"""What providers really answer, through the real SDK."""

import subprocess
import sys

import pytest

from mayday.config import ConfigError, load
from mayday.models.chain import Endpoint, chain, describe
from mayday.models.probe import probe
from mayday.models.providers.client import send
from mayday.models.providers.failures import classify
from mayday.models.providers.route import Setback, ruled_out
from mayday.models.window import Prompt
from tests.support.apps.shop import SECRET, write_toml
from tests.support.ports import free_port
from tests.support.servers.scripted_model import Reply, call, error, hang, message, say

THREE = call("answer", count=3)
DASHSCOPE = "/compatible-mode/v1"
QUOTA = "You exceeded your current quota, please check your plan and billing details."


def dashscope(model):
    return model.url.replace("/v1", DASHSCOPE)


@pytest.mark.parametrize(
    ("refusal", "asked"),
    [
        (error(403, "AllocationQuota.FreeTierOnly"), "ab"),
        (error(400, "AllocationQuota.FreeTierOnly"), "ab"),
        (error(429, "insufficient_quota", QUOTA), "ab"),
        (error(402, 402, "Insufficient credits"), "ab"),
        (error(403, 403, "Your input was flagged"), "ab"),
        (Reply({"error": {"code": 402, "message": "Insufficient credits"}}), "ab"),
        (error(404, "model_not_found"), "ab"),
        (Reply(b"{" + b" " * (2 << 20)), "ab"),
        (Reply(b"", 307, {"Location": "/elsewhere"}), "ab"),
        (error(429, "rate_limit_exceeded", Retry_After="0"), "aa"),
        (Reply({"error": {"code": 502, "message": "Provider returned error"}}), "aa"),
        (Reply({"choices": [{"error": {"code": 502, "message": "gone"}, "message": {"content": "3"}}]}), "aa"),
        (Reply(b"<html>Sign in</html>", headers={"Content-Type": "text/html"}), "aa"),
    ],
)
async def test_a_refusal_is_retried_or_fails_over(bench, scripted, refusal, asked):
    model = scripted([refusal, THREE])
    async with bench(model.toml(name="a", fallbacks=["b"])) as incident:
        assert await incident.ask() == 3
        assert "".join(request.model for request in model.requests) == asked
        assert [each.outcome for each in incident.calls()] == ["failed", "done"]
        assert len(incident.events("failover")) == (asked == "ab")


async def test_a_model_whose_quota_is_gone_is_not_asked_again_in_this_incident(bench, scripted):
    model = scripted([error(403, "AllocationQuota.FreeTierOnly"), THREE, THREE])
    async with bench(model.toml(name="a", fallbacks=["b"])) as incident:
        assert [await incident.ask(question) for question in ("One?", "Two?", "One?")] == [3, 3, 3]
        assert [request.model for request in model.requests] == ["a", "b", "b"]
        assert len(incident.events("failover")) == 1


async def test_a_request_that_a_model_refuses_costs_it_that_request_until_there_are_three(bench, scripted):
    refusal = error(400, "tool_use_failed", "Failed to call a function.")
    model = scripted(lambda request: refusal if request.model == "a" else THREE)
    async with bench(model.toml(name="a", fallbacks=["b"])) as incident:
        assert [await incident.ask(f"{number}?") for number in range(4)] == [3] * 4
    assert "".join(request.model for request in model.requests) == "abababb"


def test_a_refused_key_does_not_stop_another_key_at_the_same_provider():
    judge, ops = (Endpoint("a", "http://host/v1", key_env=name) for name in ("JUDGE_KEY", "OPENAI_API_KEY"))
    setbacks = [Setback("judge", "one", "host", "a", classify(judge, 401, {}), 0, "JUDGE_KEY")]
    assert ruled_out(judge, "judge", "two", setbacks) and not ruled_out(ops, "ops", "two", setbacks)


async def test_a_model_that_wants_its_reasoning_back_gets_the_field_in_every_reply(scripted):
    def thinking(request):
        lacking = any(said["role"] == "assistant" and "reasoning_content" not in said for said in request.messages)
        return error(400, "", "The `reasoning_content` must be passed back to the API.") if lacking else THREE

    said = [("system", "You are Mayday's judge."), ("user", "One?"), ("assistant", "Done."), ("user", "Two?")]
    prompt = Prompt([{"role": role, "content": text} for role, text in said], ())
    endpoint = Endpoint("thinker", scripted(thinking).url)
    assert (await send(endpoint, prompt, 30)).step == "adapt"
    assert (await send(endpoint, prompt, 30)).calls[0].name == "answer"


async def test_dashscope_is_only_throttling_when_it_says_insufficient_quota(bench, scripted):
    model = scripted([error(429, "insufficient_quota", QUOTA, Retry_After="0"), THREE])
    async with bench(model.toml(base_url=dashscope(model), name="a", fallbacks=["b"])) as incident:
        assert await incident.ask() == 3
    assert [request.model for request in model.requests] == ["a", "a"]
    assert model.requests[0].body["enable_thinking"] is False
    assert "json" in model.requests[0].messages[0]["content"].lower()


@pytest.mark.parametrize(
    ("refusal", "why"),
    [
        (error(400, "Arrearage"), "unpaid bill"),
        (error(400, "DataInspectionFailed"), "content filter"),
        (error(400, "data_inspection_failed"), "content filter"),
        (error(401, "invalid_api_key", "Incorrect API key provided: plain"), "set OPENAI_API_KEY"),
    ],
)
async def test_a_final_refusal_stops_the_chain_and_says_why(bench, scripted, monkeypatch, refusal, why):
    monkeypatch.setenv("OPENAI_API_KEY", "plain")
    model = scripted([refusal, THREE])
    async with bench(model.toml(fallbacks=["b"])) as incident:
        assert (await incident.ask(), await incident.ask()) == (None, None)
        [failed] = incident.events("model_failed")
        assert why in failed.text
        assert "plain" not in failed.text
        assert not incident.events("failover")
    assert [request.headers["authorization"] for request in model.requests] == ["Bearer plain"]


async def test_vllm_without_its_parser_flags_is_named(bench, scripted):
    said = '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'
    model = scripted([Reply({"object": "error", "message": said, "code": 400}, 400)])
    async with bench(model.toml()) as incident:
        assert await incident.ask() is None
        assert "start vLLM with" in incident.events("model_failed")[0].text
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    "overflow",
    [
        error(400, "exceed_context_size_error", "the request exceeds the available context size"),
        error(400, "BadRequestError", "This model's maximum context length is 2048 tokens."),
    ],
)
async def test_an_overflow_is_shortened_and_retried_once(bench, scripted, overflow):
    model = scripted(lambda _: overflow)
    async with bench(model.toml()) as incident:
        assert await incident.ask("How many? " * 1000) is None
        assert "model.window" in incident.events("model_failed")[0].text
    long, short = model.requests
    assert len(short.text) < 0.7 * len(long.text)


async def test_a_server_that_counts_the_replys_limit_gets_short_limits_and_the_whole_prompt(bench, scripted):
    said = "The maximum context length is 4096. You requested 8100 (100 in the messages, 8000 in the completion)."
    model = scripted(lambda request: error(400, "", said) if request.body["max_tokens"] > 3000 else THREE)
    async with bench(model.toml()) as incident:
        assert (await incident.ask("One?"), await incident.ask("Two?")) == (3, 3)
    assert [request.last for request in model.requests] == ["One?", "One?", "Two?"]


async def test_a_prompt_is_kept_inside_the_configured_window(bench, scripted):
    model = scripted([THREE])
    async with bench(model.toml(window=2048, reply_tokens=500)) as incident:
        assert await incident.ask("1 2 3 4 " * 2000) == 3
    [request] = model.requests
    assert len(request.last.split()) < 2048 - request.body["max_tokens"]
    assert request.messages[0]["content"].startswith("You are Mayday's reviewer. Count.")


async def test_parameters_that_a_model_refuses_are_left_out_from_then_on(bench, scripted):
    def picky(request):
        refused = request.body.keys() & {"max_tokens", "temperature", "tool_choice"}
        return error(400, "unsupported_parameter", f"Unsupported parameter: '{min(refused)}'") if refused else THREE

    model = scripted(picky)
    async with bench(model.toml(temperature=0.2)) as incident:
        assert (await incident.ask("One?"), await incident.ask("Two?")) == (3, 3)
    assert len(model.requests) == 5
    assert model.requests[-1].body.keys() == {"model", "messages", "tools", "max_completion_tokens"}


async def test_a_model_that_hangs_gives_way_after_two_tries(bench, scripted):
    model = scripted(lambda request: hang() if request.model == "a" else THREE)
    async with bench(model.toml(name="a", fallbacks=["b"], timeout="2s")) as incident:
        assert await incident.ask() == 3
        assert [each.outcome for each in incident.calls() if each.name == "a"] == ["failed", "failed"]
        assert "did not answer within 2 s" in incident.events("failover")[0].text


@pytest.mark.parametrize(
    ("reply", "count"),
    [
        (message(tool_calls=[{"function": {"name": "answer", "arguments": {"count": 3}}}], usage=False), 3),
        (say('Well.</think>```json\n{"count": 3}\n```'), 3),
        (say("Three, I think."), None),
        (call("answer", count="many"), None),
        (call("apply", count=3), None),
    ],
)
async def test_an_unusable_reply_is_an_abstention_and_every_reply_is_charged(bench, scripted, reply, count):
    model = scripted([reply])
    async with bench(model.toml()) as incident:
        assert await incident.ask() == count
        [made] = incident.calls()
        assert made.tokens > 50


async def test_no_model_is_an_abstention_that_costs_nothing(bench):
    async with bench() as incident:
        assert (await incident.ask(), incident.calls()) == (None, [])


async def test_secrets_are_kept_out_of_the_question_and_of_the_record(bench, scripted):
    model = scripted([error(500, "oops", f"saw {SECRET}", Retry_After="0"), say(f"It is {SECRET}\0\ud800")])
    async with bench(model.toml()) as incident:
        await incident.ask(f"Is it {SECRET}?")
        recorded = repr(incident.calls()) + "".join(request.text for request in model.requests)
    assert "It is [secret:" in recorded
    assert SECRET not in recorded


@pytest.mark.parametrize(
    ("contract", "more", "sent", "why"),
    [
        ({"model_requests": 2}, "", 2, "2 model requests are spent"),
        ({"tokens": 1000}, "", 0, "1000 tokens would be passed"),
        ({}, "[parliament]\ntokens_per_day = 1000", 0, "parliament.tokens_per_day"),
    ],
)
async def test_a_request_past_the_budget_is_never_sent(bench, scripted, contract, more, sent, why):
    model = scripted(lambda _: error(429, "rate", Retry_After="0"))
    async with bench(model.toml() + more, contract=contract) as incident:
        assert await incident.ask() is None
        assert why in incident.events("refused")[0].text
    assert len(model.requests) == sent


@pytest.fixture
def configured(tmp_path, shop):
    return lambda more="": load(write_toml(tmp_path / "mayday.toml", [shop.settings()], more))


def test_the_environment_alone_switches_the_provider(configured, monkeypatch):
    config = configured('[model]\nbase_url = "http://127.0.0.1:11434/v1"\nname = "a"\nfallbacks = ["z"]')
    assert [(each.name, each.window) for each in chain(config)] == [("a", 4096), ("z", 4096)]
    assert describe(configured()).startswith("No model is configured")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://me:hidden@127.0.0.1:1/v1")
    monkeypatch.setenv("MAYDAY_MODEL", "b, c")
    assert describe(config) == "b → c → z at 127.0.0.1:1"
    assert describe(configured()) == "b → c at 127.0.0.1:1"


def test_a_role_at_another_provider_is_not_given_the_main_key(configured, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "main")
    roles = 'roles.judge = { name = "j" }\nroles.code = { name = "c", base_url = "http://127.0.0.1:2/v1" }'
    config = configured(f'[model]\nbase_url = "http://127.0.0.1:1/v1"\nname = "a"\n{roles}')
    found = [(each.name, each.key) for role in ("ops", "judge", "code") for each in chain(config, role)]
    assert found == [("a", "main"), ("j", "main"), ("c", "")]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ('[model]\napi_key_env = "sk-abc"', "and not the key"),
        ('[model.roles.juge]\nname = "a"', "did you mean 'judge'"),
        ('[[mcp]]\nname = "a"\ntools = ["b"]', "exactly one of url and command"),
        ('[[mcp]]\nname = "a"\ncommand = ["a"]\ntools = ["*"]', "name each tool"),
        ('[[mcp]]\nname = "a"\ncommand = ["a"]\ntools = ["b"]\nservices = ["shp"]', "no service named 'shp'"),
    ],
)
def test_a_wrong_table_is_refused_with_its_cause(configured, more, cause):
    with pytest.raises(ConfigError, match=cause):
        configured(more)


async def test_the_probe_tells_of_each_model_and_gives_a_remedy(configured, scripted):
    replies = {"good": call("ready"), "mute": say("Hello"), "gone": error(404, "model_not_found")}
    model = scripted(lambda request: replies[request.model])
    away = {"judge": {"name": "away", "base_url": f"http://127.0.0.1:{free_port()}/v1"}}
    found = await probe(configured(model.toml(name="good", fallbacks=["mute", "gone"], roles=away)))
    assert [(each.name, each.ok, bool(each.remedy)) for each in found] == [
        ("good", True, False),
        ("mute", False, True),
        ("gone", False, True),
        ("away", False, True),
    ]


@pytest.mark.slow
def test_a_worker_does_not_import_the_sdk_until_it_asks_a_model():
    script = "import sys; from worker import registry; registry.activities(); sys.exit('openai' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
