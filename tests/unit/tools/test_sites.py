import importlib

import pytest

from mayday.config import LiveConfig
from mayday.state import State
from mayday.tools.resources.errors import Refused
from mayday.tools.server.sites import Sites
from tests.support.apps.shop import write_toml


def test_a_renamed_service_is_found_while_the_removal_of_its_old_name_is_held_back(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.import_module("mayday.config.load"), "REMOVAL_SECONDS", 600)
    config = LiveConfig(write_toml(tmp_path / "mayday.toml", [shop.settings()]))
    sites = Sites(config, State(tmp_path / "state").prepare())
    write_toml(config.path, [shop.settings(name="checkout")])
    assert sites.get("checkout").service.name == "checkout"
    assert [service.name for service in config.current.service] == ["shop"]
    with pytest.raises(Refused, match="there is no service named 'till'"):
        sites.get("till")
