import contextlib
import subprocess

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from mayday.tools.monitor.patrols import patrol
from tests.support.ports import free_port
from tests.support.servers.datastores import Redis
from tests.support.waiting import until

PASSWORD = "s3cret-of-redis"


@pytest.fixture
def server(tmp_path, closing):
    return closing(Redis(tmp_path, PASSWORD))


def connect(server, **more):
    return redis.Redis("127.0.0.1", server.port, password=PASSWORD, retry=Retry(NoBackoff(), 0), **more)


@pytest.fixture
def site(server, using):
    def work():
        with connect(server) as client:
            client.set("visits", "x" * 1000)

    return using(f"REDIS_HOST=127.0.0.1\nREDIS_PORT={server.port}\nREDIS_PASSWORD={PASSWORD}\n", work)


def test_redis_out_of_memory(server, site, leading):
    server.admin.config_set("maxmemory", "100kb")
    assert "its policy is noeviction" in leading(site, "out_of_memory").summary


def test_redis_turned_into_a_replica(server, site, leading):
    server.admin.replicaof("127.0.0.1", port := free_port())
    assert f"replica of 127.0.0.1:{port}" in leading(site, "read_only").summary


def test_redis_with_another_password(server, site, leading):
    server.admin.config_set("requirepass", "another")
    assert leading(site, "refused_login").rules_out_edits


def test_a_full_redis_is_freed_through_the_kept_connection_and_its_subscribers_stay(server, site, leading, approved):
    server.admin.config_set("maxclients", 12)
    subscriber, leaked = connect(server, client_name="leak").pubsub(), []
    subscriber.subscribe("news")
    with contextlib.suppress(redis.ConnectionError):
        while True:
            leaked.append(connect(server, client_name="leak", single_connection_client=True))
    finding = leading(site, "out_of_connections", with_fix=True)
    assert "(leak)" in finding.summary
    assert approved(site, finding.fix)().outcome == "applied"
    until(lambda: site.health().healthy, "health")
    assert server.admin.publish("news", "hello") == 1


def test_a_redis_that_is_the_service_and_is_checked_by_a_script_is_found_with_its_password(
    server, tmp_path, open_site, leading
):
    (tmp_path / "redis.conf").write_text(f"# requirepass old\nrequirepass {PASSWORD}\n")
    (tmp_path / "cli").write_text(f"REDISCLI_AUTH={PASSWORD} exec redis-cli -e -p {server.port} set visits 1\n")
    check = {"name": "write", "command": ["sh", "cli"], "timeout": "20s"}
    site = open_site({"name": "carts", "root": str(tmp_path), "config": ["redis.conf"], "check": [check]})
    until(lambda: patrol(site).recorded, "a healthy patrol")
    server.admin.config_set("maxmemory", "100kb")
    assert leading(site, "out_of_memory").layer == "process"


def test_an_older_edit_to_redis_own_settings_is_not_ruled_out(server, tmp_path, open_site, leading):
    (settings := tmp_path / "redis.conf").write_text(f"requirepass {PASSWORD}\nmaxmemory 64mb\n")
    (tmp_path / "cli").write_text(f"REDISCLI_AUTH={PASSWORD} exec redis-cli -e -p {server.port} set visits 1\n")
    check = {"name": "write", "command": ["sh", "cli"], "timeout": "20s"}
    site = open_site({"name": "carts", "root": str(tmp_path), "config": ["redis.conf"], "check": [check], "quiet": 0})
    until(lambda: patrol(site).recorded, "a healthy patrol")
    settings.write_text(f"requirepass {PASSWORD}\nmaxmemory 64\n")
    until(lambda: patrol(site).recorded and len(site.generations.newest_first) == 2, "a second generation")
    server.admin.config_set("maxmemory", "64")
    finding = leading(site, "out_of_memory")
    assert not finding.rules_out_edits and "redis.conf:2" in finding.summary


@pytest.mark.usefixtures("server")  # it skips where Redis is missing
def test_a_redis_that_was_never_healthy_is_no_dependency_of_itself(tmp_path, open_site, leading):
    (tmp_path / "redis.conf").write_text(f"port {(port := free_port())}\nbind 127.0.0.1\nmaxclents 10\n")
    (tmp_path / "cli").write_text(f"exec redis-cli -e -p {port} ping\n")
    with (tmp_path / "redis.log").open("w") as log:
        subprocess.run(["redis-server", "redis.conf"], cwd=tmp_path, stdout=log, stderr=log, check=False)
    check = {"name": "ping", "command": ["sh", "cli"], "timeout": "20s"}
    site = open_site({"name": "carts", "root": str(tmp_path), "logs": ["*.log"], "check": [check]})
    assert leading(site, "crashed").layer == "process"
    assert any("maxclents" in text for _, text, _ in site.monitor.errors_since_healthy("", 8))
