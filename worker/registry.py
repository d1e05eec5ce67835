"""Every workflow and activity, found where it is defined."""

import importlib
import pkgutil
from typing import Any


def _defined_in(package: str, marker: str) -> list[Any]:
    names = [found.name for found in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")]
    return [
        thing
        for name in names
        for thing in vars(importlib.import_module(name)).values()
        if getattr(thing, "__module__", None) == name and marker in getattr(thing, "__dict__", ())
    ]


def workflows() -> list[type]:
    return _defined_in("workflows", "__temporal_workflow_definition")


def workflows_by_name() -> dict[str, type]:
    return {vars(each)["__temporal_workflow_definition"].name: each for each in workflows()}


def activities() -> list[Any]:
    return _defined_in("activities", "__temporal_activity_definition")
