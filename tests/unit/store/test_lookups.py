"""What the pages ask of the store, on both databases."""

from mayday.store import lookups, sign_outs
from mayday.store.incident import incidents, learning
from mayday.store.tables import CaseFile, now
from tests.support.diagnoses import diagnosed
from tests.support.stored import note, opened


def test_a_search_reads_the_fix_the_diff_and_an_error_that_holds_a_nul(store):
    healed = opened(store)
    told = dict.fromkeys(["category", "signature", "error_signature", "summary", "cause", "investigator"], "")
    learning.file_case(store, CaseFile(incident_id=healed, service="shop", diff="new mode 100640", **told))
    incidents.record(store, healed, "end", note("resolved: chmod 640 .env", "resolved"))
    diagnosed(store, failing := opened(store), error="Größe \0 exceeded")

    def found(**asked):
        return [each.id for each in lookups.incidents(store, 10, **asked).found]

    assert found() == [failing, healed]
    assert found(search='CHMOD "mode 100640"') == found(status="resolved") == found(before=failing) == [healed]
    assert found(search="GRÖSSE") == found(layer="dependency") == found(status="open") == [failing]
    assert found(search="chmod", layer="dependency") == found(service="other") == []
    assert [case.incident_id for case in lookups.cases(store, ["chmod", healed], 10).found] == [healed]


def test_a_sign_out_is_kept_until_its_cookie_has_expired(store):
    for session, seconds in (("old", -5), ("new", 600), ("new", 600)):
        sign_outs.record(store, session, int(now().timestamp()) + seconds)
    assert sign_outs.among(store, ["old", "new", "other"]) == {"new"}
