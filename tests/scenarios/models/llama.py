"""A real small model behind llama.cpp's server. What it needs is fetched once into the user's cache."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx2

from tests.support.ports import free_port
from tests.support.waiting import until

MODEL = os.environ.get("TEST_MODEL_REPO") or "HuggingFaceTB/SmolLM2-135M-Instruct"
HERE = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mayday", "test-model").absolute()


async def _install(prefix):
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], ["llama.cpp"], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, cache_dir=CACHE / "packages", show_progress=False)


def server_binary():
    if found := shutil.which("llama-server"):
        return found
    prefix = CACHE / "llama.cpp"
    if not (prefix / "complete").exists():
        print(f"Fetching llama.cpp from conda-forge into {prefix}", flush=True)
        asyncio.run(_install(prefix))
        (prefix / "complete").touch()
    return prefix / "bin" / "llama-server"


def weights():
    target = CACHE / f"{MODEL.rpartition('/')[2]}-f32.gguf"
    if not target.exists():
        print(f"Fetching {MODEL}, and converting it to {target}, which is twice as large", flush=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            python = Path(scratch, "bin", "python")
            subprocess.run([sys.executable, "-m", "venv", scratch], check=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", "gguf", "huggingface_hub"], check=True)
            subprocess.run([python, HERE / "to_gguf.py", MODEL, Path(scratch, "model.gguf")], check=True)
            Path(scratch, "model.gguf").replace(target)
    return target


class LlamaServer:
    def __init__(self, log, window=8192):
        port = free_port()
        self.url, self.name = f"http://127.0.0.1:{port}/v1", MODEL
        command = [server_binary(), "--model", weights(), "--host", "127.0.0.1", "--port", port, "--jinja"]
        command += ["--chat-template-file", HERE / "chat_template.jinja", "--ctx-size", window]
        command += ["--threads", 1, "--parallel", 1, "--seed", 1]
        with log.open("wb") as output:
            self.process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)

        def ready():
            assert self.process.poll() is None, log.read_text()
            with contextlib.suppress(httpx2.TransportError):
                return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

        try:
            until(ready, "llama.cpp")
        except BaseException:
            self.close()
            raise

    def close(self):
        self.process.kill()
        self.process.wait()
