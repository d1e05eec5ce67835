"""`init` reads the process behind the URL, and `doctor` tests what it wrote."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from mayday.config import load
from mayday.onboarding.doctor import placement, rights
from mayday.onboarding.init import managers, nginx, running
from mayday.rules.text.globs import first_match
from tests.support.ports import free_port
from tests.support.waiting import until


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts a shell script first on PATH, in place of a program whose daemon a test may not ask."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")

    def put(name, script):
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)

    return put


def told(findings):
    return "\n".join(f"{each.level} {each.text}" for each in findings)


@pytest.mark.slow
def test_the_program_behind_nginx_is_found_and_its_reload_starts_it_alone(django_site, terminal, tmp_path):
    site = django_site
    said = terminal("init", site.root / "current", "--url", site.url)
    assert "behind nginx" in said.text and f"in {site.root}/releases/1" in said.text
    (service,) = load(tmp_path / "mayday.toml").service
    assert (service.root, service.code) == (site.root, ("current/notes/**/*.py",))
    assert "current/.env" in service.config
    assert service.reload == ("supervisorctl", "-c", str(site.etc / "supervisord.conf"), "restart", "desk:web")
    assert first_match("shared/log/web.out", service.logs) and str(site.etc / "error.log") in service.logs

    doctor = terminal("doctor", "--no-notices").text
    assert "0 failed" in doctor and "status desk:web` works" in doctor and "release folders:" in doctor
    assert f"current/.env is really {site.root}/shared/.env" in doctor and "test_views" not in doctor

    jobs = site.supervisorctl("pid", "desk:jobs")
    site.supervisorctl("stop", "desk:web")
    subprocess.run(service.reload, check=True, capture_output=True)
    site.await_serving()
    assert site.supervisorctl("pid", "desk:jobs") == jobs

    settings = tmp_path / "mayday.toml"
    settings.write_text(settings.read_text().replace('"desk:web"', '"web"').replace('code = "never"', 'code = "auto"'))
    assert "FAIL  desk: reload" in terminal("doctor", "--no-notices").text


@pytest.mark.parametrize(
    ("group", "reload"),
    [
        ("/system.slice/till.service", "systemctl reset-failed till.service; systemctl restart till.service"),
        ("/user.slice/user@7.service/app.slice/a.service", "systemctl --user restart a.service"),
        ("/user.slice/user-7.slice/session-3.scope", None),
        ("/system.slice/cron.service", None),
    ],
)
def test_the_unit_is_read_from_the_process(tmp_path, monkeypatch, group, reload):
    port = free_port()
    command = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", str(port)]
    with (tmp_path / "out").open("w") as out, subprocess.Popen(command, cwd=tmp_path, stdout=out, stderr=out) as server:
        try:
            found = until(lambda: running.find(tmp_path, f"http://127.0.0.1:{port}/"))
            monkeypatch.setattr(managers, "cgroup", lambda pid: group if pid == server.pid else "/")
            runner = managers.manager_of(found, tmp_path, port)
        finally:
            server.terminate()
    assert (found.process.pid, found.folder, found.logs) == (server.pid, tmp_path, (tmp_path / "out",))
    assert runner.reload[2].endswith(reload) if reload else runner is None


def test_a_compose_service_is_recreated_from_the_files_that_started_it(tmp_path, stand_in):
    (tmp_path / "base.yml").write_text("services: {web: {build: .}, db: {}}")
    labels = {"project": "desk", "service": "web", "project.working_dir": str(tmp_path)}
    labels |= {"project.config_files": f"{tmp_path}/base.yml,live.yml", "project.environment_file": "/etc/desk.env"}
    inspected = shlex.quote(json.dumps({f"com.docker.compose.{key}": value for key, value in labels.items()}))
    listed = "d0 0.0.0.0:9000->8080/tcp\\nab12 127.0.0.1:8080->80/tcp\\n"
    stand_in("docker", f'case "$1 $4" in ps*) printf "{listed}";; "inspect ab12") echo {inspected};; esac')
    assert " ".join(managers.compose_publishing(8080, tmp_path).reload).replace(str(tmp_path), "ROOT") == (
        "docker compose --project-name desk --project-directory ROOT --file ROOT/base.yml --file ROOT/live.yml "
        "--env-file /etc/desk.env up --detach --force-recreate --build --no-deps web"
    )
    assert managers.compose_publishing(80, tmp_path) is None


@pytest.mark.parametrize(
    ("locations", "upstreams"),
    [
        ("location / { proxy_pass http://a:1/x; } location /shop { proxy_pass http://b:2; }", ("b:2",)),
        ("location / { try_files $uri @app; } location @app { uwsgi_pass unix:/run/a.sock; }", ("/run/a.sock",)),
        ("location / { proxy_pass http://unix:/run/a.sock:/; }", ("/run/a.sock",)),
        ("location ~ \\.php$ { fastcgi_pass pool; }", ("127.0.0.1:9000",)),
        ("root html;", ()),
        ("location { broken", ()),
    ],
)
def test_the_upstream_of_a_url_is_read_from_nginxs_files(tmp_path, locations, upstreams):
    pool = "upstream pool { server 127.0.0.1:9000 weight=2; }"
    (tmp_path / "n.conf").write_text(f"http {{ {pool} server {{ listen [::]:80; {locations} }} }}")
    started = nginx.started_as(f"nginx: master process nginx -p {tmp_path} -c n.conf -g daemon off;", "nginx", tmp_path)
    assert started.command == ("nginx", "-p", f"{tmp_path}/", "-c", "n.conf")
    assert nginx.route(started, "http://localhost/shop/").upstreams == upstreams


def test_a_php_settings_file_is_config_and_no_code_glob_matches_it(tmp_path, serve, terminal):
    settings = ["wp-config.php", "sites/default/settings.php", "config/app.php"]
    code = ["index.php", "sites/index.php", "sites/default/page.php", "sites/all/a/b.php", "lib/Config.php"]
    for name in settings + code:
        (tmp_path / "blog" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "blog" / name).touch()
    terminal("init", tmp_path / "blog", "--url", serve({"/": ""}).url)
    (service,) = load(tmp_path / "mayday.toml").service
    assert set(service.config) == set(settings)
    assert [name for name in settings + code if first_match(name, service.code)] == code


def test_doctor_tests_the_right_to_reload_without_reloading(shop, open_site, stand_in, monkeypatch, tmp_path):
    def examined(*reload):
        return told(rights.examine(open_site(shop.settings(reload=list(reload)))))

    record = f'printf "%s\\n" "$*" >> {tmp_path}/asked'
    stand_in("sudo", f"{record}; echo a password is required; exit 1")
    assert "fail `sudo -n -l systemctl restart a` fails" in examined("sudo", "systemctl", "restart", "a")
    stand_in("systemctl", f"{record}; printf 'LoadState=loaded\\nCanReload=yes\\nEnvironmentFiles=/etc/a\\n'")
    assert "read its EnvironmentFile again" in examined("systemctl", "reload-or-restart", "a")
    stand_in("systemctl", f"{record}; echo LoadState=not-found")
    assert "fail systemd cannot run a" in examined("sh", "-c", "systemctl reset-failed a; systemctl restart a")
    stand_in("docker", f"{record}; echo permission denied; exit 1")
    shop.write(".env", "COLOUR=red\n")
    monkeypatch.setenv("COLOUR", "blue")
    found = examined("docker", "compose", "up", "web")
    assert "permission denied" in found and "takes COLOUR from Mayday's environment" in found
    assert [line.split()[0] for line in (tmp_path / "asked").read_text().splitlines()] == [
        "-n",
        "show",
        "show",
        "compose",
    ]


@pytest.mark.parametrize(
    ("root", "glob", "expected"),
    [
        ("app", "current/*.py", "ok release folders"),
        ("app/current", "*.py", "ok release folders"),
        ("app/releases/2", "*.py", "warn root is one release"),
        ("app/releases/2/src", "*.py", "warn root is one release"),
        ("app", "releases/**/*.py", "ok release folders"),
        ("app", "releases/2/*.py", "warn releases/2/*.py names one release"),
    ],
)
def test_doctor_warns_of_globs_that_cannot_follow_a_deploy(tmp_path, open_site, root, glob, expected):
    for release in ("1", "2"):
        (tmp_path / "app/releases" / release / "src").mkdir(parents=True)
        (tmp_path / "app/releases" / release / "a.py").touch()
    (tmp_path / "app/current").symlink_to("releases/2")
    check = {"name": "runs", "command": ["true"]}
    site = open_site({"name": "app", "root": str(tmp_path / root), "code": [glob], "check": [check]})
    assert expected in told(placement.examine(site))
