"""`kmatch serve`, as a process."""

import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.server.held import PAIR, command, copy_export, until

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="has signals")]
PREDICT = "/v1/models/mine:predict"


def workers_of(client):
    children = psutil.Process(client.process.pid).children()
    return [each for each in children if "spawn_main" in " ".join(each.cmdline())]


def test_a_new_version_is_picked_up_and_sigterm_lets_a_request_finish(tmp_path):
    copy_export(tmp_path / "mine/1")
    with command(tmp_path / "mine") as client:
        copy_export(tmp_path / "mine/2")

        def has_changed():
            assert client.post(PREDICT, PAIR).status == 200
            return 'kmatch_model_version{name="mine"} 2.0' in client.get("/metrics").text

        until(has_changed)
        body = json.dumps(PAIR).encode()
        headers = f"Host: localhost\r\nContent-Length: {len(body)}\r\nExpect: 100-continue"
        with socket.create_connection(("127.0.0.1", client.port), timeout=60) as connection:
            connection.sendall(f"POST {PREDICT} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
            assert b" 100 " in connection.recv(1000)
            client.process.terminate()
            log = b""
            while b"Stopping" not in log:
                log += client.process.stderr.readline() or pytest.fail(log.decode())
            connection.sendall(body)
            assert b" 200 " in connection.recv(1000)
        assert client.process.wait(60) == 0
        assert b"dog" not in log + client.process.stderr.read()


def test_workers_share_their_counts_are_replaced_and_end_with_their_parent(tmp_path):
    with command(copy_export(tmp_path / "mine/1"), "--workers", 2) as client:
        with ThreadPoolExecutor(4) as pool:
            assert {*pool.map(lambda _: client.post(PREDICT, PAIR).status, range(40))} == {200}
        first, second = workers_of(client)
        first.kill()
        assert b"Replacing it" in client.process.stderr.readline()
        second.terminate()
        until(lambda: not second.is_running())
        assert 'count{route="predict",status="200"} 40.0' in client.get("/metrics").text
        remaining = workers_of(client)
        client.process.terminate()
        assert client.process.wait(60) == 0
        assert remaining
        assert not any(each.is_running() for each in remaining)
