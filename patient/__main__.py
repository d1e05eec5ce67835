"""`python -m patient`: how `mayday demo` reaches the patient without importing it."""

import argparse
import json
import signal
import sys
from pathlib import Path

from patient.install import reset, running
from patient.instance import Patient, PatientError

IN_PLACE = 3


def _run(folder: Path) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup is respected
            signal.signal(number, lambda *_: sys.exit())
    with running(folder) as patient:
        print(patient.url, flush=True)
        sys.stdin.buffer.read()  # it ends when whoever started us does, even of SIGKILL


def _inject(folder: Path, name: str, seed: int) -> None:
    from patient.faults import InPlace, inject

    try:
        inject(Patient(folder), name, seed)
    except InPlace as error:
        print(error, file=sys.stderr)
        sys.exit(IN_PLACE)


def _list() -> None:
    from patient.faults import FAULTS

    keys = ("name", "title", "kind", "undoable", "cold")
    print(json.dumps([{key: getattr(fault, key) for key in keys} for fault in FAULTS.values()], indent=2))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m patient", description="A small CRM, and ways to break it.")
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("faults", help="list the faults, as JSON")
    for verb, text in {
        "run": "install a copy if need be, print its address, and run it until standard input ends",
        "reset": "put a copy back as it was installed",
        "inject": "break a copy",
    }.items():
        last = verbs.add_parser(verb, help=text)
        last.add_argument("folder", type=Path)
    last.add_argument("name")
    last.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    try:
        match given.verb:
            case "faults":
                _list()
            case "run":
                _run(given.folder)
            case "reset":
                reset(Patient(given.folder))
            case "inject":
                _inject(given.folder, given.name, given.seed)
    except (PatientError, OSError) as error:
        parser.exit(2, f"patient: {error}\n")


if __name__ == "__main__":
    main()
