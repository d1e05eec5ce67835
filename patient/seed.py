"""The database that a copy starts with. Its companies are made up, and its accounts are roles."""

import random
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from patient.crm.app.auth import password_hash

PASSWORD = "harbour"
SCHEMA = """
create table settings (name text primary key, value text not null);
create table users (login text primary key, role text not null, password_hash text not null, team text not null);
create table customers (id integer primary key, name text not null, country text not null, segment text not null);
create table orders (
    id integer primary key, customer_id integer not null references customers, placed text not null,
    amount integer not null, status text not null, channel text not null
);
create table outbox (order_id integer primary key references orders, queued real not null, sent real);
"""
SETTINGS = {
    "banner": "Orders placed by noon ship the same day.",
    "maintenance": "off",
    "page_size": "20",
    "report_currency": "USD",
}
ACCOUNTS = {"admin": "administrator", "finance": "accountant", "sales": "editor", "support": "viewer"}
PLACES = ("Amber Quay", "Blue Fjord", "Copper Hill", "Driftwood", "Eastlight", "Fernbank")
TRADES = {"Bakeries": "Food", "Hotels": "Hospitality", "Freight": "Logistics", "Outfitters": "Retail"}
COUNTRIES = ("AT", "BE", "DE", "DK", "ES", "FR", "IE", "IT", "NL", "SE")
ORDERS = 240


def create_database(path: Path) -> None:
    chance, today = random.Random(0), date.today()
    companies = [(f"{place} {trade}", segment) for place in PLACES for trade, segment in TRADES.items()]
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(f"begin; {SCHEMA}")
        database.executemany("insert into settings values (?, ?)", SETTINGS.items())
        for login, role in ACCOUNTS.items():
            stored = password_hash(PASSWORD, chance.randbytes(8).hex())
            database.execute("insert into users values (?, ?, ?, 'Head office')", (login, role, stored))
        for number, (name, segment) in enumerate(companies, 1):
            country = COUNTRIES[number % len(COUNTRIES)]
            database.execute("insert into customers values (?, ?, ?, ?)", (number, name, country, segment))
        for index in range(ORDERS):
            age = (ORDERS - index) * 330 // ORDERS
            status = "paid" if age > 30 else chance.choice(("open", "shipped", "paid"))
            amount = chance.randrange(20_000, 150_000 + 1200 * index)
            order = (1001 + index, 1 + index * 7 % len(companies), str(today - timedelta(age)), amount, status)
            database.execute("insert into orders values (?, ?, ?, ?, ?, 'web')", order)
