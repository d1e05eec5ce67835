"""The `[service.git]` table."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mayday.config.fields import Table, Url

PUBLIC_APIS = {"github": "https://api.github.com", "gitlab": "https://gitlab.com/api/v4"}


class Git(Table):
    remote: Annotated[str, Field(pattern=r"^[^-\s][^\n]*$", repr=False)] = "origin"
    """A remote of the service's work tree, or a URL."""
    branch: Annotated[str, Field(pattern=r"^\w[^\s:~^?*\[\\]*$")] | None = None
    """The branch that fixes are meant for; by default the work tree's, or else the remote's default branch."""
    forge: Literal["github", "gitlab", "gitea"] | None = None
    """With it, each branch gets a pull request."""
    api: Url | None = None
    """The forge's API, such as https://git.example.org/api/v1; by default that of github.com or gitlab.com."""
    repository: Annotated[str, Field(pattern=r"^\w[\w.-]*(/[\w.-]*\w[\w.-]*)+$")] | None = None
    """As OWNER/NAME; by default it is read from the remote's URL."""
    token_env: str = "MAYDAY_FORGE_TOKEN"
    """The environment variable that holds the forge's token."""

    @model_validator(mode="after")
    def _forge_is_whole(self) -> Self:
        if not self.forge and (self.api or self.repository):
            raise ValueError('api and repository need a forge: "github", "gitlab" or "gitea"')
        if self.forge and not self.api_url:
            raise ValueError(f"{self.forge} needs api, such as https://git.example.org/api/v1")
        return self

    @property
    def api_url(self) -> str:
        """It never comes from the remote's URL, or whoever can edit .git/config could send the token elsewhere."""
        return (self.api or PUBLIC_APIS.get(self.forge or "", "")).rstrip("/")
