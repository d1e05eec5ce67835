import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.rules.alerts import LONGEST_READ, LONGEST_TEXT, Sent

SECRET = "s3cr3tCanary77"
FIELDS = st.dictionaries(st.sampled_from(["alertname", "summary", "description"]) | st.text(), st.text(), max_size=5)


@given(FIELDS, FIELDS)
def test_any_alert_is_one_short_printable_line_and_the_order_of_labels_does_not_matter(labels, annotations):
    report = Sent(labels=labels, annotations=annotations).report()
    assert report.text.isprintable()
    assert 0 < len(report.text) <= LONGEST_TEXT
    assert Sent(labels=dict(reversed(labels.items()))).report().key == report.key


@pytest.mark.parametrize(
    "fields",
    [
        {"labels": {"db_password": f"two words {SECRET}"}},
        {"labels": {"instance": f"postgres://app:{SECRET}@db/shop"}},
        {"annotations": {"summary": f"login failed\nAuthorization: Bearer {SECRET}"}},
        {"annotations": {"summary": f"password: |\n  {SECRET}"}},
        {"annotations": {"description": ("x " * 2000)[: LONGEST_READ - 30] + f" postgres://app:{SECRET}@db/shop"}},
    ],
)
def test_what_looks_like_a_secret_is_hidden(fields):
    assert SECRET[:6] not in Sent(**fields).report().text
