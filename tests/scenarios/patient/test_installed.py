"""`mayday demo` and `mayday diagnose` from an installed package, in a folder that is not the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv

import psutil
import pytest

from patient.grading import grade
from patient.instance import Patient
from tests.support import PROJECT, processes
from tests.support.waiting import until

CHECKOUT = PROJECT
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")]


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the files as they are now, committed or not, less what .gitignore leaves out."""
    run("git", "init", folder)
    git = ("git", "--git-dir", folder / ".git", "--work-tree", CHECKOUT)
    run(*git, "add", "--all", cwd=CHECKOUT)
    run(*git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--no-gpg-sign", "-m", "All")
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_mayday_runs_the_demo_from_any_folder(source, tmp_path, closing, monkeypatch):
    home, elsewhere = tmp_path / "venv", tmp_path / "some folder"
    venv.create(home, symlinks=True)
    python = home / "bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", source(tmp_path / "source"))
    # The dependencies are borrowed. A folder named in a .pth file has its own .pth files ignored, so the
    # editable install of the checkout stays out of sight.
    packages = next(home.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    paths = run(python, "-P", "-c", "import cli, patient, web; print(cli.__file__, patient.__file__, web.__file__)")
    assert paths.count(str(packages)) == 3

    for name in ("patient", "web", "cli"):  # a project's own folders must not shadow ours
        (elsewhere / name).mkdir(parents=True)
        (elsewhere / name / "__init__.py").write_text("raise SystemExit('the wrong package')")
    monkeypatch.setattr(processes, "MAYDAY", [str(home / "bin/mayday")])
    demo = closing(processes.Up(tmp_path / "demo.log", "demo", cwd=elsewhere, embedded=True))
    until(lambda: "Temporal UI" in demo.output(), demo.output)
    demo.await_patrol()
    assert demo.http.get(f"/login?token={demo.token}", follow_redirects=True).status_code == 200
    patient = Patient(elsewhere / ".mayday-demo")
    assert psutil.Process(int(patient.ctl("status").stdout)).cmdline()[0].startswith(str(home))
    assert "crm: healthy" in run(home / "bin/mayday", "diagnose", "--config", patient.config, cwd=elsewhere)
    assert demo.post("/api/demo/faults/renamed-route").status_code == 202
    demo.await_status("resolved")
    assert grade(patient).healed
