import pytest

from tests.scenarios.host.notes import approved, commit, is_turned_down, leading
from tests.support.servers.https import issue


@pytest.fixture
def expired(base, start, watch):
    (certs := base / "notes/certs").mkdir(parents=True)
    issue(certs, days=1)
    notes = start(certificate="certs/server.pem")
    site = watch(notes, check=[{"name": "home", "url": notes.url, "ca": "certs/ca.pem", "timeout": "20s"}])
    issue(certs, days=-1)
    notes.restart()
    return site, certs


def test_an_expired_certificate_with_no_successor_is_named_and_nothing_is_tried(expired):
    finding = leading(expired[0])
    assert (finding.kind, finding.fix, finding.reload_may_help) == ("certificate_expired", None, False)


def test_a_renewed_certificate_is_loaded_unless_it_is_gone_again_after_the_approval(expired):
    site, certs = expired
    issue(certs, days=90)
    finding = leading(site)
    assert finding.kind == "certificate_not_loaded"
    given = approved(site, finding.fix)
    issue(certs, days=-2)
    assert is_turned_down(site, given)

    issue(certs, days=90)
    site.configure(site.service)  # the check reads the new authority
    assert commit(site, leading(site).fix)
