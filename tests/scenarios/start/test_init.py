import re
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.config import load
from mayday.onboarding.init import folder, pages, runners
from mayday.rules.text.globs import first_match
from tests.support import PROJECT
from tests.support.ports import free_port

COMPOSE = 'services:\n  db:\n    ports: ["5432:5432"]\n  web:\n    ports:\n      - 127.0.0.1:8080:80\n'
RECREATE = "docker compose up --detach --force-recreate"
UNIT = "[Service]\nExecStart=/usr/bin/true\n"


def restart(unit):
    return f"sh -c systemctl reset-failed {unit}.service; systemctl restart {unit}.service"


def make(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def test_a_folder_is_sorted_and_the_result_is_observe_only(tmp_path, serve, terminal):
    names = """.env app.ini conf/a/b.yaml conf/settings.json app/views.py app/page.html [old]/x.py logs/app.log
        README.md docs/on-call.md package.json data/orders.json data/state.yaml node_modules/x/index.js env/pyvenv.cfg
        env/lib/x.py tests/test_views.py .git/config.ini compose.yaml""".split()  # noqa: SIM905
    root = make(tmp_path / 'Café "${shop}"', dict.fromkeys(names, ""))
    site = serve({"/": "<title>3 orders &amp; Corner Shop</title>"})
    assert terminal("init", root, "--url", site.url).code == 0
    (service,) = load(tmp_path / "mayday.toml").service
    assert (service.name, service.root) == ("Café-shop", root)
    assert set(service.config) == {".env", "app.ini", "conf/**/*.yaml", "conf/settings.json"}
    assert set(service.code) == {"app/**/*.py", "app/**/*.html", "[[]old]/**/*.py"}
    assert (service.logs[0], set(service.runbooks)) == ("logs/*.log", {"*.md", "docs/**/*.md"})
    assert set(service.policy.levels.values()) == {"never"}
    assert service.check[0].contains == "Corner Shop" and terminal("check").code == 0


def test_no_glob_takes_in_dependencies_or_data_and_a_doubtful_reload_is_a_comment(tmp_path, serve, terminal):
    names = ("web/index.js", "web/node_modules/x/i.js", "web/a/uploads/u.js", "web/.cache/c.js", "web/a/b.js")
    root = make(tmp_path / "shop", dict.fromkeys(names, "") | {"compose.yaml": COMPOSE})
    assert terminal("init", root, "--url", serve({"/": ""}).url).code == 0
    (service,) = load(tmp_path / "mayday.toml").service
    watched = [name for name in names if first_match(name, service.code) and not first_match(name, service.ignore)]
    assert watched == ["web/index.js", "web/a/b.js"]
    assert service.reload is None and "# No container publishes port" in (tmp_path / "mayday.toml").read_text()


def test_commands_that_send_no_notice_need_no_variable_of_a_notice(tmp_path, serve, terminal):
    assert terminal("init", tmp_path, "--url", serve({"/": ""}).url).code == 0
    with (tmp_path / "mayday.toml").open("a") as file:
        file.write('[[notify]]\nkind = "slack"\nurl = "${NO_SUCH_HOOK}"\n')
    assert terminal("check").code == 0
    assert "NO_SUCH_HOOK is not set" in terminal("up").text


def test_it_overwrites_nothing_not_even_through_a_link(tmp_path, serve, terminal):
    site = serve({"/": ""})
    (tmp_path / "mayday.toml").symlink_to("elsewhere")
    assert "exists" in terminal("init", tmp_path, "--url", site.url).text
    (tmp_path / "elsewhere").write_text("mine")
    assert terminal("init", tmp_path, "--url", site.url).code == 2
    assert (tmp_path / "elsewhere").read_text() == "mine" and not site.asked


def test_bad_arguments_are_named_and_a_service_that_is_down_is_a_warning(tmp_path, terminal):
    url = f"http://127.0.0.1:{free_port()}/"
    assert "is not a folder" in terminal("init", tmp_path / "absent", "--url", url).text
    assert "--url: a URL starts with http://" in terminal("init", tmp_path, "--url", "shop").text
    assert "--name: a name has" in terminal("init", tmp_path, "--url", url, "--name", "a b").text
    assert "it does not answer" in terminal("init", tmp_path, "--url", url).text
    assert tomllib.loads((tmp_path / "mayday.toml").read_text())["service"][0]["root"] == "."


def test_only_its_own_links_that_read_are_followed(serve):
    other = serve({"/": ""})
    links = f"""<a href="orders#top">Orders</a> <a href="/gone">Gone</a> <a href="/away">Away</a>
        <a href="/settings">Settings</a> <a href="{other.url}/">Other</a> <a href="{other.url[5:]}/">Other</a>
        <a href="/logout">x</a> <a href="/orders/1/%64elete">x</a> <a href="/clearCache">x</a> <a href="/?do=it">x</a>
        <a href="/bye"><b>Sign out</b></a> <a href="/bye">again</a> <a href="/a" data-turbo-method="post">x</a>
        <a href="/b" onclick="return ask()">x</a> <a href="/c" rel="nofollow">x</a> <a href="/d" hx-post="/d">x</a>
        <a href="/e"><img alt="Remove"></a> <a href="/all.zip">x</a> <a href="mailto:x">x</a> <a href="http://[">x</a>"""
    site = serve({"/": links, "/orders": "", "/settings": "", "/away": (302, "", {"Location": other.url})})
    assert [page.url.removeprefix(site.url) for page in pages.pages_of(site.url)] == ["", "/orders", "/settings"]
    assert site.asked == ["/", "/orders", "/gone", "/away", "/settings"] and not other.asked


def test_a_redirect_is_expected_and_its_page_is_checked_too(serve):
    many = "".join(f'<a href="/page{number}">x</a>' for number in range(500))
    site = serve({"/": (302, "", {"Location": "/login"}), "/login": many})
    assert [(page.url, page.status) for page in pages.pages_of(site.url)] == [
        (site.url, 302),
        (f"{site.url}/login", None),
    ]
    assert len(site.asked) == 1 + pages.MOST_LINKS


@given(st.lists(st.sampled_from(["/", "//", "\\", "@", ":", "80", ".", "..", "a", "http:", "https:", " ", "\t", "#"])))
def test_no_spelling_of_a_link_leaves_the_origin(pieces):
    found = pages.harmless_links("http://a/here/", f'<a href="{"".join(pieces)}">x</a>')
    assert all(pages.httpx2.URL(url).host == "a" and pages.httpx2.URL(url).port is None for url in found)


@pytest.mark.parametrize(
    ("files", "reload"),
    [
        ({"compose.yaml": COMPOSE, "nginx.conf": ""}, "docker compose up --detach --force-recreate --no-deps web"),
        ({"docker-compose.yml": "{ not: [yaml"}, "docker compose up --detach --force-recreate?"),
        ({"compose.yaml": COMPOSE.replace("5432:5432", "9000:8080")}, f"{RECREATE} --no-deps web"),
        ({"compose.yaml": COMPOSE.replace("8080", "9000")}, f"{RECREATE}?"),
        ({"compose.yaml": "services: {web: {}}"}, f"{RECREATE} --no-deps web"),
        ({"a-backup.service": UNIT + "Type=oneshot", "a.service": UNIT}, restart("a")),
        ({"a.service": UNIT, "b.service": UNIT + "Environment=PORT=8080"}, restart("b")),
        ({"a-worker.service": UNIT, "a.service": UNIT}, restart("a") + "?"),
        ({"deploy/shop.service": UNIT, "deploy/mayday.service": UNIT}, restart("shop")),
        ({"../units/till.service": UNIT + "WorkingDirectory=ROOT\n"}, restart("till")),
        ({"etc/shop.conf": "[program:web]\n[program:jobs]\n"}, "supervisorctl restart web jobs?"),
        ({"s.conf": "[group:shop]\nprograms = a, web\n[program:web]\n"}, "supervisorctl restart shop:web"),
        ({"s.conf": "[program:web]\nprocess_name = w%(process_num)s\n"}, "supervisorctl restart web:*"),
        ({"compose.yaml": "services: {web: {build: .}}"}, f"{RECREATE} --build --no-deps web"),
        ({"s.conf": "[supervisorctl]\r\n[program:web]\r\n"}, "supervisorctl -c ./s.conf restart web"),
        (
            {"conf/nginx.conf": ""},
            "sh -c nginx -p ROOT/ -c conf/nginx.conf -s reload || nginx -p ROOT/ -c conf/nginx.conf",
        ),
        ({"app.py": ""}, None),
    ],
)
def test_what_runs_a_service_is_recognised(tmp_path, files, reload):
    root = tmp_path / "shop"
    root.mkdir()
    make(root, {name: text.replace("ROOT", str(root)) for name, text in files.items()})
    runner = runners.recognise(root, folder.walk(root)[0], 8080, tmp_path / "units")
    assert (runner and " ".join(runner.reload).replace(str(root), "ROOT").replace("/usr/sbin/", "")) == (
        reload and reload.removesuffix("?")
    )
    assert not runner or bool(runner.doubt) == reload.endswith("?")


def test_the_compose_example_of_the_docs_is_what_init_writes(tmp_path, serve, terminal):
    example = (PROJECT / "docs/compose-example.md").read_text()
    compose, settings = (re.search(rf"(?s)```{kind}\n(.*?)```", example)[1] for kind in ("yaml", "toml"))
    site = serve({"/": "<title>Desk</title>"})
    files = dict.fromkeys((".env", "config/settings.yaml", "app/server.py"), "")
    root = make(tmp_path / "desk", files | {"compose.yaml": compose.replace(":8000:", f":{site.server_port}:")})
    assert terminal("init", root, "--url", site.url).code == 0
    shown = make(tmp_path, {"shown.toml": settings.replace("/srv/desk", str(root))}) / "shown.toml"
    (written,), (meant,) = load(tmp_path / "mayday.toml").service, load(shown).service
    assert (written.reload, written.logs, written.code) == (meant.reload, meant.logs, meant.code)
    assert (set(written.config), written.settle) == (set(meant.config), meant.settle)
