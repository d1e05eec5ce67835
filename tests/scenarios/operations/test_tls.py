"""Temporal behind an nginx that wants TLS, a client certificate and an API key."""

import shutil
import subprocess

import pytest

from mayday.errors import UsageError
from mayday.state import State
from temporal_client.connection import connect, temporal_answers
from tests.support.apps.shop import write_toml
from tests.support.ports import free_port
from tests.support.processes import Up
from tests.support.waiting import until
from worker.launch.ports import listening
from worker.run import reach_temporal

KEY = "key-of-the-test"
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server {{
        listen 127.0.0.1:{port} ssl http2;
        ssl_certificate server.pem; ssl_certificate_key server.key;
        ssl_client_certificate ca.pem; ssl_verify_client on;
        location / {{
            if ($http_authorization != "Bearer {key}") {{ return 401; }}
            grpc_read_timeout 120s; grpc_pass grpc://{temporal};
        }}
    }}
}}
"""


def certify(folder, name, *more):
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    command += ["-subj", f"/CN={name}", "-days", "2", "-keyout", f"{name}.key", "-out", f"{name}.pem", *more]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def guarded(temporal, tmp_path_factory):
    """The variables that get through."""
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not nginx or not shutil.which("openssl"):
        pytest.skip("nginx or openssl is not installed")
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    certify(folder, "ca")
    certify(folder, "stranger")
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    certify(folder, "server", *signed, "-addext", "subjectAltName=DNS:temporal.test")
    certify(folder, "client", *signed)
    (folder / "nginx.conf").write_text(NGINX.format(port=port, key=KEY, temporal=temporal))
    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as proxy:
        try:
            until(lambda: listening(port), "nginx")
            yield {
                "TEMPORAL_ADDRESS": f"127.0.0.1:{port}",
                "TEMPORAL_API_KEY": KEY,
                "TEMPORAL_TLS_SERVER_NAME": "temporal.test",
                "TEMPORAL_TLS_SERVER_CA_CERT_PATH": str(folder / "ca.pem"),
                "TEMPORAL_TLS_CLIENT_CERT_PATH": str(folder / "client.pem"),
                "TEMPORAL_TLS_CLIENT_KEY_PATH": str(folder / "client.key"),
            }
        finally:
            proxy.kill()


@pytest.fixture
def state(guarded, monkeypatch, tmp_path):
    for name, value in guarded.items():
        monkeypatch.setenv(name, value)
    return State(tmp_path)


@pytest.mark.slow
def test_an_incident_is_healed_through_tls_with_an_api_key(guarded, shop, tmp_path, closing):
    config = write_toml(tmp_path / "mayday.toml", [shop.settings()])
    mayday = closing(Up(tmp_path / "up.log", "up", "--config", config, **guarded))
    mayday.await_patrol()
    shop.break_config()
    mayday.await_status("resolved")
    until(lambda: mayday.get("/healthz"), "health")
    assert KEY not in mayday.output()


async def test_a_wrong_api_key_stops_the_worker_with_the_cause(state, monkeypatch):
    assert await temporal_answers(await reach_temporal(state))
    monkeypatch.setenv("TEMPORAL_API_KEY", "another")
    with pytest.raises(UsageError, match="refuses these credentials"):
        await reach_temporal(state)
    assert not await temporal_answers(await connect(state, lazy=True))


async def test_a_server_that_another_authority_signed_is_not_trusted(state, guarded, monkeypatch):
    stranger = guarded["TEMPORAL_TLS_SERVER_CA_CERT_PATH"].replace("ca.pem", "stranger.pem")
    monkeypatch.setenv("TEMPORAL_TLS_SERVER_CA_CERT_PATH", stranger)
    with pytest.raises(RuntimeError, match="UnknownIssuer"):
        await connect(state)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("TEMPORAL_TLS_CLIENT_KEY_PATH", "/no/such.key", "cannot read /no/such.key"),
        ("TEMPORAL_TLS_CLIENT_KEY_PATH", None, "needs its key"),
        ("TEMPORAL_TLS_CLIENT_KEY_DATA", "both a path and data", "TEMPORAL_ variables are wrong"),
        ("TEMPORAL_ADDRESS", "127.0.0.1:port", "must be HOST:PORT"),
    ],
)
async def test_wrong_settings_are_named(state, monkeypatch, name, value, cause):
    monkeypatch.setenv(name, value) if value else monkeypatch.delenv(name)
    with pytest.raises(UsageError, match=cause):
        await connect(state)
