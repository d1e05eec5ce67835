"""The repository that `[service.git]` names."""

import base64
import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from mayday.config.git import Git
from mayday.delivery.checkouts import Checkout
from mayday.delivery.errors import NotYet
from mayday.tools.resources.git.work_tree import GitError


@dataclass(frozen=True)
class Remote:
    settings: Git
    url: str = field(repr=False)
    branch: str | None  # None stands for the remote's default branch

    @classmethod
    def of(cls, settings: Git, checkout: Checkout) -> "Remote":
        url, branch, tree = settings.remote, settings.branch, checkout.tree
        if not re.search(r"[/:]", url):
            try:
                url = tree.text("remote", "get-url", "--push", url) if tree else ""
            except GitError:
                url = ""
            if not url:
                raise NotYet(f"{checkout.top} has no git remote named {settings.remote}; give its URL in [service.git]")
        if tree and not branch and (head := tree.read_head()[0]) and head.branch:
            upstream = tree.text("for-each-ref", "--format=%(upstream:remoteref)", head.branch)
            branch = (upstream or head.branch).removeprefix("refs/heads/")
        is_path = ":" not in url.partition("/")[0]
        return cls(settings, os.path.join(checkout.top, url) if is_path else url, branch)

    @property
    def token(self) -> str:
        return os.environ.get(self.settings.token_env, "").strip() if self.settings.forge else ""

    @property
    def repository(self) -> str:
        if self.settings.repository:
            return self.settings.repository
        path = urlsplit(self.url).path if "://" in self.url else self.url.partition(":")[2]
        names = path.strip("/").removesuffix(".git").split("/")
        if len(names) < 2:
            raise NotYet("the remote's URL names no repository; set `repository` in [service.git]")
        return "/".join(names if self.settings.forge == "gitlab" else names[-2:])

    @property
    def credentials(self) -> dict[str, str]:
        """Lets git use the token, for the forge's own address alone. In the environment, `ps` does not show it."""
        if not self.token or "@" in self.url:
            return {}
        api = urlsplit(self.settings.api_url)
        host = "github.com" if api.netloc == "api.github.com" else api.netloc
        login = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        return {
            "GIT_CONFIG_COUNT": "2",
            "GIT_CONFIG_KEY_0": f"http.{api.scheme}://{host}/.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {login}",
            "GIT_CONFIG_KEY_1": "http.followRedirects",
            "GIT_CONFIG_VALUE_1": "false",
        }
