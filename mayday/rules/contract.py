"""What an investigator may spend, and the broker's decision on each call."""

from mayday.rules.value import Value

READ_TOOLS = frozenset(
    {
        "code_read",
        "config_read",
        "database_inspect",
        "file_search",
        "health_check",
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


class Spend(Value):
    calls: int = 0
    tokens: int = 0
    seconds: float = 0


class Contract(Value):
    investigator: str
    tools: frozenset[str]
    limit: Spend
    denied: frozenset[str] = frozenset()


class Decision(Value):
    granted: bool
    reason: str = ""


def admit(contract: Contract | None, tool: str, own: Spend, incident: Spend, ceiling: Spend) -> Decision:
    """`own` and `incident` are what this investigator and all of them have spent so far."""
    if contract is None:
        return Decision(granted=False, reason="it holds no contract")
    refusals = {
        f"{tool} is not a tool that an investigator may hold": tool not in READ_TOOLS and EXTERNAL not in tool,
        f"{tool} is not in its contract": tool not in contract.tools,
        f"its {contract.limit.calls} tool calls are spent": own.calls >= contract.limit.calls,
        f"its {contract.limit.seconds:g} s are spent": own.seconds >= contract.limit.seconds,
        f"the incident's {ceiling.calls} tool calls are spent": incident.calls >= ceiling.calls,
    }
    reason = next((reason for reason, holds in refusals.items() if holds), None)
    return Decision(granted=reason is None, reason=reason or "")
