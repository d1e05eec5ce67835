"""Cutting a fix down, against a service that heals when certain parts are in the fix."""

import asyncio

from hypothesis import given
from hypothesis import strategies as st

from mayday.rules.fixes.fix import RunAction
from mayday.rules.fixes.search import Search
from mayday.rules.investigation.hypothesis import Lead

PLACES = st.integers(0, 63)


def search(needed, named=(), hinted=()):
    """The parts of the cure, and the number of trials. A fix that is asked for twice is one trial."""
    tried = set()

    def numbers(fix):
        return frozenset(int(part.name) for part in fix.parts)

    async def probe(fix, final):
        tried.add(numbers(fix))
        return needed <= numbers(fix)

    pieces = [(RunAction(name=str(n)), Lead(named=n in named, hinted=n in hinted)) for n in range(64)]
    cure = asyncio.run(Search(pieces, probe, lambda: 100).run())
    return cure and numbers(cure), len(tried)


@given(st.sets(PLACES, min_size=1, max_size=4), st.sets(PLACES, max_size=2), st.sets(PLACES))
def test_the_cure_is_the_needed_parts_whatever_the_errors_point_at(needed, named, hinted):
    assert search(needed, named, hinted)[0] == needed


@given(PLACES, st.sets(PLACES, max_size=2), st.sets(PLACES))
def test_one_part_of_64_takes_at_most_nine_trials_even_when_the_errors_mislead(bad, named, hinted):
    assert search({bad}, named, hinted)[1] <= 9


@given(PLACES)
def test_a_named_file_narrows_the_search_to_its_own_edits(bad):
    assert search({bad}, hinted={bad}) == ({bad}, 1)
    assert search({bad}, hinted=range(bad % 8, 64, 8))[1] <= 5


def test_there_is_no_cure_where_the_whole_does_not_heal():
    assert search({64}, hinted={3}) == (None, 2)
