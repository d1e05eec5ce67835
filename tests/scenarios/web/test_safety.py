"""Sign-in, CSRF, the Host check and the body limit."""

import re

import httpx2
import pytest

from mayday.store import services
from tests.scenarios.web.serving import Client
from web.guard import LARGEST_BODY
from web.routes import decisions, incident, pages, streams


@pytest.fixture
def stranger(room, closing):
    return closing(httpx2.Client(base_url=room.url, trust_env=False, timeout=60, verify=False))


def test_no_page_stream_or_button_answers_a_stranger(room, stranger):
    opened = room.open()
    for route in (route for module in (pages, incident, decisions, streams) for route in module.router.routes):
        answer = stranger.request(next(iter(route.methods)), re.sub(r"\{.*?\}", opened, route.path))
        assert (route.path, answer.status_code) == (route.path, 401)
        assert "answers 500" not in answer.text


def test_the_cookie_is_closed_to_scripts_and_does_not_hold_the_token(room, stranger):
    wrong = stranger.get("/login?token=wrong")
    assert (wrong.status_code, wrong.headers.get("Set-Cookie")) == (401, None)
    right = stranger.get(f"/login?token={room.token}")
    cookie = right.headers["Set-Cookie"]
    assert (right.status_code, right.headers["Location"]) == (303, "/")
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and room.token not in cookie


def test_an_altered_or_expired_cookie_is_signed_out(room, client, stranger, monkeypatch):
    [(name, value)] = client.cookies.items()
    nonce, expires, signature = value.split(".")
    for altered, status in ((value, 200), (f"{nonce}.{int(expires) + 1}.{signature}", 401), ("..", 401), ("", 401)):
        assert stranger.get("/", headers={"Cookie": f"{name}={altered}"}).status_code == status
    monkeypatch.setattr("web.session.LIFETIME", -1)
    expired = stranger.get(f"/login?token={room.token}").headers["Set-Cookie"].partition(";")[0]
    assert stranger.get("/", headers={"Cookie": expired}).status_code == 401


def test_signing_in_leads_only_to_this_site(room, stranger):
    for asked, reached in (("/incidents/a-1", "/incidents/a-1"), ("//other.test", "/"), ("/\\other.test", "/")):
        assert stranger.post("/login", data={"token": room.token, "next": asked}).headers["Location"] == reached


def test_a_button_needs_its_own_sessions_csrf_token_and_a_post(room, client, closing):
    for headers in ({}, {"X-CSRF-Token": "wrong"}, closing(Client(room)).csrf):
        assert client.post("/services/shop/pause", headers=headers).status_code == 403
    assert client.get("/services/shop/pause").status_code == 405
    assert not room.services()["shop"]["paused"]
    assert client.press("/services/shop/pause", by="").status_code == 200
    assert services.get(room.store, "shop").paused_by == "someone at 127.0.0.1"


def test_only_loopback_names_and_the_configured_one_are_answered(serve_page):
    room = serve_page('[web]\nurl = "https://Mayday.example.test/"\n')
    admitted = ["localhost:1", "127.0.0.1", "[::1]:80", "mayday.example.test"]
    refused = ["other.test", "localhost.other.test", "127.0.0.1.other.test", "[", ""]
    for host in admitted + refused:
        for path in ("/login", "/api/services"):
            status = room.http.get(path, headers={"Host": host}).status_code
            assert (host, status) == (host, 200 if host in admitted else 400)
    assert room.http.get("/metrics", headers={"Host": "web:8000"}).status_code == 200
    behind_proxy = room.http.get(f"/login?token={room.token}", headers={"Host": "mayday.example.test"})
    assert "Secure" in behind_proxy.headers["Set-Cookie"]


def test_a_body_past_the_limit_is_refused_whether_or_not_it_says_its_length(room):
    headers = {"Content-Type": "application/json"}
    for size, status in ((LARGEST_BODY + 1, 413), (LARGEST_BODY, 202)):
        body = b"{}".ljust(size)
        for content in (iter([body[:9], body[9:]]), body):
            assert room.http.post("/api/services/shop/pause", content=content, headers=headers).status_code == status
        assert room.services()["shop"]["paused"] == (status == 202)


def test_every_page_has_a_strict_policy_and_nothing_inline(room, client, shop):
    opened = room.open()
    for path in ("/", "/incidents", f"/incidents/{opened}", "/cases", "/parliament", "/login", "/absent"):
        answer = client.get(path)
        policy = answer.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy
        assert (f"frame-src {shop.url[:-1]}" in policy) == path.endswith(opened)
        assert not re.search(r"<style|\sstyle=|\son\w+=|<script(?![^>]* src=\"/static/)", answer.text)
