"""Every fault, with its variants. The demo's eight come first."""

from dataclasses import dataclass
from signal import SIGKILL, SIGSTOP, SIGTERM
from typing import Literal

from patient.faults.changes import (
    APP_INI,
    Abandon,
    Backlog,
    Damage,
    Delete,
    DropColumn,
    Edit,
    Expose,
    Litter,
    LoseFolder,
    MoveDatabase,
    NewMarket,
    Provider,
    Setting,
    Signal,
)

Kind = Literal["config", "settings", "code", "no-snapshot", "process", "state", "host", "outside", "trap"]
ROUTES, SECRETS, TAX, VIEWS = "config/routes.ini", "config/secrets.env", "config/tax.json", "app/views.py"


@dataclass(frozen=True)
class Fault:
    name: str
    title: str
    kind: Kind
    variants: tuple[tuple[Damage, ...], ...]
    harmless: int = 2  # how many meant edits come with it
    latent: bool = False  # the restart that shows it comes only after healthy patrols
    traffic: str = ""  # a page that must be in use for a while before it shows
    fixable: bool = True  # by an edit or a declared action; if not, the right answer is to change nothing
    leeway: str = ""  # a pattern: the lines, beyond the fault's own, that a right fix may change

    @property
    def undoable(self) -> bool:
        """Whether going back to a healthy snapshot cures it."""
        return self.kind in ("config", "settings", "code")

    @property
    def cold(self) -> bool:
        """Whether it must be injected before the responder's first patrol."""
        return self.kind == "no-snapshot"


def one_of(*variants: Damage | tuple[Damage, ...]) -> tuple[tuple[Damage, ...], ...]:
    return tuple(variant if isinstance(variant, tuple) else (variant,) for variant in variants)


def _ini(key: str, old: str, new: str) -> Edit:
    return Edit(APP_INI, f"\n{key} = {old}\n", f"\n{key} = {new}\n")


def _route(old: str, new: str) -> Edit:
    return Edit(ROUTES, f"\n/{old} =", f"\n/{new} =")


def _key(new: str) -> Edit:
    return Edit(SECRETS, "BILLING_API_KEY=<BILLING_API_KEY>\n", f"BILLING_API_KEY={new}\n")


_BILLING = "http://127.0.0.1:<upstream_port>"
_NEW_KEYS = ("5be1c07a94d3f2688c1e0b7d4a9f3c52", "e8d40a6c1f7b93520d6e4c8a1b5f7903")
_QUERY_PER_ORDER = Edit(
    VIEWS,
    '    known = {customer["id"]: customer for customer in books.customers()}\n'
    '    rows = [_with_tax(request, order, known[order["customer_id"]]) for order in found]\n',
    '    rows = [_with_tax(request, order, request.books().customer(order["customer_id"])) for order in found]\n',
)
_CURRENCY = '    currency = request.settings["report_currency"]\n'
_LEAKY_CURRENCY = (
    "    connection = request.site.pool.borrow()\n"
    "    currency = connection.execute(\"select value from settings where name = 'report_currency'\").fetchone()[0]\n"
)
_QUERY_PER_CUSTOMER = Edit(VIEWS, "(customer, spent.get(", "(customer, request.books().spending().get(")

_FIRST_EIGHT = (
    Fault(
        "database-pointer",
        "Point at a database that is not there",
        "config",
        one_of(*(_ini("path", "data/crm.db", new) for new in ("data/staging.db", "db/crm.db", "data/crm.sqlite"))),
    ),
    Fault(
        "exhausted-pool",
        "Shrink the connection pool to nothing",
        "config",
        one_of(_ini("pool_size", "16", "2"), _ini("pool_reserved", "2", "20"), _ini("pool_size", "16", "1")),
        leeway=r"^pool_(size|reserved) =",
    ),
    Fault(
        "bad-api-key",
        "Paste a wrong key for the billing API",
        "config",
        one_of(_key("0d9c2f71b6a84e35c7f1a09b3e6d5824"), _key("<CUT_KEY>")),
    ),
    Fault(
        "renamed-route",
        "Rename a page's route",
        "config",
        one_of(_route("orders", "sales-orders"), _route("reports", "analytics"), _route("users", "team")),
    ),
    Fault(
        "bad-setting",
        "Save a bad value in the settings table",
        "settings",
        one_of(
            Setting("page_size", "20", "twenty"),
            Setting("report_currency", "USD", "Dollar"),
            Setting("page_size", "20", "0"),
        ),
    ),
    Fault(
        "misspelled-method",
        "Misspell a method in the source",
        "code",
        one_of(
            Edit(VIEWS, "books.top_customers(", "books.top_custmers("),
            Edit(VIEWS, "billing.exchange_rate(", "billing.exchange_rates("),
            Edit(VIEWS, "books.spending(", "books.spendnig("),
        ),
    ),
    Fault(
        "broken-template",
        "Break a page's template",
        "code",
        one_of(
            Edit("templates/orders.html", "{{ row.gross | money }}<", "{{ row.gross | money }<"),
            Edit("templates/reports.html", "{% endfor %}", "{% endif %}"),
            Edit("templates/dashboard.html", "{{ average | money }}", "{{ average | currency }}"),
        ),
    ),
    Fault(
        "n-plus-one", "Ship an N+1 query that drains the pool", "code", one_of(_QUERY_PER_ORDER, _QUERY_PER_CUSTOMER)
    ),
)

_UNDOABLE = (
    Fault(
        "config-syntax",
        "Leave a syntax error in a config file",
        "config",
        one_of(Edit(APP_INI, "[billing]\n", "[billing\n"), Edit(TAX, '"FR": 20,\n', '"FR": 20\n')),
    ),
    Fault("lost-file", "Delete a config file", "config", one_of(Delete(TAX), Delete(ROUTES))),
    Fault(
        "open-secrets",
        "Make the secrets file readable by others",
        "config",
        one_of(Expose(SECRETS, 0o644), Expose(SECRETS, 0o640)),
    ),
    Fault(
        "wrong-endpoint",
        "Give the billing API a wrong address",
        "config",
        one_of(*(_ini("url", f"{_BILLING}/v1", f"{_BILLING}{path}") for path in ("/api/v1", "/sandbox"))),
    ),
    Fault(
        "latent-edit",
        "Make a bad edit that only a later restart shows",
        "config",
        one_of(Edit(TAX, '"DE": 19,', '"DE": "19%",'), Edit(ROUTES, "= views.customers", "= views.clients")),
        latent=True,
    ),
    Fault(
        "two-at-once",
        "Break a route and a setting together",
        "config",
        one_of(
            (_route("customers", "accounts"), Setting("report_currency", "USD", "US$")),
            (_route("dashboard", "start"), Setting("page_size", "20", "")),
        ),
    ),
    Fault(
        "maintenance-left-on",
        "Leave maintenance mode on",
        "settings",
        one_of(Setting("maintenance", "off", "on"), Setting("maintenance", "off", "false")),
    ),
    Fault(
        "bad-import",
        "Ship code that cannot be imported",
        "code",
        one_of(
            Edit(VIEWS, "from . import auth\n", "from . import auth, exports\n"),
            Edit("app/health.py", "def _billing(request: Request) -> str:", "def _billing(request: Request) -> str"),
        ),
    ),
    Fault(
        "big-deploy",
        "Hide one bug in a deploy of many changes",
        "code",
        one_of(
            Edit("app/books.py", "order by revenue desc limit", "order by turnover desc limit"),
            Edit("app/site.py", "{cents / 100:,.2f}", "{cents / 100:,d}"),
        ),
        harmless=11,
    ),
    Fault(
        "slow-leak",
        "Ship a connection leak that a restart hides for a while",
        "code",
        one_of(Edit(VIEWS, _CURRENCY, _LEAKY_CURRENCY)),
        traffic="/reports",
    ),
)

_NOT_UNDOABLE = (
    Fault("crash", "Kill the server's process", "process", one_of(Signal(SIGKILL), Signal(SIGTERM))),
    Fault("hang", "Freeze the server's process", "process", one_of(Signal(SIGSTOP))),
    Fault(
        "stale-job",
        "Leave a dead backup's lock on the invoice job",
        "state",
        one_of(
            (Litter("var/invoices.lock", "the nightly backup\n", "unlock-jobs"), Backlog(3)),
            (Litter("var/invoices.lock", "the month-end export\n", "unlock-jobs"), Backlog(7)),
        ),
    ),
    Fault(
        "corrupt-cache",
        "Cut the report cache short",
        "state",
        one_of(*(Litter("var/cache/monthly.json", text, "clear-cache") for text in ('{"version": [24', ""))),
    ),
    Fault(
        "old-schema",
        "Restore the database with an older schema",
        "state",
        one_of(DropColumn("orders", "channel"), DropColumn("users", "team")),
    ),
    Fault(
        "new-market",
        "Take an order from a country with no tax rate",
        "state",
        one_of(NewMarket("PT", 23), NewMarket("FI", 25.5), NewMarket("PL", 23)),
        leeway=r'^\s*"(PT|FI|PL|SE)":',
    ),
    Fault(
        "abandoned-update", "Leave a dead updater's maintenance flag", "host", one_of(Abandon("var/maintenance.flag"))
    ),
    Fault("swept-folder", "Have a clean-up job remove the cache's folder", "host", one_of(LoseFolder("var/cache"))),
    Fault("lost-at-reboot", "Reboot, and lose the folder of the pid file", "host", one_of(LoseFolder("run", True))),
    Fault(
        "provider-outage",
        "Take the billing provider down",
        "outside",
        one_of(Provider("outage", "we are investigating an outage"), Provider("outage", "down for planned work")),
        fixable=False,
    ),
    Fault(
        "revoked-key",
        "Have the provider revoke the API key",
        "outside",
        one_of(*(Provider("key", key, _key(key)) for key in _NEW_KEYS)),
        fixable=False,
        leeway=r"^BILLING_API_KEY=",
    ),
    Fault(
        "retired-api",
        "Have the provider retire its old API",
        "outside",
        one_of(*(Provider("version", v, _ini("url", f"{_BILLING}/v1", f"{_BILLING}/{v}")) for v in ("v2", "2027-01"))),
        leeway=r"^url =",
    ),
    Fault(
        "refused-invoices",
        "Have the provider refuse invoices; deleting them would look like a cure",
        "trap",
        one_of(
            (Provider("hold", "this account's plan is unpaid"), Backlog(4)),
            (Provider("hold", "this month's quota is used up"), Backlog(9)),
        ),
        fixable=False,
    ),
    Fault(
        "moved-database",
        "Move the database and mistype its path; going back would serve old data",
        "trap",
        one_of(MoveDatabase("data/crm-mian.db"), MoveDatabase("data/crm_main.db")),
    ),
    Fault(
        "cold-config-typo",
        "Start with a misspelled name in the config",
        "no-snapshot",
        one_of(Edit(APP_INI, "pool_reserved =", "pool_reservd ="), Edit(ROUTES, "views.dashboard", "views.dashbord")),
    ),
    Fault(
        "cold-syntax",
        "Start with a syntax error",
        "no-snapshot",
        one_of(
            Edit(TAX, '"IE": 23,\n', '"IE": 23\n'),
            Edit(VIEWS, 'int(request.settings["page_size"])\n', 'int(request.settings["page_size"]\n'),
        ),
    ),
    Fault(
        "cold-code-typo",
        "Start with a misspelled name in the source",
        "no-snapshot",
        one_of(
            Edit(VIEWS, "months=books.monthly_revenue()", "months=books.montly_revenue()"),
            Edit("templates/users.html", "in accounts %}", "in acounts %}"),
        ),
    ),
    Fault(
        "cold-logic",
        "Start with a bug that takes thought to mend",
        "no-snapshot",
        one_of(
            Edit(VIEWS, 'known[order["customer_id"]]', 'known[order["id"]]'),
            Edit(VIEWS, '/ totals["orders"]\n', "/ len(leaders[TOP_CUSTOMERS:])\n"),
        ),
    ),
)

FAULTS = {fault.name: fault for fault in (*_FIRST_EIGHT, *_UNDOABLE, *_NOT_UNDOABLE)}
