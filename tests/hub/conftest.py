import hashlib
import http.server
import json
import re
import threading

import huggingface_hub
import pytest


class Hub(http.server.BaseHTTPRequestHandler):
    """The part of the hub's API that a download uses, for the one model `some/model`."""

    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append(path)
        if hub.is_busy(path):
            return self.reply(429)
        pattern = r"(?:/api/models)?/some/model(?:/(revision|tree|resolve)/([^/]+)/?(.*))?"
        if not (found := re.fullmatch(pattern, path)):
            return self.reply(404, error="RepoNotFound")
        kind, revision, name = found.groups()
        commit = hub.refs.get(revision or "main", revision)
        if commit not in hub.commits:
            return self.reply(404, error="RevisionNotFound")
        files = {file.name: file.read_bytes() for file in hub.commits[commit].iterdir()}
        if kind == "resolve":
            if name not in files:
                return self.reply(404, commit=commit, error="EntryNotFound")
            return self.reply(200, files[name], commit)
        about = {"id": "some/model", "sha": commit, "siblings": [{"rfilename": x} for x in files]}
        tree = [
            {"type": "file", "path": name, "size": len(content), "oid": _digest(content)}
            for name, content in files.items()
        ]
        return self.reply(200, json.dumps(tree if kind == "tree" else about).encode())

    do_HEAD = do_GET

    def reply(self, status, body=b"", commit=None, error=None):
        self.send_response(status)
        headers = {"Content-Length": len(body), "ETag": f'"{_digest(body)}"'}
        for name, value in (headers | {"X-Repo-Commit": commit, "X-Error-Code": error}).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def _digest(content):
    return hashlib.sha1(content).hexdigest()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Empty caches, and a hub on loopback. `commits` gives its model's folders, by hash."""
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.commits, server.refs, server.requests, server.is_busy = {}, {}, [], lambda _: False
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    constants, address = huggingface_hub.constants, f"http://127.0.0.1:{server.server_port}"
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr("kmatch.hub.preset._PAUSE_SECONDS", (0, 0, 0))
    monkeypatch.setenv("KMATCH_CACHE", str(tmp_path / "kmatch"))
    yield server
    server.shutdown()
    server.server_close()
