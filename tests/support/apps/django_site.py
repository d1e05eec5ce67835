"""Django under gunicorn and supervisor, behind nginx, deployed into release folders as Capistrano lays them out."""

import shutil
import subprocess
import sys

import httpx2
import pytest

from tests.support.ports import free_port
from tests.support.waiting import until

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
RELEASE = {
    "notes/__init__.py": "",
    "notes/settings.py": 'SECRET_KEY = "x"\nALLOWED_HOSTS = ["*"]\nROOT_URLCONF = "notes.urls"\n'
    'LOGGING = {"version": 1, "disable_existing_loggers": False}\n'
    'LOGGING |= {"handlers": {"o": {"class": "logging.StreamHandler"}}, "root": {"handlers": ["o"]}}\n',
    "notes/wsgi.py": "import os\nfrom django.core.wsgi import get_wsgi_application\n"
    'os.environ["DJANGO_SETTINGS_MODULE"] = "notes.settings"\napplication = get_wsgi_application()\n',
    "notes/urls.py": "from django.urls import path\nfrom notes import views\n"
    'urlpatterns = [path("", views.home), path("notes", views.notes)]\n',
    "notes/views.py": "from django.http import HttpResponse\n\n\ndef home(request):\n"
    "    return HttpResponse('<title>Desk</title><a href=\"/notes\">Notes</a>')\n\n\ndef notes(request):\n"
    '    return HttpResponse("<title>Notes</title>" + ", ".join(["milk", "eggs"]))\n',
    "notes/tests/test_views.py": "",
}
SUPERVISOR = """\
[supervisord]
nodaemon = true
logfile = %(here)s/supervisord.log
pidfile = %(here)s/supervisord.pid
childlogdir = %(here)s
[unix_http_server]
file = {sockets}/supervisor
[supervisorctl]
serverurl = unix://{sockets}/supervisor
[rpcinterface:supervisor]
supervisor.rpcinterface_factory = supervisor.rpcinterface:make_main_rpcinterface
[group:desk]
programs = web,jobs
[program:web]
command = {python} -m gunicorn --bind 127.0.0.1:{port} --no-control-socket notes.wsgi
directory = {root}/current
startsecs = 0
stdout_logfile = {root}/shared/log/%(program_name)s.out
redirect_stderr = true
[program:jobs]
command = sleep 3600
startsecs = 0
"""
PROXY = """\
daemon off;
pid nginx.pid;
error_log error.log;
events {{}}
http {{
    access_log off;
    {temporary}
    upstream desk {{ server 127.0.0.1:{port}; }}
    server {{ listen 127.0.0.1:{front}; server_name other.test; location / {{ proxy_pass http://127.0.0.1:1; }} }}
    include site.conf;
}}
"""
SITE = "server {{ listen 127.0.0.1:{front}; server_name 127.0.0.1; location / {{ proxy_pass http://desk; }} }}\n"


class DjangoSite:
    def __init__(self, folder, sockets):
        """`sockets` is a folder with a short path, as a Unix socket needs."""
        if not NGINX or not shutil.which("supervisord"):
            pytest.skip("nginx or supervisor is not installed")
        self.root, self.etc, self._servers = folder / "desk", folder / "etc", []
        port, front = free_port(), free_port()
        self.url, self.upstream = f"http://127.0.0.1:{front}/", port
        for made in (self.root / "shared/log", self.etc):
            made.mkdir(parents=True)
        (self.root / "shared/.env").write_text("COLOUR=green\n")
        self.release("1")
        self.switch("1")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (self.etc / "nginx.conf").write_text(PROXY.format(temporary=temporary, port=port, front=front))
        (self.etc / "site.conf").write_text(SITE.format(front=front))
        settings = self.etc / "supervisord.conf"
        settings.write_text(SUPERVISOR.format(python=sys.executable, port=port, root=self.root, sockets=sockets))
        for command in (["supervisord", "-c", settings], [NGINX, "-p", f"{self.etc}/", "-c", "nginx.conf"]):
            self._servers.append(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))

    def release(self, name, changes=()):
        for path, text in (RELEASE | dict(changes)).items():
            file = self.root / "releases" / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        (self.root / "releases" / name / ".env").symlink_to(self.root / "shared/.env")

    def switch(self, name):
        (self.root / "next").symlink_to(f"releases/{name}")
        (self.root / "next").replace(self.root / "current")

    def supervisorctl(self, *words):
        command = ["supervisorctl", "-c", self.etc / "supervisord.conf", *words]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def status(self, path=""):
        try:
            return httpx2.get(self.url + path, trust_env=False, timeout=30).status_code
        except httpx2.TransportError:
            return None

    def await_serving(self):
        until(lambda: self.status() == 200, "Django to answer")

    def close(self):
        for server in self._servers:
            server.terminate()
            server.wait()
