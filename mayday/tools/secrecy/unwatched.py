"""A log can repeat a secret that no watched file holds, so the vault learns those from the places around them."""

import contextlib
import os
from pathlib import Path
from urllib.parse import parse_qsl, quote_plus

from mayday.config import Service
from mayday.config.check import Check, CheckStep
from mayday.tools.secrecy.vault import Vault

LARGEST_ENV_FILE = 4 << 20


def learn_unwatched_secrets(vault: Vault, service: Service, config_path: Path) -> None:
    for path in {*service.root.glob(".env*"), *service.root.glob("*.env"), config_path}:
        with contextlib.suppress(OSError):
            if path.is_file() and path.stat().st_size <= LARGEST_ENV_FILE:
                vault.learn_file(path.name, path.read_bytes(), "config")
    for name, value in os.environ.items():
        vault.learn_value("", name, value)
    if service.git:  # its variable may have a name that does not mark it as a secret
        vault.learn_value("", "token", os.environ.get(service.git.token_env, "").strip())
        vault.learn_line("", service.git.remote)
    for check in service.check:
        requests: list[Check | CheckStep] = [check, *check.step]
        for request in requests:
            vault.learn_line("", "\n".join([request.url or "", request.body or "", *check.repeat]))
            for name, value in request.headers.items():
                vault.learn_line("", f"{name}: {value}")
            for name, value in [*request.form.items(), *parse_qsl(request.body or "")]:
                for spelling in {value, quote_plus(value)}:
                    vault.learn_value("", name.rstrip("]"), spelling)
    vault.learn_line("", "\n".join(service.datastores))
    for command in service.commands:
        vault.learn_line("", " ".join(command), "output")
    vault.learn_line("", service.database.url if service.database else "")
