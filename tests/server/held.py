"""Exports and indexes to serve, and servers that hold them."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from kmatch.server.app import make_server_app
from kmatch.server.catalogue import Catalogue
from kmatch.server.running import Listener, serving
from kmatch.server.settings import KEY_VARIABLE, ServerSettings
from tests.server.client import Client

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/stored"
EXPORT, OTHER_EXPORT = STORED / "3/onnx", STORED / "2/onnx"
INDEX = STORED / "3/partitioned.index"
PAIR = {"instances": [{"text1": "A dog runs.", "text2": "An animal moves."}]}


def copy_export(version, source=EXPORT, **changes):
    """Copies an export to the folder `version`, with other metadata or limits."""
    shutil.copytree(source, version)
    path = version / "assets.extra/kmatch.json"
    about = json.loads(path.read_bytes())
    for name, value in changes.items():
        (about["limits"] if name.startswith("max_") else about)[name] = value
    path.write_text(json.dumps(about))
    return version


@contextlib.contextmanager
def holding(*paths, **settings):
    """A client of a server in this process. Its `catalogue` changes only when it is refreshed."""
    catalogue, settings = Catalogue(paths), ServerSettings(**settings)
    app = make_server_app(catalogue, settings)
    with Listener() as listener, serving(app, listener, settings.timeout):
        client = Client(listener.port)
        client.catalogue = catalogue
        yield client


@contextlib.contextmanager
def command(*arguments):
    """A client of `kmatch serve`, which has the server's `process`."""
    environment = {name: value for name, value in os.environ.items() if name != KEY_VARIABLE}
    words = [sys.executable, "-m", "kmatch", "serve", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(words, cwd=ROOT, env=environment, stderr=subprocess.PIPE) as process:
        try:
            line = process.stderr.readline().decode()
            assert line.startswith("Serving"), line
            client = Client(int(re.search(r"http://127.0.0.1:(\d+)", line)[1]))
            client.process = process
            yield client
        finally:
            process.terminate()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
