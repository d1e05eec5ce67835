import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.rules.deploys import blame, migrations
from mayday.rules.deploys.deploy import Commit
from mayday.rules.deploys.ties import TiedEdit, names_in, ties, with_tied_parts
from mayday.rules.diagnosis.clues import Clues
from mayday.rules.fixes.fix import Fix, Restore, part_id
from mayday.rules.investigation.hypothesis import Hypothesis, Lead


def tied(*pieces):
    sides = [{p.path: set() for p in pieces}, {p.path: set() for p in pieces}]
    for each in pieces:
        sides[0][each.path] |= names_in(each.now)
        sides[1][each.path] |= names_in(each.healthy)
    return ties(pieces, *sides)


def edit(path, now, healthy="", shared=True, **more):
    return TiedEdit(path, now.splitlines(), healthy.splitlines(), is_code=True, is_shared=shared, **more)


@pytest.mark.parametrize(
    ("first", "second", "needs"),
    [
        (edit("a.py", "rank = Field()"), edit("b.py", "order('rank')", "order()"), [{1}, set()]),
        (edit("a.py", "rank = Field()"), edit("b.py", "create(\nrank=1,\n)"), [{1}, set()]),
        (edit("a.js", "export function slug() {}"), edit("b.js", "import { slug } from './a'"), [{1}, set()]),
        (edit("a.py", "import json"), edit("a.py", "json.dumps(1)"), [{1}, set()]),
        (edit("tools.py", "pass", whole_file=True), edit("b.py", "import tools"), [{1}, set()]),
        (edit("a.py", "def new():", "def old():"), edit("b.py", "new()", "old()"), [{1}, {0}]),
        # The same word means something else in each of these.
        (edit("a.py", "rank = 1", shared=False), edit("b.py", "print(rank)"), [set(), set()]),
        (edit("a.py", "def top():\n    rank = 1"), edit("b.py", "print(rank)"), [set(), set()]),
        (edit("a.py", "rank = 1"), edit("b.py", "rank = 2"), [set(), set()]),
        (edit("a.py", "rank = 1"), edit("b.py", "# rank"), [set(), set()]),
        (edit("a.py", "rank = 2", "rank = 1"), edit("b.py", "print(rank)"), [set(), set()]),
        (edit("a.py", "import json"), edit("b.py", "json.dumps(1)"), [set(), set()]),
    ],
)
def test_an_edit_is_tied_to_those_that_use_what_it_defines(first, second, needs):
    assert tied(first, second) == needs


@given(st.lists(st.sets(st.integers(0, 5)), min_size=6, max_size=6), st.sets(st.integers(0, 5), min_size=1))
def test_a_cut_grows_to_all_that_it_needs_and_no_more(needs, cut):
    parts = [Restore(path=str(at), base=None, source=None) for at in range(6)]
    leads = tuple(Lead(needs=tuple(part_id(parts[at]) for at in each)) for each in needs)
    whole = Hypothesis(investigator="changes", cause="", confidence=1, fix=Fix(parts=tuple(parts)), leads=leads)
    reached = set(cut)
    for _ in parts:
        reached = reached.union(*(needs[at] for at in reached))
    grown = with_tied_parts(Fix(parts=tuple(parts[at] for at in cut)), whole)
    assert sorted(int(part.path) for part in grown.parts) == sorted(reached)


@pytest.mark.parametrize(
    ("error", "name"),
    [
        ("sqlite3.OperationalError: no such column: shop_order.rank", "rank"),
        ("table shop_order has no column named rank", "rank"),
        ('ERROR: column "rank" of relation "orders" does not exist', "rank"),
        ('PG::UndefinedTable: ERROR:  relation "tags" does not exist', "tags"),
        ("SQLSTATE[42S22]: 1054 Unknown column 'orders.rank' in 'field list'", "rank"),
        ("Table 'shop.tags' doesn't exist", "tags"),
    ],
)
def test_each_database_names_what_it_lacks(error, name):
    assert migrations.missing_names(error) == [name]


@pytest.mark.parametrize(
    ("path", "source", "name", "creates"),
    [
        ("shop/migrations/0002_a.py", "migrations.AddField(\n'order',\nname='buyer')", "buyer_id", True),
        ("shop/migrations/0002_a.py", "migrations.CreateModel(name='Tag')", "shop_tag", True),
        ("shop/migrations/0002_a.py", "migrations.RemoveField('order', 'rank')", "rank", False),
        ("shop/migrations/0002_a.py", "RenameField(old_name='rank', new_name='place')", "place", True),
        ("shop/migrations/0002_a.py", "RenameField(old_name='rank', new_name='place')", "rank", False),
        ("alembic/versions/ab12_a.py", "op.add_column('t', Column('rank'))\nop.drop_column('t', 'rank')", "rank", True),
        ("db/migrate/2026_a.rb", "rename_column :orders, :rank, :place", "place", True),
        ("db/migrate/2026_a.rb", "rename_column :orders, :rank, :place", "rank", False),
        ("database/migrations/2026_a.php", "Schema::table('t', fn($t) => $t->integer('rank'));", "rank", True),
        ("migrations/V2__a.sql", "ALTER TABLE t RENAME COLUMN rank TO place;", "rank", False),
        ("migrations/V2__a.sql", "ALTER TABLE t ADD ranking int;", "rank", False),
    ],
)
def test_a_migration_is_pending_only_if_it_brings_what_is_missing(path, source, name, creates):
    assert migrations.creates(migrations.migration_at(path), source, name) == creates


def test_the_commit_that_the_evidence_points_at_is_named_and_a_tie_names_none():
    one = Commit("1", "One", frozenset({"app.py"}), frozenset({"page_size"}))
    two = Commit("2", "Two", frozenset({"app.py"}), frozenset({"footer"}))
    assert blame.suspect([one, two], 2, [], Clues(("KeyError: 'page_size'",))).commit == one
    assert blame.suspect([one, two], 2, [("app.py:3", "2")], Clues(("app.py:3: division by zero",))).commit == two
    assert blame.suspect([one, two], 2, [], Clues(("app.py:3: division by zero",))) is None
