"""Every query. Amounts are in euro cents, before tax."""

import time
from sqlite3 import Connection, Row


class Books:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def _rows(self, query: str, *values: object) -> list[Row]:
        return self._connection.execute(query, values).fetchall()

    def settings(self) -> dict[str, str]:
        return {row["name"]: row["value"] for row in self._rows("select name, value from settings")}

    def accounts(self) -> list[Row]:
        return self._rows("select login, role, team, password_hash from users order by login")

    def totals(self) -> Row:
        return self._rows(
            "select count(*) as orders, sum(amount) as revenue, count(distinct customer_id) as customers,"
            " sum(status = 'open') as open from orders"
        )[0]

    def customers(self) -> list[Row]:
        return self._rows("select id, name, country, segment from customers order by name")

    def customer(self, number: int) -> Row:
        return self._rows("select id, name, country, segment from customers where id = ?", number)[0]

    def spending(self) -> dict[int, int]:
        return {row[0]: row[1] for row in self._rows("select customer_id, sum(amount) from orders group by 1")}

    def top_customers(self, count: int) -> list[Row]:
        return self._rows(
            "select name, sum(amount) as revenue from orders join customers on customers.id = customer_id"
            " group by name order by revenue desc limit ?",
            count,
        )

    def orders(self, page: int, size: int) -> list[Row]:
        return self._rows(
            "select id, customer_id, placed, amount, status, channel from orders order by id desc limit ? offset ?",
            size,
            (page - 1) * size,
        )

    def monthly_revenue(self) -> list[tuple[str, int, int]]:
        rows = self._rows("select substr(placed, 1, 7), count(*), sum(amount) from orders group by 1 order by 1")
        return [(month, count, revenue) for month, count, revenue in rows]

    def unsent_invoices(self) -> list[Row]:
        return self._rows("select order_id, queued from outbox where sent is null order by queued")

    def mark_sent(self, order: int) -> None:
        with self._connection:
            self._connection.execute("update outbox set sent = ? where order_id = ?", (time.time(), order))
