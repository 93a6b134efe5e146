"""A client for the tests' own servers on loopback."""

import contextlib
import http.client
import json
from typing import NamedTuple

from kmatch.server.running import Listener, serving


class Answer(NamedTuple):
    status: int
    headers: dict
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Client:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"

    def get(self, path, headers=None):
        return self.request("GET", path, None, headers)

    def post(self, path, body, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        return self.request("POST", path, body, headers)

    def request(self, method, path, body, headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        with contextlib.closing(connection):
            connection.request(method, path, body, headers or {})
            answer = connection.getresponse()
            return Answer(answer.status, dict(answer.headers), answer.read().decode())


@contextlib.contextmanager
def served(app, port=0):
    with Listener(port) as listener, serving(app, listener):
        yield Client(listener.port)
