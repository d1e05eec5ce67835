import pytest

from mayday.rules.renewals import SHARE_OF_A_CORE, Renewals


def simulated(services, cost, seconds=3000):
    """Patrols every 5 s. Returns the number of renewals in each minute."""
    renewals, learned_at, counts = Renewals(), {}, [0] * (seconds // 60)
    for now in range(0, seconds, 5):
        for name in (f"service-{number}" for number in range(services)):
            if name not in learned_at or renewals.is_due(name, now - learned_at[name]):
                renewals.note(name, cost)
                counts[now // 60] += name in learned_at
                learned_at[name] = now
    return counts


@pytest.mark.parametrize(("services", "cost"), [(1, 5), (20, 0.03)])
def test_a_few_services_are_renewed_once_a_minute(services, cost):
    assert set(simulated(services, cost)[1:]) == {services}


def test_many_services_share_a_small_part_of_a_core_evenly():
    counts = simulated(200, 0.03)
    assert sum(counts) * 0.03 / 3000 == pytest.approx(SHARE_OF_A_CORE, rel=0.1)
    assert max(counts) < 2 * min(counts)


def test_no_service_waits_for_over_ten_minutes():
    assert sum(simulated(200, 1)[-10:]) == 200
