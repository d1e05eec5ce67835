import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from mayday.config.git import Git
from mayday.delivery.checkouts import Checkout
from mayday.delivery.errors import NotYet
from mayday.delivery.forges import open_once
from mayday.delivery.remote import Remote
from mayday.onboarding.doctor import repository
from mayday.rules.delivery import request
from mayday.rules.delivery.drift import Branch, Drift
from mayday.rules.diagnosis.diagnosis import Diagnosis
from tests.support.servers.forges import FORGE_TOKEN, SmallForge

BRANCH = Branch(name="mayday/notes-1", target="main")


def remote_of(url="git@host:dev/notes.git", **keys):
    return Remote.of(Git(remote=url, **keys), Checkout(Path("/absent")))


@pytest.mark.parametrize("kind", ["github", "gitlab"])
def test_one_request_is_opened_although_its_answer_is_lost(closing, monkeypatch, kind):
    forge = closing(SmallForge())
    remote, forge.losing = remote_of(forge=kind, api=forge.api), 1
    with pytest.raises(NotYet, match="MAYDAY_FORGE_TOKEN holds no token"):
        open_once(remote, BRANCH, "Title", "Text")
    monkeypatch.setenv("MAYDAY_FORGE_TOKEN", "wrongtoken")
    with pytest.raises(NotYet, match="401") as refusal:
        open_once(remote, BRANCH, "Title", "Text")
    assert "wrongtoken" not in str(refusal.value)
    monkeypatch.setenv("MAYDAY_FORGE_TOKEN", FORGE_TOKEN)
    with pytest.raises(NotYet, match="502"):
        open_once(remote, BRANCH, "Title", "Text")
    assert open_once(remote, BRANCH, "Title", "Text") == f"{forge.api}/1"
    assert forge.opened == [{"source": "mayday/notes-1", "target": "main", "title": "Title", "text": "Text"}]
    assert open_once(remote, Branch(name="mayday/notes-2", target="main"), "Title", "Text") == f"{forge.api}/2"


def test_a_page_that_is_no_api_is_named(serve, monkeypatch):
    monkeypatch.setenv("MAYDAY_FORGE_TOKEN", FORGE_TOKEN)
    site = serve({"/repos/dev/notes/pulls?state=all&limit=50&page=1": "<html>"})
    with pytest.raises(NotYet, match="correct `api`"):
        open_once(remote_of(forge="gitea", api=site.url), BRANCH, "Title", "Text")


@pytest.mark.parametrize(
    ("kind", "url", "expected"),
    [
        ("github", "git@host:dev/notes.git", "dev/notes"),
        ("github", "https://me:word@host/under/dev/notes/", "dev/notes"),
        ("gitlab", "ssh://git@host:2222/team/web/notes.git", "team/web/notes"),
    ],
)
def test_the_repository_is_read_from_the_remote(kind, url, expected):
    assert remote_of(url, forge=kind).repository == expected


@pytest.mark.parametrize("keys", [{"remote": "--upload-pack=x"}, {"forge": "gitea"}, {"repository": "a/b"}])
def test_settings_that_cannot_work_are_refused(keys):
    with pytest.raises(ValidationError):
        Git(**keys)


def test_doctor_reads_the_remote_and_the_forge(production, closing, monkeypatch):
    forge = closing(SmallForge())
    live = production(git={"forge": "github", "api": forge.api, "repository": "dev/notes"})
    assert [each.level for each in repository.examine(live.site)] == ["ok", "fail"]
    monkeypatch.setenv("MAYDAY_FORGE_TOKEN", FORGE_TOKEN)
    assert [each.level for each in repository.examine(live.site)] == ["ok", "ok"] and not forge.opened
    live.origin.folder.rename(live.origin.folder.with_name("gone"))
    assert [each.level for each in repository.examine(live.site)] == ["fail"]


@given(st.lists(st.sampled_from(["```", "`", "\n", "\r", "/merge", "@all", " ", "~~~"])).map("".join))
def test_outside_text_never_leaves_its_code_block(text):
    drift = Drift(incident="notes-1", op="", since=0, summary=text, branch=BRANCH)
    written = request.description(drift, Diagnosis(layer="deploy", summary=text, error=text), [text])
    outside = re.sub(r"(?ms)^(`{3,})text\n.*?^ {0,3}\1`* *$", "", written)
    assert "/merge" not in outside and "@all" not in outside and "was not trialled" in outside
    assert not re.search(r"(?m)^/", written)
