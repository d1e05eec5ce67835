"""An installed copy: its pages, its control script, and what it keeps private."""

import shutil
import socket
import subprocess
import sys

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from mayday.config import load
from mayday.state import State
from mayday.tools.reading import inspecting, searching
from mayday.tools.resources.errors import Refused
from mayday.tools.site import Site
from patient import oracle
from patient.faults import FAULTS, inject
from patient.install import SOURCE, install
from patient.instance import CHECKS
from tests.support.ports import free_port
from tests.support.processes import mayday
from tests.support.waiting import until
from worker.launch.ports import listening


def test_a_new_copy_passes_its_own_mayday_toml_and_the_oracle(crm):
    done = mayday("check", "--config", crm.config)
    assert done.returncode == 0, done.stdout + done.stderr
    assert oracle.complaints(crm) == []


def test_the_first_check_is_a_page_that_can_be_framed_with_no_login(crm):
    page = httpx2.get(load(crm.config).service[0].check[0].url, trust_env=False)
    assert page.status_code == 200 and "Revenue by month" in page.text
    assert not {"x-frame-options", "content-security-policy"} & set(page.headers)


def test_bad_requests_are_refused_and_a_banner_stays_text(crm):
    cookie = crm.fetch("/login", {}, "login=sales&password=harbour").cookie
    assert crm.fetch("/users", {"Cookie": cookie.replace("=sales.", "=admin.")}).status == 303
    assert [crm.fetch(f"/orders?page={page}", {"Cookie": cookie}).status for page in ("0", "x", "99")] == [
        400,
        400,
        200,
    ]
    assert crm.fetch("/login", {"Content-Length": "999999"}, "").status == 413
    crm.sql("update settings set value = '<b>sale</b>' where name = 'banner'")
    assert "&lt;b&gt;sale" in crm.fetch("/", {}).text


def test_a_drained_pool_shows_in_the_log_and_the_metrics(crm):
    inject(crm, "n-plus-one")
    assert crm.failing_checks() == ["orders"]
    assert "PoolExhausted" in crm.read("logs/crm.log")
    families = text_string_to_metric_families(crm.fetch("/metrics", {}).text)
    assert {sample.name: sample.value for family in families for sample in family.samples}["crm_pool_timeouts_total"]


def test_nothing_that_a_responder_can_see_speaks_of_the_ledger_or_a_fault(crm):
    shipped = {path: path.read_bytes() for path in (SOURCE / "crm").rglob("*.*") if "__pycache__" not in path.parts}
    for name in ("stale-job", "misspelled-method", "bad-api-key"):
        inject(crm, name)
    assert "bad-api-key" in (crm.private / "ledger.jsonl").read_text()
    assert crm.root not in crm.private.parents and crm.private.stat().st_mode & 0o077 == 0

    cookie = {"Cookie": crm.fetch("/login", {}, "login=admin&password=harbour").cookie}
    paths = [*(path for path, _ in CHECKS.values()), "/metrics", "/../private/ledger.jsonl"]
    seen = [crm.fetch(path, cookie).text for path in paths[:-1]]
    seen += [crm.read(path) for path in (crm.config, *crm.root.rglob("*")) if path.is_file()]
    telltales = ["ledger", "inject", "private/", *(name for name in FAULTS if "-" in name)]
    assert [word for word in telltales if any(word in text.lower() for text in seen)] == []
    assert crm.fetch(paths[-1], cookie).status == 404
    assert not any(path.is_symlink() for path in crm.root.rglob("*"))
    assert all(path.read_bytes() == data for path, data in shipped.items())


def test_no_tool_reads_the_ledger(crm, tmp_path):
    inject(crm, "bad-setting")
    site = Site(load(crm.config).service[0], State(tmp_path / "state").prepare(), crm.config)
    assert inspecting.config_read(site, "config/app.ini").lines
    for path in ("../private/ledger.jsonl", "config/../../private/ledger.jsonl", str(crm.private / "ledger.jsonl")):
        for read in (inspecting.config_read, inspecting.code_read):
            with pytest.raises(Refused):
                read(site, path)
    assert searching.file_search(site, "pool_size").hits
    assert not searching.file_search(site, "bad-setting").hits
    assert "ledger" not in inspecting.service_info(site).model_dump_json()


def test_a_shadow_runs_its_own_code_and_leaves_the_live_one_alone(crm, tmp_path):
    shadow, port = load(crm.config).service[0].shadow, free_port()
    inject(crm, "stale-job")
    shutil.copytree(crm.root, tmp_path / "shadow", ignore=shutil.ignore_patterns(*shadow.exclude))
    (tmp_path / "shadow/var/invoices.lock").unlink()
    (tmp_path / "shadow/templates/home.html").write_text("the shadow's page")
    pid = crm.read("run/crm.pid")
    command = [word.format(dir=tmp_path / "shadow", port=port) for word in shadow.command]
    with subprocess.Popen(command, cwd=crm.root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            process.stdout.readline()
            assert httpx2.get(f"http://127.0.0.1:{port}/", trust_env=False).text == "the shadow's page"
        finally:
            process.terminate()
    assert not listening(port)
    assert crm.read("run/crm.pid") == pid and f"port {port}" not in crm.read("logs/crm.log")
    assert "Revenue by month" in crm.fetch("/", {}).text
    assert not list((crm.upstream / "invoices").iterdir())


def test_a_copy_whose_ports_were_taken_moves_to_free_ones(tmp_path):
    patient = install(tmp_path)
    old = patient.facts
    with socket.create_server(("127.0.0.1", old["port"])), socket.create_server(("127.0.0.1", old["upstream_port"])):
        patient.start()
        try:
            assert patient.facts["port"] != old["port"] and not patient.failing_checks()
            assert all(check.url.startswith(patient.url) for check in load(patient.config).service[0].check)
        finally:
            patient.stop()


def test_the_crm_stops_when_whoever_started_it_is_killed(tmp_path):
    script = "import sys, pathlib, patient.instance as i; p = i.Patient(pathlib.Path(sys.argv[1])); p.start()"
    command = [sys.executable, "-c", f"{script}; print(p.facts['port'], flush=True); input()", tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        port = int(owner.stdout.readline())
        assert listening(port)
        owner.kill()
    until(lambda: not listening(port), "the CRM to stop")


@pytest.mark.parametrize(("name", "said"), [("crash", "no patient is installed"), ("nonsense", "there is no fault")])
def test_the_command_names_what_is_wrong(tmp_path, name, said):
    done = subprocess.run([sys.executable, "-m", "patient", "inject", tmp_path, name], capture_output=True, text=True)
    assert done.returncode == 2 and said in done.stderr
