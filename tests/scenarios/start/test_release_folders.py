"""nginx, gunicorn and Django in release folders, from `init` to a healed bad deploy."""

import os

import pytest

from tests.support.apps.deploys import contents
from tests.support.apps.django_site import RELEASE
from tests.support.rig import Rig


@pytest.mark.slow
def test_a_bad_deploy_is_rolled_back_with_no_edit_but_the_policy(django_site, terminal, temporal, tmp_path, closing):
    site, settings = django_site, tmp_path / "mayday.toml"
    assert terminal("init", site.root, "--url", site.url).code == 0
    written, _, _ = settings.read_text().rpartition("[service.policy]")
    settings.write_text(f'{written}[service.policy]\ncode = "auto"\nsoak = "1s"\n')
    assert terminal("doctor").code == 0
    mayday = closing(Rig(settings, tmp_path / "state"))
    mayday.await_patrol()

    site.release("2", {"notes/views.py": RELEASE["notes/views.py"].replace('["milk", "eggs"]', "load_notes()")})
    releases = contents(site.root / "releases")
    site.switch("2")
    site.supervisorctl("restart", "desk:web")
    incident = mayday.await_status("resolved")
    assert os.readlink(site.root / "current") == "releases/1" and site.status("notes") == 200
    assert contents(site.root / "releases") == releases
    assert incident["diagnosis"]["layer"] == "deploy" and "load_notes" in incident["diagnosis"]["error"]
    assert "from releases/2 to releases/1" in incident["drift"]["text"]
