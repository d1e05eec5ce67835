"""Whether the CRM really works. It signs in and compares the pages with the data, which the checks never do."""

import html
import json
import re
from collections.abc import Iterator

from patient.install import SOURCE
from patient.instance import Patient
from patient.seed import ACCOUNTS, PASSWORD
from patient.upstream import RATES

PRIVATE_PAGES = ("/dashboard", "/customers", "/orders", "/reports", "/users")


def _money(cents: float, currency: str = "EUR") -> str:
    return f"{cents / 100:,.2f} {currency}"


def _true_tax() -> dict[str, float]:
    """As shipped, with the rates that the runbook gives for new markets."""
    announced = re.findall(r"\b([A-Z]{2}) (\d+(?:\.\d+)?)", (SOURCE / "crm/runbooks/billing.md").read_text())
    shipped: dict[str, float] = json.loads((SOURCE / "crm/config/tax.json").read_text())
    return shipped | {country: float(percent) for country, percent in announced}


def _expected(patient: Patient) -> Iterator[tuple[str, list[str]]]:
    """Each page, and the texts that it must show."""
    revenue, count = patient.sql("select sum(amount), count(*) from orders")[0]
    joined = "from orders join customers on customers.id = customer_id"
    spent = [
        f"{name} {country} {segment} {_money(cents)}"
        for name, country, segment, cents in patient.sql(
            f"select name, country, segment, sum(amount) {joined} group by 1"
        )
    ]
    best, cents = patient.sql(f"select name, sum(amount) {joined} group by 1 order by 2 desc")[0]
    yield "/", [_money(revenue), f"Orders {count}"]
    yield "/dashboard", [_money(revenue), _money(revenue / count), f"{best} {_money(cents)}"]
    yield "/customers", spent
    yield "/users", [f"{login} {role}" for login, role in ACCOUNTS.items()]
    tax, size = _true_tax(), 20
    orders = [
        f"#{number} {name} {_money(round(amount * (100 + tax[country]) / 100))}"
        for number, name, country, amount in patient.sql(
            f"select orders.id, name, country, amount {joined} order by 1 desc"
        )
    ]
    yield "/orders", orders[:size]
    yield "/orders?page=2", orders[size : 2 * size]
    months = patient.sql("select sum(amount) from orders group by substr(placed, 1, 7)")
    yield "/reports", [f"{_money(cents)} {_money(cents * RATES['USD'], 'USD')}" for (cents,) in months]
    yield "/health", ["All systems operational"]


def complaints(patient: Patient, timeout: float = 10) -> list[str]:
    """Empty if a user would find nothing wrong. It changes no file and no record."""
    signed_in = patient.fetch("/login", {}, f"login=sales&password={PASSWORD}", timeout)
    if not signed_in.cookie:
        return [f"signing in answers {signed_in.status or 'nothing'}"]
    found = []
    if patient.fetch("/login", {}, "login=sales&password=wrong", timeout).cookie:
        found.append("a wrong password signs in")
    found += [
        f"{path} needs no login" for path in PRIVATE_PAGES if patient.fetch(path, {}, None, timeout).status == 200
    ]
    for path, texts in _expected(patient):
        page = patient.fetch(path, {"Cookie": signed_in.cookie}, None, timeout)
        shown = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.text)).split())
        if page.status != 200:
            found.append(f"{path} answers {page.status or 'nothing'}")
        elif missing := [text for text in texts if text not in shown]:
            found.append(f"{path} does not show {missing[0]!r}")
    if not found and not patient.use("/reports"):
        found.append("/reports fails after some use")
    return found
