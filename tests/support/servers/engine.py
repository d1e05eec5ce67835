"""Podman serving Docker's API, in namespaces of its own. Its containers have no network but their own loopback."""

import io
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
from hashlib import sha256
from pathlib import Path

import docker
import pytest

from tests.support.waiting import until

SETTINGS = """\
[containers]
cgroups = "disabled"
default_ulimits = []
default_sysctls = []
log_driver = "k8s-file"
netns = "host"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "crun"
"""
# Podman keeps locks, caches and network settings in these folders, whatever its options say.
# crun does not support a mix of cgroup v1 and v2, even for containers that use neither, so it is shown only v1.
INSIDE = """
for folder in /run /var/lib /var/cache /var/tmp /dev/shm /etc/containers; do mount -t tmpfs none $folder || exit; done
[ ! -d /sys/fs/cgroup/unified ] || mount -t tmpfs none /sys/fs/cgroup/unified || exit
echo '{"default": [{"type": "insecureAcceptAnything"}]}' >/etc/containers/policy.json
exec podman --root /var/lib/store --runroot /run/store --storage-driver vfs --network-config-dir /run/networks \
    system service --time 0 "$0"
"""
NAMESPACES = ["unshare", "--mount", "--net", "--pid", "--ipc", "--uts", "--fork", "--kill-child", "--mount-proc"]


def require_engine():
    for program in ("podman", "crun", "busybox"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    if subprocess.run([*NAMESPACES, "mount", "-t", "tmpfs", "none", "/run"], capture_output=True).returncode:
        pytest.skip("this user may not mount in namespaces of its own")


class Engine:
    def __init__(self):
        require_engine()
        self.folder = Path(tempfile.mkdtemp(prefix="engine-"))  # a socket's path must be short
        (self.folder / "containers.conf").write_text(SETTINGS)
        self.address = f"unix://{self.folder}/socket"
        environment = os.environ | {"CONTAINERS_CONF": str(self.folder / "containers.conf"), "HOME": str(self.folder)}
        self.process = subprocess.Popen([*NAMESPACES, "sh", "-c", INSIDE, self.address], env=environment)
        until(lambda: self.process.poll() is not None or (self.folder / "socket").exists(), "Podman")
        assert self.process.poll() is None, "Podman did not start"
        self.client = docker.APIClient(self.address, version="auto")

    def close(self):
        """Every container ends with the first process of the namespace."""
        self.client.close()
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)


def _archive(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), 0o755
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def load_image(client, name, script="", **variables):
    """An image of BusyBox that runs the script and then waits. Returns its id."""
    layer = _archive({"bin/sh": Path(shutil.which("busybox")).read_bytes()})
    command = ["/bin/sh", "-c", f"trap exit TERM; {script or ':'}; sleep 9999 & wait"]
    config = {
        "os": "linux",
        "architecture": client.version()["Arch"],
        "config": {"Cmd": command, "Env": [f"{key}={value}" for key, value in variables.items()]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "Layers": ["layer.tar"], "RepoTags": [name]}]
    described = {"config.json": json.dumps(config).encode(), "manifest.json": json.dumps(manifest).encode()}
    list(client.load_image(_archive(described | {"layer.tar": layer})))
    return client.inspect_image(name)["Id"]
