"""The model investigators: what each sees, what it bids, and what it may spend."""

from dataclasses import dataclass

from mayday.config import Config, Service
from mayday.models.chain import chain
from mayday.rules.investigation.contract import READ_TOOLS, Contract, Spend

SOLO = "solo"
# Each of the three gets this share of the incident's requests and tokens. The Judge and Reviewer get the rest.
SHARE = 0.3
USUAL_BID = 0.4


@dataclass(frozen=True)
class Specialist:
    focus: str
    tools: frozenset[str]
    suits: dict[str, float]  # its bid by category
    shares: int = 1


SPECIALISTS = {
    "code": Specialist(
        "exceptions and source code",
        frozenset({"recent_errors", "code_read", "file_search", "similar_names"}),
        {"code": 0.9, "response": 0.6, "down": 0.5, "dependency": 0.25, "capacity": 0.3},
    ),
    "ops": Specialist(
        "config, checks, metrics and runbooks",
        frozenset(
            {
                "service_info",
                "health_check",
                "host_inspect",
                "systemd_inspect",
                "config_read",
                "snapshot_diff",
                "metrics_query",
                "runbook_search",
                "log_search",
            }
        ),
        {"dependency": 0.9, "down": 0.8, "capacity": 0.8, "permission": 0.8, "slow": 0.7, "stale": 0.7, "alert": 0.7},
    ),
    "data": Specialist(
        "the database and the logs",
        frozenset({"database_inspect", "datastore_inspect", "log_search", "recent_errors", "config_read"}),
        {"data": 0.9, "slow": 0.6, "capacity": 0.5, "response": 0.5, "code": 0.3, "down": 0.25},
    ),
    SOLO: Specialist("code, config, checks, metrics, runbooks, the database and the logs", READ_TOOLS, {}, shares=3),
}


def enlisted(config: Config) -> list[str]:
    """Returns the model investigators that have a model and are not switched off."""
    names = [SOLO] if config.model.mode == "single" else [name for name in SPECIALISTS if name != SOLO]
    return [name for name in names if name not in config.investigators.off and chain(config, name)]


def bid(name: str, service: Service, category: str) -> tuple[float, str]:
    """Returns the amount of the bid and its reason. Bidding costs no model request."""
    if name == SOLO:
        return 0.9, "it is the only model investigator"
    if name == "code" and not service.code:
        return 0, "the service declares no code"
    if name == "data" and not (service.database or service.logs):
        return 0, "the service declares no database and no log"
    specialist = SPECIALISTS[name]
    return specialist.suits.get(category, USUAL_BID), f"it reads {specialist.focus}, in a `{category}` failure"


def grantable(name: str, config: Config, service: Service) -> frozenset[str]:
    """Returns every tool that the investigator holds or could be given."""
    declared = {
        "code_read": service.code,
        "database_inspect": service.database,
        "metrics_query": service.metrics,
        "runbook_search": service.runbooks,
    }
    servers = [each for each in config.mcp if each.serves(service.name) and name in (*each.investigators, SOLO)]
    foreign = {server.alias(tool) for server in servers for tool in server.tools}
    return frozenset(tool for tool in READ_TOOLS if declared.get(tool, True)) | foreign


def first_contract(name: str, config: Config, service: Service, ceiling: Spend) -> Contract:
    specialist = SPECIALISTS[name]
    share = SHARE * specialist.shares
    tools = {tool for tool in grantable(name, config, service) if tool in specialist.tools or tool not in READ_TOOLS}
    limit = Spend(
        calls=round(ceiling.calls * share / 2),  # the built-in investigators need theirs
        tokens=min(ceiling.tokens, max(round(ceiling.tokens * share), 8000)),
        requests=min(ceiling.requests, max(round(ceiling.requests * share), 2)),
        seconds=ceiling.seconds / 2,
    )
    return Contract(investigator=name, tools=frozenset(tools), limit=limit)
