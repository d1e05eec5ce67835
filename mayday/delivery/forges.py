"""Opens a pull request on GitHub, GitLab or Gitea. Nothing here can merge one."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlsplit

import httpx2

from mayday.delivery.errors import NotYet
from mayday.delivery.remote import Remote
from mayday.rules.delivery.drift import Branch

SECONDS = 30
GITEA_PAGES = 10


class Forge(ABC):
    def __init__(self, remote: Remote, http: httpx2.Client) -> None:
        self.http, self.repository, self._token = http, remote.repository, remote.token

    @abstractmethod
    def find(self, branch: Branch) -> str | None:
        """Returns the address of the branch's request. One that was closed or merged counts too."""

    @abstractmethod
    def create(self, branch: Branch, title: str, text: str) -> str: ...

    def ask(self, method: str, path: str, **more: Any) -> Any:
        response = self.http.request(method, path, **more)
        if not response.is_success:
            raise NotYet(
                f"the forge answers {response.status_code}: {' '.join(response.text.replace(self._token, '').split())}"
            )
        return response.json()


class GitHub(Forge):
    def find(self, branch: Branch) -> str | None:
        wanted = {"head": f"{self.repository.partition('/')[0]}:{branch.name}", "state": "all"}
        return _address_among(self.ask("GET", f"/repos/{self.repository}/pulls", params=wanted), branch)

    def create(self, branch: Branch, title: str, text: str) -> str:
        body = {"head": branch.name, "base": branch.target, "title": title, "body": text}
        return str(self.ask("POST", f"/repos/{self.repository}/pulls", json=body)["html_url"])


class Gitea(GitHub):
    def find(self, branch: Branch) -> str | None:
        """Gitea cannot filter its list by the branch. It lists the newest first."""
        for page in range(1, GITEA_PAGES + 1):
            wanted = {"state": "all", "limit": 50, "page": page}
            listed = self.ask("GET", f"/repos/{self.repository}/pulls", params=wanted)
            if (found := _address_among(listed, branch)) or not listed:
                return found
        return None


def _address_among(requests: list[dict[str, Any]], branch: Branch) -> str | None:
    """Once a branch is deleted, Gitea keeps its name in `label` alone."""
    ours = (each for each in requests if branch.name in (each["head"]["ref"], each["head"].get("label")))
    return next((str(each["html_url"]) for each in ours), None)


class GitLab(Forge):
    @property
    def _path(self) -> str:
        return f"/projects/{quote(self.repository, safe='')}/merge_requests"

    def find(self, branch: Branch) -> str | None:
        listed = self.ask("GET", self._path, params={"source_branch": branch.name, "state": "all"})
        return next((str(each["web_url"]) for each in listed if each["source_branch"] == branch.name), None)

    def create(self, branch: Branch, title: str, text: str) -> str:
        body = {"source_branch": branch.name, "target_branch": branch.target, "title": title, "description": text}
        return str(self.ask("POST", self._path, json=body)["web_url"])


FORGES: dict[str, type[Forge]] = {"github": GitHub, "gitlab": GitLab, "gitea": Gitea}


@contextlib.contextmanager
def reached(remote: Remote) -> Iterator[Forge]:
    settings = remote.settings
    assert settings.forge
    if not remote.token or not (remote.token.isascii() and remote.token.isprintable()):
        raise NotYet(f"the environment variable {settings.token_env} holds no token; set it, and restart Mayday")
    headers = {"Authorization": f"Bearer {remote.token}", "Accept": "application/json", "User-Agent": "mayday"}
    try:
        with httpx2.Client(base_url=settings.api_url, headers=headers, timeout=SECONDS) as http:
            yield FORGES[settings.forge](remote, http)
    except httpx2.HTTPError as error:
        raise NotYet(f"the forge does not answer: {error or type(error).__name__}") from None
    except (ValueError, LookupError, TypeError):
        raise NotYet(f"the answer is not that of {settings.forge}'s API; correct `api` in [service.git]") from None


def open_once(remote: Remote, branch: Branch, title: str, text: str) -> str:
    """Returns the request's address. It looks first, because an earlier attempt may have lost only the answer."""
    with reached(remote) as forge:
        address = forge.find(branch) or forge.create(branch, title, text)
        if urlsplit(address).scheme not in ("http", "https") or not address.isprintable():  # the page links to it
            raise ValueError(address)
    return address
