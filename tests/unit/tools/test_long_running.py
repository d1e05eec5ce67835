"""What only shows on a server that has been up for long: a clock that is set, a daemon's output, a huge page."""

import os
import signal
import time
from types import SimpleNamespace

import psutil
import pytest

from mayday.tools import commands
from mayday.tools.reading import inspecting
from mayday.tools.snapshots import tracker
from tests.support.waiting import until


def test_files_stand_still_although_the_clock_has_stepped_back(shop, site, monkeypatch):
    shop.break_config()
    site.tracker.look()
    monkeypatch.setattr(tracker, "time", SimpleNamespace(time=lambda: time.time() - 3600, monotonic=time.monotonic))
    assert site.tracker.until_still(5) <= 15
    shop.break_code()
    site.tracker.look()
    assert 0 < site.tracker.until_still(100) <= 300


def test_a_daemons_output_is_discarded_for_as_long_as_it_runs(tmp_path):
    script = "(until [ -e go ]; do sleep 0.05; done; head -c 5000000 /dev/zero; touch wrote; exec sleep 600) & echo $!"
    daemon = int(commands.run(["sh", "-c", script], tmp_path, 60).output)
    try:
        (tmp_path / "go").touch()
        output = f"/proc/{daemon}/fd/1"
        until(lambda: (tmp_path / "wrote").exists() and os.stat(output).st_size == 0)
        (discarder,) = (
            child
            for child in psutil.Process().children()
            if "discarding.py" in " ".join(child.cmdline()) and os.path.samefile(f"/proc/{child.pid}/fd/0", output)
        )
    finally:
        os.kill(daemon, signal.SIGKILL)
    until(lambda: not discarder.is_running())


@pytest.mark.parametrize("is_cut", [False, True])
def test_a_metrics_page_of_several_megabytes_is_read(shop, open_site, serve, monkeypatch, is_cut):
    page = "queue_first 1\n" + "".join(f'requests_total{{path="/queue/{n:030}"}} {n}\n' for n in range(60_000))
    server = serve({"/": f"# TYPE queue_first gauge\n{page}queue_last 2\n"})
    if is_cut:
        monkeypatch.setattr(inspecting, "METRICS_BYTES", 1 << 20)
    found = inspecting.metrics_query(open_site(shop.settings(metrics=server.url)), "queue")
    assert (found.samples, found.more) == ({"queue_first": 1} | ({} if is_cut else {"queue_last": 2}), is_cut)
