"""Writes mayday.toml, and holds what the headline parts put in it."""

import json
from collections.abc import Mapping

# Mayday's defaults. The headline parts give them to its peers, and never write them in mayday.toml.
INTERVAL, CHECK_TIMEOUT = 5, 2
RIGHTS = {"action": "auto", "code": "auto", "rollback": "auto"}  # without these, Mayday would wait for a person
GRANTED = ", ".join(f'`policy.{key} = "{level}"`' for key, level in RIGHTS.items())


def _value(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_value(item)}' for key, item in value.items())} }}"
    return f"[{', '.join(map(_value, value))}]" if isinstance(value, list) else json.dumps(value)


def toml_table(name: str, keys: Mapping[str, object]) -> str:
    """One `[[name]]` table. A key given as None is left out."""
    lines = (f"{key} = {_value(value)}\n" for key, value in keys.items() if value is not None)
    return f"[[{name}]]\n{''.join(lines)}"
