"""What an investigator may spend, and the broker's decision on each call and each amendment."""

from collections.abc import Collection, Sequence

from mayday.rules.value import Value

READ_TOOLS = frozenset(
    {
        "code_read",
        "config_read",
        "database_inspect",
        "file_search",
        "health_check",
        "host_inspect",
        "datastore_inspect",
        "systemd_inspect",
        "log_search",
        "metrics_query",
        "recent_errors",
        "runbook_search",
        "service_info",
        "similar_names",
        "snapshot_diff",
    }
)
EXTERNAL = "__"  # another MCP server's tool is named SERVER__TOOL
MOST_ADDED_TOOLS = 2  # or every investigator would end up with the same evidence


class Spend(Value):
    calls: int = 0  # calls to tools
    tokens: int = 0
    seconds: float = 0
    requests: int = 0  # requests to models


class Contract(Value):
    investigator: str
    tools: frozenset[str]
    limit: Spend
    denied: frozenset[str] = frozenset()  # tools that it asked for and was refused
    added: int = 0  # how many tools amendments have given it


class Amendment(Value):
    reason: str
    tool: str | None = None
    more: Spend = Spend()


class Decision(Value):
    granted: bool
    reason: str = ""


def _decide(refusals: dict[str, bool]) -> Decision:
    reason = next((reason for reason, holds in refusals.items() if holds), None)
    return Decision(granted=reason is None, reason=reason or "")


def admit(
    contract: Contract | None, tool: str, own: Spend, incident: Spend, ceiling: Spend, denied_to: Sequence[str] = ()
) -> Decision:
    """`own` and `incident` are what this investigator and all of them have spent so far.

    `denied_to` are the rivals whose words the caller has read, and to whom this call was denied.
    """
    if contract is None:
        return Decision(granted=False, reason="it holds no contract")
    return _decide(
        {
            f"{tool} is not a tool that an investigator may hold": tool not in READ_TOOLS and EXTERNAL not in tool,
            f"{tool} is not in its contract": tool not in contract.tools,
            f"it was denied to {' and '.join(denied_to)}, and nobody runs it in their place": bool(denied_to),
            f"its {contract.limit.calls} tool calls are spent": own.calls >= contract.limit.calls,
            f"its {contract.limit.seconds:g} s are spent": own.seconds >= contract.limit.seconds,
            f"the incident's {ceiling.calls} tool calls are spent": incident.calls >= ceiling.calls,
        }
    )


def admit_request(
    contract: Contract | None, tokens: int, own: Spend, incident: Spend, ceiling: Spend, left_today: int | None = None
) -> Decision:
    """`tokens` is the most that the request can cost. A role that only gives an opinion has no contract of its own."""
    limit = contract.limit if contract else ceiling
    return _decide(
        {
            f"the incident's {ceiling.requests} model requests are spent": incident.requests >= ceiling.requests,
            f"the incident's {ceiling.tokens} tokens would be passed": incident.tokens + tokens > ceiling.tokens,
            "the day's tokens (parliament.tokens_per_day) would be passed": left_today is not None
            and tokens > left_today,
            f"its {limit.requests} model requests are spent": own.requests >= limit.requests,
            f"its {limit.tokens} tokens would be passed": own.tokens + tokens > limit.tokens,
            f"its {limit.seconds:g} s are spent": own.seconds >= limit.seconds,
        }
    )


def amend(
    contract: Contract, asked: Amendment, incident: Spend, ceiling: Spend, grantable: Collection[str]
) -> tuple[Contract, Decision]:
    """Returns the amended contract and the decision.

    An amendment is granted whole or not at all, and never beyond what the incident has left.
    """
    tool = asked.tool if asked.tool not in contract.tools else None
    more, limit = asked.more.model_dump(), contract.limit.model_dump()
    most, used = ceiling.model_dump(), incident.model_dump()
    fit = tool is None or (tool in grantable and (tool in READ_TOOLS or EXTERNAL in tool))
    decision = _decide(
        {
            "it gave no reason": not asked.reason.strip(),
            "it asks for nothing new": min(more.values()) < 0 or not (tool or any(more.values())),
            f"{tool} is not a tool that it may hold": not fit,
            f"{tool} was denied to it before": tool in contract.denied,
            f"it has been given {MOST_ADDED_TOOLS} tools already": bool(tool) and contract.added >= MOST_ADDED_TOOLS,
        }
        | {
            f"the incident's ceiling of {most[kind]:g} {kind} has no room for {amount:g} more": (
                amount > 0 and max(limit[kind], used[kind]) + amount > most[kind]
            )
            for kind, amount in more.items()
        }
    )
    asked_for = {tool} if tool else set()
    if not decision.granted:
        barred = asked_for if not fit or contract.added >= MOST_ADDED_TOOLS else set()
        return contract.model_copy(update={"denied": contract.denied | barred}), decision
    raised = Spend(**{kind: limit[kind] + amount for kind, amount in more.items()})
    changes = {"tools": contract.tools | asked_for, "added": contract.added + len(asked_for), "limit": raised}
    return contract.model_copy(update=changes), decision
