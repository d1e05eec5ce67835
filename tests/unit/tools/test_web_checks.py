"""Checks that act like real traffic: bodies, logins and TLS."""

import contextlib
import json
import os
import secrets
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

import httpx2
import pytest

from mayday.config import Check
from mayday.tools.monitor.checks import get
from tests.support.servers.https import issue, served

PASSWORD = "horse battery&staple"


class Portal(BaseHTTPRequestHandler):
    """A login form with a CSRF token, and an API with a bearer token."""

    def answer(self, status, body="", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        cookies = self.headers.get("Cookie", "")
        if self.path == "/login":
            token = secrets.token_hex(6)
            search = '<form><input type="hidden" name="csrf" value="other"><input name="q"></form>'
            form = f'<form><input value="{token}" type="hidden" name="csrf"><input name="password"></form>'
            self.answer(200, search + form, Set_Cookie=f"csrf={token}; Secure")
        elif self.path == "/broken":
            self.answer(500, f"cannot load {cookies.rpartition('=')[2]}")
        elif "sid=opensesame" in cookies or self.headers.get("Authorization") == "Bearer t0k3n":
            self.answer(200, "Your orders")
        else:
            self.answer(302, Location="/login")

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if self.path == "/token":
            return self.answer(200, '{"token": "t0k3n"}')
        if self.path == "/echo":
            return self.answer(500, f"{self.command} refused: {' '.join(json.loads(body).values())}")
        form = dict(parse_qsl(body))
        if f"csrf={self.headers.get('X-CSRF') or form.get('csrf')}" != self.headers.get("Cookie"):
            return self.answer(403, "bad token")
        if form["password"] != PASSWORD:
            return self.answer(401, f"nobody has {form['password']} here")
        return self.answer(302, Location="/orders", Set_Cookie="sid=opensesame; Path=/")

    do_PUT = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def portal():
    with served(Portal) as port:
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def result(shop, open_site):
    return lambda **check: open_site(shop.settings(check=[{"name": "it", "timeout": "20s"} | check])).health().checks[0]


def login(password=PASSWORD):
    return [{"url": "/login"}, {"url": "/login", "form": {"password": password}}]


def test_a_login_carries_its_cookies_and_its_forms_csrf_token(portal, result):
    assert result(url=f"{portal}/orders", step=login(), contains="Your orders").passed
    assert result(url=f"{portal}/orders", step=login(), headers={"Host": "shop.example"}).passed
    assert result(url=f"{portal}/orders").status == 302
    assert result(url=f"{portal}/orders", step=login()[1:]).detail.startswith("step 1 (POST /login): answers 403")


def test_a_later_request_uses_a_captured_value_or_a_cookie(portal, result):
    token = {"url": "/token", "body": "{}", "capture": {"token": '"token": "(.*?)"'}}
    bearer = {"Authorization": "Bearer {{token}}"}
    assert result(url=f"{portal}/orders", step=[token], headers=bearer).passed
    lost = result(url=f"{portal}/orders", step=[token | {"capture": {"token": "absent"}}], headers=bearer)
    assert lost.symptom == "content" and "nothing to capture as token" in lost.detail
    post = {"url": "/login", "form": {"password": PASSWORD, "csrf": ""}, "headers": {"X-CSRF": "{{cookie:csrf}}"}}
    assert result(url=f"{portal}/orders", step=[{"url": "/login"}, post]).passed
    assert "was given the cookie csrf" in result(url=f"{portal}/orders", step=[post]).detail


def test_secrets_of_bodies_forms_and_sessions_stay_out_of_the_result(portal, result):
    refused = result(url=f"{portal}/orders", step=login("wrong horse"))
    assert "nobody has [secret:" in refused.detail and "horse" not in refused.detail
    echoed = result(url=f"{portal}/echo", method="PUT", body='{"user": "ann", "password": "tr0ub4dor"}')
    assert "PUT refused: ann [secret:" in echoed.detail
    assert result(url=f"{portal}/broken", step=login()).detail.endswith("cannot load [token]")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"url": "http://a/", "body": "x", "form": {"a": "b"}}, "a body or a form"),
        ({"url": "http://a/{{id}}", "step": [{"url": "/"}]}, "no earlier step captures"),
        ({"url": "http://a/", "step": [{"url": "login"}]}, "starts with /"),
        ({"tcp": "a:1", "method": "POST"}, "method has no meaning"),
        ({"error_rate": 0.1}, "needs max_age"),
        ({"error_rate": 0.1, "max_age": 1, "repeat": ["http://*/"]}, "names one host"),
        ({"disk": ".", "min_free": "plenty"}, "not an amount"),
        ({"certificate": "example.org:443"}, "an address such as"),
    ],
)
def test_a_mistake_in_a_check_is_named(keys, said):
    with pytest.raises(ValueError, match=said):
        Check(name="it", **keys)


def test_a_private_authority_is_trusted_through_ca_or_the_environment(shop, result, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    with served(Portal, issue(shop.root, days=30)) as port:
        url = f"https://127.0.0.1:{port}/login"
        assert result(url=url).symptom == "certificate"
        assert result(url=url, ca="ca.pem").passed
        assert "nowhere.pem, which ca names" in result(url=url, ca="nowhere.pem").detail
        monkeypatch.setenv("SSL_CERT_FILE", str(shop.root / "ca.pem"))
        assert result(url=url).passed


def test_an_expired_certificate_is_not_down(shop, result):
    with served(Portal, issue(shop.root, days=-1)) as port:
        page = result(url=f"https://127.0.0.1:{port}/login", ca="ca.pem")
        assert page.symptom == "certificate" and "expired" in page.detail
        assert "expired on" in result(certificate=f"https://127.0.0.1:{port}").detail
    assert result(certificate=f"https://127.0.0.1:{port}").symptom == "down"


def test_a_certificate_must_last_for_min_validity(shop, result):
    issue(shop.root, days=5)
    assert result(certificate="server.pem", min_validity="4d").passed
    assert "within 6 days" in result(certificate="server.pem", min_validity="6d").detail
    assert "holds no PEM certificate" in result(certificate="conf/app.conf").detail


def test_a_disk_must_have_min_free(shop, result):
    assert result(disk=".", min_free="1KB").passed
    usage = os.statvfs(shop.root)
    full = result(disk=".", min_free=str(usage.f_blocks * usage.f_frsize + 1))
    assert full.symptom == "disk" and "free of" in full.detail
    assert "No such file" in result(disk="nowhere").detail


def test_headers_that_trickle_in_are_cut_off_at_the_deadline():
    def trickle():
        with listener.accept()[0] as connection, contextlib.suppress(OSError):
            connection.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while True:
                connection.sendall(b"a")
                time.sleep(0.02)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, daemon=True).start()
        with pytest.raises(httpx2.TimeoutException):
            get(f"http://127.0.0.1:{listener.getsockname()[1]}", 0.3)
