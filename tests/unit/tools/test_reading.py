import pytest

from mayday.tools.reading import inspecting, searching
from mayday.tools.resources.errors import Refused
from tests.support.apps.shop import SECRET

METRICS = '# TYPE pool_used gauge\npool_used{pool="main"} 5\npool_wait NaN\n'


@pytest.fixture
def site(shop, open_site):
    return open_site(shop.settings())


def test_config_and_code_are_read_in_bounded_windows_without_secrets(shop, site):
    shop.write("app/long.txt", ("word " * 500 + "\n") * 1000)
    assert inspecting.config_read(site, "conf/app.conf", line=3, count=1).lines == ("backend = good",)
    assert inspecting.config_read(site, "conf/app.conf").lines[4].startswith("password = [secret:")
    assert any("page_size" in line for line in inspecting.config_read(site).lines)
    long = inspecting.code_read(site, str(shop.root / "app/long.txt"), count=10**6)
    assert (len(long.lines), long.total_lines) == (inspecting.MOST_LINES, 1000)
    assert max(map(len, long.lines)) <= inspecting.LINE_CHARS


@pytest.mark.parametrize("path", ["app/view.txt", "ctl", "../mayday.toml", "conf/out", "conf/absent", "conf/\0"])
def test_only_the_declared_files_are_read(shop, site, path):
    (shop.root / "conf/out").symlink_to("../../mayday.toml")
    with pytest.raises(Refused):
        inspecting.config_read(site, path)


def test_metrics_are_filtered_and_bounded(shop, open_site, serve):
    many = "".join(f'requests_total{{path="/{number}"}} 1\n' for number in range(500))
    endpoint = serve({"/metrics": METRICS + many})
    site = open_site(shop.settings(metrics=f"{endpoint.url}/metrics"))
    assert inspecting.metrics_query(site, "pool").samples == {'pool_used{pool="main"}': 5}
    found = inspecting.metrics_query(site, "requests")
    assert found.more and len(found.samples) == inspecting.MOST_SAMPLES


@pytest.mark.parametrize("page", [(503, "", {}), "<html>Sign in</html>", 'a{b="c 1\n', "{\n", "# TYPE\na b c d\n"])
def test_a_page_that_holds_no_metrics_is_refused_with_the_cause(shop, open_site, serve, page):
    with pytest.raises(Refused, match="the metrics cannot be read"):
        inspecting.metrics_query(open_site(shop.settings(metrics=serve({"/": page}).url)))


def test_the_database_is_inspected_without_sql_or_secrets(shop, site):
    shop.sql("insert into settings values ('api_token', 'tok-55aa77bb')")
    shop.sql('create table "order" (id integer, password text, note text)')
    shop.sql(
        "with recursive n(i) as (select 1 union all select i + 1 from n where i < 99)"
        " insert into \"order\" select i, 'hunter2', ? from n",
        f"{SECRET} " + "long " * 500,
    )
    before = (shop.root / "shop.db").read_bytes()
    assert ("settings", "name, value") in inspecting.database_inspect(site).rows
    found = inspecting.database_inspect(site, "order", limit=10**6)
    assert (len(found.rows), found.total) == (inspecting.MOST_ROWS, 99) and len(found.rows[0][2]) <= 200
    assert inspecting.database_inspect(site, "order", "id", "7").total == 1
    assert inspecting.database_inspect(site, "order", "note", "it's").total == 0
    shown = f"{found}{inspecting.database_inspect(site, 'settings')}"
    assert not any(secret in shown for secret in (SECRET, "hunter2", "tok-55aa77bb"))
    for wrong in ({"table": "orders"}, {"table": "order", "column": "total"}):
        with pytest.raises(Refused, match="there are: "):
            inspecting.database_inspect(site, **wrong)
    assert (shop.root / "shop.db").read_bytes() == before


def test_runbooks_are_ranked_and_any_query_is_only_words(shop, site):
    others = "".join(f"# Topic {number}\r\nThe queue is mentioned. {'Filler. ' * 400}\r\n" for number in range(9))
    shop.write("docs/other.md", others.encode("utf-16"))
    found = searching.runbook_search(site, 'the "queue" NEAR( jams* AND').passages
    assert [each.path for each in found] == ["docs/runbook.md", "docs/other.md", "docs/other.md"]
    assert found[0].heading == "Jammed queue" and len(found[1].text) <= 1200
    assert not searching.runbook_search(site, "?!").passages
