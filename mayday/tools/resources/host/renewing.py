"""Reloads a service that still serves an expired certificate, while its settings name a newer one."""

from collections.abc import Sequence

from mayday.rules.host.wording import date
from mayday.tools.probes.host import certificates
from mayday.tools.resources.errors import Stale
from mayday.tools.resources.host import paths
from mayday.tools.resources.host.remedy import Remedy
from mayday.tools.site import Site


class LoadCertificate(Remedy):
    name = "load-certificate"
    reload = "always"

    path: str
    newer: certificates.Certificate

    @property
    def title(self) -> str:
        return f"reload, to serve the renewed certificate at {self.subject}"

    @property
    def lasting_cure(self) -> str:
        return "Make the renewal job reload the service, as certbot does with `--deploy-hook`."

    @property
    def paths(self) -> Sequence[str]:
        return [self.path]

    def shown(self, site: Site) -> list[str]:
        return [f"{paths.short(site, self.path)} is valid until {date(self.newer.until)}. No file is changed."]

    def check(self, site: Site) -> None:
        if certificates.on_disk(self.path) != self.newer or not self.newer.is_valid or not site.service.reload:
            raise Stale(f"{self.path} no longer holds that certificate, or the service has no reload")

    def act(self, site: Site) -> None:
        """The reload that follows is the whole remedy."""
