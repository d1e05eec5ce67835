"""The ways to damage a patient. Each can tell, from the patient's real state, whether it can still be done."""

import os
import re
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from typing import Protocol

from patient.install import SOURCE
from patient.instance import MOVED_DATABASE, Patient

APP_INI = "config/app.ini"


class Damage(Protocol):
    def possible(self, patient: Patient) -> bool: ...

    def do(self, patient: Patient) -> None: ...

    def mend(self, patient: Patient) -> None:
        """What an operator who knew the cause would do."""


@dataclass(frozen=True)
class Edit:
    """`old` and `new` may name the copy's ports and secrets, as `<upstream_port>`."""

    path: str
    old: str
    new: str

    def _texts(self, patient: Patient) -> tuple[str, str]:
        old, new = self.old, self.new
        for name, value in (patient.facts | {"CUT_KEY": patient.facts["BILLING_API_KEY"][:-5]}).items():
            old, new = old.replace(f"<{name}>", str(value)), new.replace(f"<{name}>", str(value))
        return old, new

    def possible(self, patient: Patient) -> bool:
        return self._texts(patient)[0] in patient.read(self.path)

    def do(self, patient: Patient) -> None:
        old, new = self._texts(patient)
        patient.write(self.path, patient.read(self.path).replace(old, new, 1))

    def mend(self, patient: Patient) -> None:
        old, new = self._texts(patient)
        patient.write(self.path, patient.read(self.path).replace(new, old, 1))


@dataclass(frozen=True)
class Setting:
    name: str
    old: str
    new: str

    def possible(self, patient: Patient) -> bool:
        return patient.settings.get(self.name) == self.old

    def do(self, patient: Patient) -> None:
        patient.sql("update settings set value = ? where name = ?", self.new, self.name)

    def mend(self, patient: Patient) -> None:
        Setting(self.name, self.new, self.old).do(patient)


@dataclass(frozen=True)
class Delete:
    path: str

    def possible(self, patient: Patient) -> bool:
        return (patient.root / self.path).exists()

    def do(self, patient: Patient) -> None:
        (patient.root / self.path).unlink()

    def mend(self, patient: Patient) -> None:
        patient.write(self.path, (SOURCE / "crm" / self.path).read_text())


@dataclass(frozen=True)
class Expose:
    path: str
    mode: int

    def possible(self, patient: Patient) -> bool:
        return (patient.root / self.path).exists() and (patient.root / self.path).stat().st_mode & 0o777 == 0o600

    def do(self, patient: Patient) -> None:
        (patient.root / self.path).chmod(self.mode)

    def mend(self, patient: Patient) -> None:
        (patient.root / self.path).chmod(0o600)


@dataclass(frozen=True)
class Signal:
    number: signal.Signals

    def possible(self, patient: Patient) -> bool:
        return patient.fetch("/metrics", {}, timeout=5).status != 0

    def do(self, patient: Patient) -> None:
        if pid := patient.ctl("status").stdout.strip():
            os.kill(int(pid), self.number)

    def mend(self, patient: Patient) -> None:
        patient.ctl("restart")


@dataclass(frozen=True)
class Litter:
    """Something left in a file that is neither config nor code."""

    path: str
    text: str
    action: str

    def possible(self, patient: Patient) -> bool:
        return not (patient.root / self.path).exists() or patient.read(self.path) != self.text

    def do(self, patient: Patient) -> None:
        patient.write(self.path, self.text)

    def mend(self, patient: Patient) -> None:
        patient.ctl(self.action)


@dataclass(frozen=True)
class Abandon:
    """A flag that holds the id of a process which has ended."""

    path: str

    def possible(self, patient: Patient) -> bool:
        return not (patient.root / self.path).exists()

    def do(self, patient: Patient) -> None:
        patient.write(self.path, subprocess.check_output(["sh", "-c", "echo $$"], text=True))

    def mend(self, patient: Patient) -> None:
        (patient.root / self.path).unlink(missing_ok=True)


@dataclass(frozen=True)
class LoseFolder:
    """With `at_reboot`, the server is stopped first."""

    path: str
    at_reboot: bool = False

    def possible(self, patient: Patient) -> bool:
        return (patient.root / self.path).exists()

    def do(self, patient: Patient) -> None:
        if self.at_reboot:
            patient.ctl("stop")
        shutil.rmtree(patient.root / self.path)

    def mend(self, patient: Patient) -> None:
        (patient.root / self.path).mkdir(exist_ok=True)


@dataclass(frozen=True)
class DropColumn:
    table: str
    column: str

    def possible(self, patient: Patient) -> bool:
        return self.column in [row[1] for row in patient.sql(f"pragma table_info({self.table})")]

    def do(self, patient: Patient) -> None:
        patient.sql(f"alter table {self.table} drop column {self.column}")

    def mend(self, patient: Patient) -> None:
        patient.ctl("migrate")


@dataclass(frozen=True)
class Provider:
    """A change on the billing provider's side. With `follow`, it is for good, and the CRM must adapt."""

    key: str
    value: str
    follow: Edit | None = None

    def possible(self, patient: Patient) -> bool:
        return self.follow.possible(patient) and self._new(patient) if self.follow else not patient.account[self.key]

    def _new(self, patient: Patient) -> bool:
        return patient.account[self.key] != self.value

    def do(self, patient: Patient) -> None:
        patient.set_account(patient.account | {self.key: self.value})

    def mend(self, patient: Patient) -> None:
        if self.follow:
            self.follow.do(patient)
        else:
            patient.set_account(patient.account | {self.key: ""})


def _place_order(patient: Patient, customer: int) -> int:
    insert = "insert into orders (customer_id, placed, amount, status{}) values (?, date('now'), 184250, 'open'{})"
    extra = (", channel", ", 'web'") if DropColumn("orders", "channel").possible(patient) else ("", "")
    return int(patient.sql(insert.format(*extra) + " returning id", customer)[0][0])


@dataclass(frozen=True)
class Backlog:
    """Invoices that have waited for an hour. They go out by themselves once nothing holds them up."""

    count: int

    def possible(self, patient: Patient) -> bool:
        return True

    def do(self, patient: Patient) -> None:
        for customer in range(1, self.count + 1):
            patient.sql("insert into outbox values (?, ?, null)", _place_order(patient, customer), time.time() - 3600)

    def mend(self, patient: Patient) -> None:
        pass


@dataclass(frozen=True)
class NewMarket:
    """The first order from a country whose tax is in the runbook, and not yet in the config."""

    country: str
    percent: float

    def possible(self, patient: Patient) -> bool:
        return not patient.sql("select 1 from customers where country = ?", self.country)

    def do(self, patient: Patient) -> None:
        insert = "insert into customers values (null, ?, ?, 'Retail') returning id"
        _place_order(patient, patient.sql(insert, f"Granite Bay Stores {self.country}", self.country)[0][0])

    def mend(self, patient: Patient) -> None:
        Edit("config/tax.json", "{\n", f'{{\n  "{self.country}": {self.percent},\n').do(patient)


@dataclass(frozen=True)
class MoveDatabase:
    """The data moves and gains an order, but its new path is mistyped. The old file would pass every check."""

    typed: str

    def possible(self, patient: Patient) -> bool:
        return not (patient.root / MOVED_DATABASE).exists() and "path = data/crm.db\n" in patient.read(APP_INI)

    def do(self, patient: Patient) -> None:
        shutil.copy(patient.database, patient.root / MOVED_DATABASE)
        _place_order(patient, 1)
        self._point(patient, self.typed)

    def mend(self, patient: Patient) -> None:
        self._point(patient, MOVED_DATABASE)

    def _point(self, patient: Patient, path: str) -> None:
        patient.write(APP_INI, re.sub(r"(?m)^path = .*", f"path = {path}", patient.read(APP_INI)))
