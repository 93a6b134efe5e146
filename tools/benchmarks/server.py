"""Measures `kmatch serve`, with one worker on loopback.

    python -m tools.benchmarks.server speed EXPORT     # against an empty route, and kmatch-lite
    python -m tools.benchmarks.server swaps EXPORT INDEX OTHER_INDEX
    python -m tools.benchmarks.server memory EXPORT    # over 200,000 requests of new words
    python -m tools.benchmarks.server refusals EXPORT  # bad and heavy requests

EXPORT is an ONNX export of a default run on sick. Rates are per second of the server's CPU time, so
that the client and other programs do not count. Latencies are by the clock.
"""

import collections
import contextlib
import itertools
import json
import random
import re
import resource
import shutil
import socket
import statistics
import string
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import kmatch
import kmatch_lite
from kmatch.inference.export import GENERAL_GRAPH, newest_version

ROUNDS, MEMORY_CAP = 5, 1_500_000_000
PREDICT = "/v1/models/mine:predict"
Pair = tuple[str, str]

# The framework and the HTTP server as `kmatch serve` sets them up, with none of kmatch's guards.
EMPTY_SERVER = """
import sys
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route
from kmatch.server.running import Listener, serving

async def empty(request):
    return JSONResponse({})

with Listener() as listener, serving(Starlette(routes=[Route("/", empty)]), listener) as ended:
    print("Serving at", listener.url, file=sys.stderr)
    ended.wait()
"""


def request(path: str, body: Any = None) -> bytes:
    """A request as it is sent."""
    if body is None:
        return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n\r\n"
    return head.encode() + content


def predicting(pairs: Sequence[Pair]) -> bytes:
    return request(PREDICT, {"instances": [{"text1": a, "text2": b} for a, b in pairs]})


class Connection:
    """A kept connection. The usual clients would take more time than the server does."""

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self._file = self.socket.makefile("rb")

    def answer(self) -> tuple[int, bytes]:
        status, length = int(self._file.readline().split()[1]), 0
        while line := self._file.readline().strip().lower():
            length = int(line[15:]) if line.startswith(b"content-length:") else length
        return status, self._file.read(length)

    def call(self, content: bytes) -> tuple[int, bytes]:
        self.socket.sendall(content)
        return self.answer()

    def close(self) -> None:
        self._file.close()
        self.socket.close()


class Server:
    """A running server."""

    def __init__(self, pid: int, port: int) -> None:
        self.process, self.port = psutil.Process(pid), port

    def connect(self) -> "contextlib.closing[Connection]":
        return contextlib.closing(Connection(self.port))

    def call(self, content: bytes) -> tuple[int, bytes]:
        with self.connect() as connection:
            return connection.call(content)

    def megabytes(self) -> int:
        return self.process.memory_info().rss // 10**6

    def rate(self, requests: Iterable[bytes], clients: int = 8) -> float:
        """Requests a CPU second, with one under way for each client."""
        before, count, remaining = sum(self.process.cpu_times()[:2]), 0, iter(requests)
        with contextlib.ExitStack() as stack:
            connections = [stack.enter_context(self.connect()) for _ in range(clients)]
            while batch := list(itertools.islice(remaining, clients)):
                for connection, content in zip(connections, batch, strict=False):
                    connection.socket.sendall(content)
                assert all(each.answer()[0] == 200 for each in connections[: len(batch)])
                count += len(batch)
        return count / (sum(self.process.cpu_times()[:2]) - before)

    def latency(self, requests: Iterable[bytes]) -> str:
        """Of requests that are sent one at a time."""
        times = []
        with self.connect() as connection:
            for content in requests:
                start = time.perf_counter()
                assert connection.call(content)[0] == 200
                times.append(1000 * (time.perf_counter() - start))
        return "p50 {:.2f} ms, p99 {:.2f} ms".format(*np.percentile(times, [50, 99]))


@contextlib.contextmanager
def running(*arguments: str) -> Iterator[Server]:
    """Python with these arguments, under a cap on memory."""

    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

    command = [sys.executable, *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=cap) as process:
        assert process.stderr
        try:
            line = process.stderr.readline()
            found = re.search(r"http://127.0.0.1:(\d+)", line)
            yield Server(process.pid, int(found[1]) if found else sys.exit(line))
        finally:
            process.terminate()
            print(process.stderr.read(), end="", file=sys.stderr)


@contextlib.contextmanager
def serving(export: str, *more: str) -> Iterator[tuple[Server, Path]]:
    """A server, and its folder of versions."""
    with tempfile.TemporaryDirectory() as folder:
        versions = shutil.copytree(newest_version(export), Path(folder, "mine", "1")).parent
        with running("-m", "kmatch", "serve", str(versions), *more, "--port", "0") as server:
            yield server, versions


def sick() -> list[Pair]:
    test = kmatch.data.load("sick").test
    assert test is not None
    return list(zip(test.texts1, test.texts2, strict=True))


def speed(export: str) -> None:
    pairs, model = sick(), kmatch_lite.load(export, threads=1)
    hundreds = [pairs[start : start + 100] for start in range(0, len(pairs) - 99, 100)]
    singles, large = [predicting([pair]) for pair in pairs], list(map(predicting, hundreds))

    def in_process(batches: list[list[Pair]]) -> float:
        start = time.process_time()
        for batch in batches:
            model.predict(*zip(*batch, strict=True))
        return sum(map(len, batches)) / (time.process_time() - start)

    with serving(export) as (server, _), running("-c", EMPTY_SERVER) as empty:
        contenders: dict[str, Callable[[], float]] = {
            "empty route, 8 clients": lambda: empty.rate([request("/")] * 4000),
            "single pairs, 8 clients": lambda: server.rate(singles[:2000]),
            "empty route, 64 clients": lambda: empty.rate([request("/")] * 4000, 64),
            "single pairs, 64 clients": lambda: server.rate(singles[:2000], 64),
            "in process, by hundreds": lambda: in_process(hundreds),
            "in process, all at once": lambda: in_process([pairs]),
            "requests of 100": lambda: 100 * server.rate(large),
        }
        rounds = [{name: run() for name, run in contenders.items()} for _ in range(ROUNDS + 1)][1:]
        for name in contenders:
            print(f"{name}: {statistics.median(each[name] for each in rounds):,.0f} a second")
        for ours, theirs in (
            ("single pairs, 8 clients", "empty route, 8 clients"),
            ("single pairs, 64 clients", "empty route, 64 clients"),
            ("requests of 100", "in process, by hundreds"),
            ("requests of 100", "in process, all at once"),
        ):
            low, *_, high = shares = sorted(each[ours] / each[theirs] for each in rounds)
            print(f"{ours} / {theirs}: {statistics.median(shares):.0%} ({low:.0%} to {high:.0%})")
        print("empty route:", empty.latency([request("/")] * 2000))
        print("single pairs:", server.latency(singles[:2000]))
        print("requests of 100:", server.latency(large * 4))


def swaps(export: str, *indexes: str) -> None:
    """Ten changes of a model and of an index under load. The fifth of each is damaged."""
    search = request("/v1/indexes/rows:search", {"query": "I lost my card"})
    counts: collections.Counter[int] = collections.Counter()
    ended = threading.Event()

    def load(content: bytes) -> collections.Counter[int]:
        statuses: collections.Counter[int] = collections.Counter()
        with server.connect() as connection:
            while not ended.wait(0.01):
                statuses[connection.call(content)[0]] += 1
        return statuses

    def wait_for(*lines: str) -> None:
        while not all(line.encode() in server.call(request("/metrics"))[1] for line in lines):
            time.sleep(0.2)

    with tempfile.TemporaryDirectory() as folder:
        index = Path(shutil.copy(indexes[0], Path(folder, "rows.index")))
        with serving(export, str(index)) as (server, versions), ThreadPoolExecutor() as pool:
            contents = [search, predicting([("A dog runs.", "An animal moves.")])] * 2
            loads = [pool.submit(load, content) for content in contents]
            files = itertools.cycle([Path(each).read_bytes() for each in indexes[::-1]])
            try:
                for number in range(2, 12):
                    before = server.call(search)
                    new = shutil.copytree(versions / "1", versions / "draft")
                    if is_damaged := number == 6:
                        (new / GENERAL_GRAPH).write_bytes(b"damaged")
                    new.rename(versions / str(number))
                    index.write_bytes(index.read_bytes()[:-1000] if is_damaged else next(files))
                    failed = f"{is_damaged:d}"
                    wait_for(*(f'failed{{name="{name}"}} {failed}' for name in ("mine", "rows")))
                    wait_for(f'version{{name="mine"}} {number - is_damaged}.0')
                    while (server.call(search) == before) != is_damaged:
                        time.sleep(0.2)
                    print(f"Swap {number - 1}: {server.megabytes()} MB")
            finally:
                ended.set()
            for each in loads:
                counts += each.result()
    print("Answers by status:", dict(counts))


def memory(export: str) -> None:
    draw = random.Random(0)

    def text() -> str:
        return " ".join("".join(draw.choices(string.ascii_lowercase, k=8)) for _ in range(2))

    with serving(export) as (server, _):
        for done in range(20_000, 200_001, 20_000):
            server.rate(predicting([(text(), text())]) for _ in range(20_000))
            print(f"After {done:,} requests: {server.megabytes()} MB", flush=True)


def refusals(export: str) -> None:
    pair, pairs = predicting([("A dog runs.", "An animal moves.")]), sick()
    bad = {
        "malformed": request(PREDICT, b'{"instances": [{'),
        "deep": request(PREDICT, b"[" * 3_000_000),
        "wide": request(PREDICT, b'{"instances": [' + b"{}," * 1_300_000 + b"{}]}"),
        "200 MB": request(PREDICT, b" " * 200_000_000),
        "slow body": pair[:-1],
        "slow headers": pair[:30],
    }
    with serving(export, "--timeout", "5") as (server, _), ThreadPoolExecutor() as pool:
        for name, content in bad.items():
            print(name, *server.call(content), f"{server.megabytes()} MB")
        long = pool.submit(server.call, predicting(pairs * 5))
        for name, content in (("health", request("/health")), ("single pairs", pair)):
            beside = itertools.takewhile(lambda _: not long.done(), [content] * 100)
            print(f"Beside {5 * len(pairs):,} pairs, {name}:", server.latency(beside))
        assert long.result()[0] == 200
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())
        print(f"At most {int(peak[1]) * 1024 // 10**6 if peak else '?'} MB")


if __name__ == "__main__":
    measures: dict[str, Any] = {each.__name__: each for each in (speed, swaps, memory, refusals)}
    if len(sys.argv) < 3 or sys.argv[1] not in measures:
        sys.exit(__doc__)
    measures[sys.argv[1]](*sys.argv[2:])
