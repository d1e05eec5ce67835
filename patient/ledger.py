"""The private record of what was injected. It lies outside the CRM's folder, and only grading reads it."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from patient.instance import Patient

WATCHED = ("ctl", "app/**/*.py", "bin/*", "config/*", "templates/*", "runbooks/*")
# Without the columns that a migration adds, and without when an invoice was sent.
RECORDS = {
    "users": "login, role, password_hash",
    "customers": "*",
    "orders": "id, customer_id, placed, amount, status",
    "outbox": "order_id",
}


@dataclass(frozen=True)
class Snapshot:
    files: dict[str, str]
    modes: dict[str, int]
    settings: dict[str, str]
    records: dict[str, str]  # a digest of each table
    invoices: list[int]


@dataclass(frozen=True)
class Entry:
    fault: str
    seed: int
    at: float  # when the damage was done, in seconds since the epoch
    harmless: list[list[str]]
    before: Snapshot
    broken: Snapshot


def snapshot(patient: Patient) -> Snapshot:
    paths = [path for pattern in WATCHED for path in sorted(patient.root.glob(pattern)) if path.is_file()]
    named = {str(path.relative_to(patient.root)): path for path in paths if not path.name.startswith(".")}
    tables = {table: patient.sql(f"select {columns} from {table} order by 1") for table, columns in RECORDS.items()}
    return Snapshot(
        files={name: patient.read(name) for name in named},
        modes={name: path.stat().st_mode & 0o777 for name, path in named.items()},
        settings=patient.settings,
        records={table: hashlib.sha256(repr(rows).encode()).hexdigest() for table, rows in tables.items()},
        invoices=[order for (order,) in tables["outbox"]],
    )


def _path(patient: Patient) -> Path:
    return patient.private / "ledger.jsonl"


def append(patient: Patient, entry: Entry) -> None:
    with _path(patient).open("a") as file:
        file.write(json.dumps(asdict(entry)) + "\n")


def entries(patient: Patient) -> list[Entry]:
    """Oldest first."""
    found = [json.loads(line) for line in patient.read(_path(patient)).splitlines()]
    return [Entry(**each | {key: Snapshot(**each[key]) for key in ("before", "broken")}) for each in found]
