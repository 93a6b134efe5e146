"""A loopback web server that stands in for publishers, and a watch on everything else."""

import hashlib
import http.server
import io
import socket
import threading
import zipfile

import pytest

from kmatch.download import Download


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path[1:]
        self.server.requested.append(name)
        self.server.user_agent = self.headers["User-Agent"]
        if name not in self.server.files:
            self.send_error(404)
            return
        content = self.server.files[name]
        self.send_response(200)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content[: self.server.cut_at])

    def log_message(self, *_):
        pass


class Server(http.server.HTTPServer):
    cut_at = None

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.requested, self.hosts = {}, [], set()

    def publish(self, name, content):
        self.files[name] = content
        url = f"http://127.0.0.1:{self.server_port}/{name}"
        return Download(name, url, hashlib.sha256(content).hexdigest())


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Gives the test an empty cache. Any other host is noted in `hosts` and never reached."""
    monkeypatch.setenv("KMATCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "*")
    with Server() as server:
        resolve, connect = socket.getaddrinfo, socket.socket.connect

        def check(host):
            server.hosts.add(host)
            assert host == "127.0.0.1"

        monkeypatch.setattr(socket, "getaddrinfo", lambda *a, **k: check(a[0]) or resolve(*a, **k))
        monkeypatch.setattr(socket.socket, "connect", lambda s, to: check(to[0]) or connect(s, to))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
    assert server.hosts <= {"127.0.0.1"}
