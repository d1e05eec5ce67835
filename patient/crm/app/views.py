"""The pages. config/routes.ini gives each its address."""

import json
import os
import threading
from pathlib import Path
from sqlite3 import Row

from . import auth
from .site import Refusal, Request, Response

TOP_CUSTOMERS = 5
REPORT_CACHE = Path("var/cache/monthly.json")


def home(request: Request) -> Response:
    books = request.books()
    pages = {path: status for path, status in sorted(request.site.latest.items()) if path != request.path}
    return request.page("home.html", totals=books.totals(), months=books.monthly_revenue(), pages=pages)


def login(request: Request) -> Response:
    if request.form is None:
        return request.page("login.html", refused=False)
    name, password = request.form.get("login", ""), request.form.get("password", "")
    stored = {account["login"]: account["password_hash"] for account in request.books().accounts()}
    if name not in stored or not auth.password_matches(password, stored[name]):
        return request.render("login.html", 401, refused=True)
    cookie = f"crm_session={auth.new_session(request.site.config, name)}; HttpOnly; SameSite=Lax; Path=/"
    return Response("", 303, {"Location": "/dashboard", "Set-Cookie": cookie})


def logout(request: Request) -> Response:
    return Response("", 303, {"Location": "/", "Set-Cookie": "crm_session=; Max-Age=0; Path=/"})


def dashboard(request: Request) -> Response:
    books = request.books()
    totals = books.totals()
    leaders = books.top_customers(TOP_CUSTOMERS)
    average = totals["revenue"] / totals["orders"]
    return request.page("dashboard.html", totals=totals, leaders=leaders, average=average)


def users(request: Request) -> Response:
    return request.page("users.html", accounts=request.books().accounts())


def customers(request: Request) -> Response:
    books = request.books()
    spent = books.spending()
    rows = [(customer, spent.get(customer["id"], 0)) for customer in books.customers()]
    return request.page("customers.html", rows=rows)


def _with_tax(request: Request, order: Row, customer: Row) -> dict[str, object]:
    percent = request.site.config.tax[customer["country"]]
    return {"order": order, "customer": customer, "gross": round(order["amount"] * (100 + percent) / 100)}


def orders(request: Request) -> Response:
    asked = request.query.get("page", "1")
    if not (asked.isdecimal() and len(asked) < 7 and int(asked) > 0):
        raise Refusal(400, "the page must be a number from 1")
    size = int(request.settings["page_size"])
    books = request.books()
    found = books.orders(int(asked), size)
    known = {customer["id"]: customer for customer in books.customers()}
    rows = [_with_tax(request, order, known[order["customer_id"]]) for order in found]
    last_page = -(-books.totals()["orders"] // size)
    return request.page("orders.html", rows=rows, page=int(asked), last_page=last_page)


def _monthly(request: Request) -> list[tuple[str, int, int]]:
    books = request.books()
    version = list(books.totals())
    cached = json.loads(REPORT_CACHE.read_text()) if REPORT_CACHE.exists() else None
    if cached is None or cached["version"] != version:
        cached = {"version": version, "months": books.monthly_revenue()}
        draft = REPORT_CACHE.with_suffix(f".{threading.get_ident()}")
        draft.write_text(json.dumps(cached))
        os.replace(draft, REPORT_CACHE)
    return list(cached["months"])


def reports(request: Request) -> Response:
    currency = request.settings["report_currency"]
    rate = request.site.billing.exchange_rate(currency)
    return request.page("reports.html", months=_monthly(request), currency=currency, rate=rate)
