"""Models that reason, and the providers that serve them, through the real SDK. The refusals imitate theirs."""

import json

import pytest

from activities.models.completion import Completion
from mayday.config import ConfigError, load
from mayday.models.chain import Endpoint, chain, key_warning
from mayday.models.probe import probe
from mayday.models.providers.client import send
from mayday.models.providers.quirks import effort, uses_responses
from mayday.models.schemas import spec
from mayday.models.transcript import Answer, PhaseStart, Transcript, place
from mayday.models.window import Prompt, fit
from tests.support.apps.shop import write_toml
from tests.support.servers.scripted_model import Reply, call, error, message, tool_call

THREE = call("answer", count=3)
NO_TOOLS_IN_CHAT = error(
    400,
    "invalid_request_error",
    "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions."
    " To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
)
OUTPUT_LIMIT = error(400, "", "Could not finish the message because max_tokens or model output limit was reached.")
ALL_REASONING = message("length", content="", reasoning="Let me think about")
SIGNATURE = "sk-" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8" * 400  # long, and shaped like a secret
START = PhaseStart(instructions="You are Mayday's ops investigator.", text="It fails.")


def response(*output, **fields):
    return Reply({"status": "completed", "output": output, "usage": {"input_tokens": 90, "output_tokens": 9}} | fields)


def function_call(name, **arguments):
    return {
        "type": "function_call",
        "id": "fc_1",
        "call_id": "call_1",
        "name": name,
        "arguments": json.dumps(arguments),
    }


@pytest.fixture
def configured(tmp_path, shop):
    return lambda more: load(write_toml(tmp_path / "mayday.toml", [shop.settings()], more))


async def two_turns(incident):
    """Each turn goes through redaction, the record and the transcript, as an investigator's does."""
    entries = {place("investigate"): START.model_dump_json()}
    for turn in (1, 2):
        prompt = Prompt(Transcript(entries).messages(), (spec("look", "Looks.", {}),))
        reply = await Completion(incident.ref, "ops", f"turn-{turn}", prompt, 60).reply()
        assert reply and reply.calls
        entries[place("investigate", turn)] = reply.model_dump_json()
        entries[place("investigate", turn, 0)] = Answer(text="Found.").model_dump_json()
    return Transcript(entries)


def test_the_api_the_window_and_the_effort_follow_the_provider(configured):
    [openai] = chain(configured('[model]\nname = "a"'))
    [ollama] = chain(configured('[model]\nname = "a"\nbase_url = "http://127.0.0.1:11434/v1"'))
    [forced] = chain(configured('[model]\nname = "a"\napi = "chat"'))
    assert [uses_responses(each, ()) for each in (openai, ollama, forced)] == [True, False, False]
    assert [(each.window, effort(each, ())) for each in (openai, ollama)] == [(16384, None), (4096, "none")]


async def test_a_model_that_takes_tools_only_through_responses_is_asked_there_from_then_on(bench, scripted):
    answer = response(function_call("answer", count=3))
    model = scripted(lambda request: answer if request.path.endswith("/responses") else NO_TOOLS_IN_CHAT)
    async with bench(model.toml(reasoning_effort="high")) as incident:
        assert (await incident.ask("One?"), await incident.ask("Two?")) == (3, 3)
        assert [each.tokens for each in incident.calls()] == [0, 99, 99]
    sent = model.requests[-1].body
    assert (sent["store"], sent["reasoning"], sent["tools"][0]["name"]) == (False, {"effort": "high"}, "answer")


@pytest.mark.parametrize(("api", "requests"), [("chat", 2), ("auto", 4)])
async def test_with_no_responses_api_such_a_model_is_told_not_to_reason(bench, scripted, api, requests):
    def gateway(request):
        if request.path.endswith("/responses"):
            return error(404, "not_found")
        return THREE if request.body.get("reasoning_effort") == "none" else NO_TOOLS_IN_CHAT

    model = scripted(gateway)
    async with bench(model.toml(api=api)) as incident:
        assert await incident.ask() == 3
    assert len(model.requests) == requests


async def test_encrypted_reasoning_goes_back_before_its_call(bench, scripted):
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}
    model = scripted(lambda _: response(reasoning, function_call("look")))
    async with bench(model.toml(api="responses")) as incident:
        await two_turns(incident)
    assert model.requests[1].messages[2:] == [
        reasoning,
        {"type": "function_call", "call_id": "call_1", "name": "look", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "call_1", "output": "Found."},
    ]


@pytest.mark.parametrize(
    ("reply", "step"),
    [
        (response(status="failed", error={"code": "server_error", "message": "oops"}), "retry"),
        (response(status="incomplete", incomplete_details={"reason": "content_filter"}), "withhold"),
        (response(status="incomplete", incomplete_details={"reason": "max_output_tokens"}), "adapt"),
        (Reply({"output": "none"}), "retry"),
    ],
)
async def test_a_response_that_did_not_complete_is_a_failure_of_its_kind(scripted, reply, step):
    endpoint = Endpoint("a", scripted([reply]).url, api="responses")
    assert (await send(endpoint, Prompt([{"role": "user", "content": "Hello."}], ()), 30)).step == step


def gemini(request):
    made = [said["tool_calls"][0] for said in request.messages if "tool_calls" in said]
    signatures = {each.get("extra_content", {}).get("google", {}).get("thought_signature") for each in made}
    if signatures - {SIGNATURE, "skip_thought_signature_validator"}:
        return Reply([{"error": {"code": 400, "message": "Function call is missing a thought_signature."}}], 400)
    signed = tool_call(request.tools[0]) | {"extra_content": {"google": {"thought_signature": SIGNATURE}}}
    return message("tool_calls", tool_calls=[signed, tool_call(request.tools[0])])


async def test_a_thought_signature_goes_back_whole_and_takes_no_room(bench, scripted):
    model = scripted(gemini)
    async with bench(model.toml(window=2048)) as incident:
        transcript = await two_turns(incident)
    assert len(model.requests) == 2 and SIGNATURE in model.requests[1].text
    assert fit(Prompt(transcript.messages(), ()), 500).messages == transcript.messages()


async def test_after_a_failover_no_model_gets_anothers_signature(bench, scripted):
    first = iter([message("tool_calls", tool_calls=[tool_call("look") | {"extra_content": "of a"}]), error(402)])
    model = scripted(lambda request: next(first) if request.model == "a" else gemini(request))
    async with bench(model.toml(name="a", fallbacks=["b"])) as incident:
        await two_turns(incident)
    assert ["of a" in request.text for request in model.requests] == [False, True, False, False]


async def test_openrouters_reasoning_details_go_back_whole(bench, scripted):
    details = [{"type": "reasoning.encrypted", "data": SIGNATURE}]
    model = scripted(lambda _: message("tool_calls", tool_calls=[tool_call("look")], reasoning_details=details))
    async with bench(model.toml()) as incident:
        await two_turns(incident)
    assert model.requests[1].messages[2]["reasoning_details"] == details


async def test_the_probe_takes_two_turns(configured, scripted):
    def serve(request):
        return error(400, "", "No history.") if request.model == "once" and request.results else gemini(request)

    good, once = await probe(configured(scripted(serve).toml(name="good", fallbacks=["once"])))
    assert good.ok and not once.ok and "on its second turn" in once.detail


@pytest.mark.parametrize("starved", [OUTPUT_LIMIT, ALL_REASONING])
async def test_a_model_whose_reasoning_fills_its_reply_is_asked_for_less(bench, scripted, starved):
    model = scripted(lambda request: THREE if request.body.get("reasoning_effort") == "none" else starved)
    async with bench(model.toml()) as incident:
        assert await incident.ask() == 3
        assert all(each.tokens > 0 for each in incident.calls())
    assert [request.body.get("reasoning_effort") for request in model.requests] == [None, "low", "none"]
    assert all("max_tokens" in request.body for request in model.requests)


async def test_a_reply_that_a_spent_contract_starved_lowers_the_effort_of_that_role_alone(bench, scripted):
    model = scripted(lambda request: THREE if request.body.get("reasoning_effort") else ALL_REASONING)
    async with bench(model.toml(), contract={"tokens": 9000}) as incident:
        assert [await incident.ask("One?"), await incident.ask("Two?")] == [3, 3]
        assert await incident.ask(role="judge") == 3
    assert [request.body.get("reasoning_effort") for request in model.requests] == [None, "low", "low", None, "low"]


async def test_after_a_refused_none_a_model_is_asked_for_low_effort_and_that_is_remembered(scripted):
    replies = {None: ALL_REASONING, "none": error(400, "", "reasoning_effort does not support 'none'")}
    lows = iter([ALL_REASONING, THREE, ALL_REASONING])
    model = scripted(lambda request: replies.get(request.body.get("reasoning_effort")) or next(lows))
    prompt = Prompt(Transcript({place("investigate"): START.model_dump_json()}).messages(), ())
    outcomes = [await send(Endpoint("a", model.url), prompt, 30) for _ in range(5)]
    assert [request.body.get("reasoning_effort") for request in model.requests] == [None, "low", "none", "low", "low"]
    assert outcomes[3].calls and outcomes[4].step == "pass"


async def test_a_model_is_probed_in_each_way_in_which_it_is_asked(configured, scripted):
    model = scripted(lambda request: error(403) if "top_k" in request.body else call("ready"))
    roles = {"judge": {"name": "a", "extra": {"top_k": 5}}, "code": {"name": "a"}}
    found = await probe(configured(model.toml(name="a", roles=roles)))
    assert [(each.title, each.ok) for each in found] == [("a (default, code)", True), ("a (judge)", False)]


async def test_an_effort_that_the_user_chose_is_kept_and_named_as_the_remedy(bench, scripted):
    model = scripted(lambda _: ALL_REASONING)
    async with bench(model.toml(reasoning_effort="high")) as incident:
        assert await incident.ask() is None
        assert "lower model.reasoning_effort" in incident.events("model_failed")[0].text
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("keys", "tokens", "least", "most"),
    [
        ({"window": 32000}, 100_000, 8000, 8000),
        ({"window": 4096}, 100_000, 3500, 4000),
        ({}, 9000, 2000, 3000),
        ({}, 1600, 1000, 1000),
        ({"reply_tokens": 300}, 100_000, 300, 300),
    ],
)
async def test_a_reply_gets_the_room_that_the_window_and_the_contract_leave(bench, scripted, keys, tokens, least, most):
    model = scripted([THREE])
    async with bench(model.toml(**keys), contract={"tokens": tokens}) as incident:
        assert await incident.ask() == 3
    assert least <= model.requests[0].body["max_tokens"] <= most


@pytest.mark.parametrize(
    ("refusal", "refuses"),
    [
        (
            error(404, 404, "No endpoints found that can handle the requested parameters."),
            lambda body: "tool_choice" in body,
        ),
        (
            error(400, "InvalidParameter", "Range of max_tokens should be [1, 2000]"),
            lambda body: body["max_tokens"] > 2000,
        ),
        (
            error(400, "", "Unrecognized request argument supplied: reasoning_effort"),
            lambda body: "reasoning_effort" in body,
        ),
    ],
)
async def test_a_refused_parameter_costs_one_request(bench, scripted, refusal, refuses):
    model = scripted(lambda request: refusal if refuses(request.body) else THREE)
    async with bench(model.toml(reasoning_effort="low")) as incident:
        assert (await incident.ask("One?"), await incident.ask("Two?")) == (3, 3)
    assert len(model.requests) == 3


async def test_azures_query_stays_at_the_end_and_extra_parameters_pass_through(bench, scripted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "azure")
    model = scripted([THREE])
    settings = model.toml(
        base_url=f"{model.url}?api-version=preview", extra={"top_k": 5, "provider": {"sort": "price"}}
    )
    async with bench(settings) as incident:
        assert await incident.ask() == 3
    [request] = model.requests
    assert (request.path, request.headers["api-key"]) == ("/v1/chat/completions?api-version=preview", "azure")
    assert (request.body["top_k"], request.body["provider"]) == (5, {"sort": "price"})


def test_extra_parameters_cannot_lift_a_limit_and_stay_with_their_provider(configured):
    with pytest.raises(ConfigError, match="use reply_tokens"):
        configured('[model]\nname = "a"\nextra = { max_tokens = 100000 }')
    roles = 'roles.judge = { name = "j" }\nroles.code = { name = "c", base_url = "http://127.0.0.1:2/v1" }'
    config = configured(f'[model]\nname = "a"\nextra = {{ top_k = 5 }}\n{roles}')
    assert [chain(config, role)[0].extra for role in ("judge", "code")] == [{"top_k": 5}, {}]


def test_the_named_key_beats_the_ambient_one(configured, monkeypatch):
    config = configured('[model]\nname = "a"\napi_key_env = "OWN_KEY"')
    monkeypatch.setenv("OPENAI_API_KEY", "ambient")
    assert chain(config)[0].key == "ambient"
    monkeypatch.setenv("OWN_KEY", "own")
    assert chain(config)[0].key == "own"


A, B = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"


@pytest.mark.parametrize(
    ("in_file", "ambient_url", "ambient_key", "sent"),
    [
        (A, B, "b", {"ops": "b", "judge": "b", "code": "own", "data": "b"}),
        (A, B, "", {"ops": "", "judge": "", "code": "own", "data": ""}),
        (A, f"{A}/", "b", {"ops": "own", "judge": "judge", "code": "own", "data": ""}),
        (A, "", "b", {"ops": "own", "judge": "judge", "code": "own", "data": ""}),
        (None, B, "b", {"ops": "b", "judge": "judge", "code": "", "data": "b"}),
        (None, B, "", {"ops": "own", "judge": "judge", "code": "", "data": "own"}),
    ],
)
def test_a_key_goes_only_to_the_address_that_it_belongs_with(
    configured, monkeypatch, in_file, ambient_url, ambient_key, sent
):
    variables = {"OPENAI_BASE_URL": ambient_url, "OPENAI_API_KEY": ambient_key, "OWN": "own", "JUDGE": "judge"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    lines = ['[model]\nname = "a"\napi_key_env = "OWN"', f'base_url = "{in_file}"' if in_file else ""]
    lines += ['roles.judge = { name = "j", api_key_env = "JUDGE" }']
    lines += [f'roles.{role} = {{ name = "r", base_url = "{url}" }}' for role, url in (("code", A), ("data", B))]
    config = configured("\n".join(lines))
    assert {role: chain(config, role)[0].key for role in sent} == sent
    assert bool(key_warning(chain(config)[0])) == (sent["ops"] != "own")


async def test_a_prompt_for_a_loopback_model_passes_no_proxy(scripted, monkeypatch):
    model, proxy = scripted([THREE]), scripted([THREE])
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    await send(Endpoint("a", model.url), Prompt([{"role": "user", "content": "Hello."}], ()), 30)
    assert (len(model.requests), len(proxy.requests)) == (1, 0)
