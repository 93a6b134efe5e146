"""Who is answered, what a client can cost, and what is logged."""

import contextlib
import logging
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

import kmatch
from kmatch.server.servables import ServedModel
from kmatch.server.settings import KEY_VARIABLE, ServerSettings
from tests.server.held import EXPORT, INDEX, PAIR, holding, until
from tools.client import Client as RestClient

PREDICT, KEY = "/v1/models/onnx:predict", "a-key-for-these-tests"
START = f"POST {PREDICT} HTTP/1.1\r\nHost: localhost\r\n".encode()
SLOW = {"instances": [{"text1": "slow", "text2": ""}]}


@contextlib.contextmanager
def having_sent(client, content):
    with socket.create_connection(("127.0.0.1", client.port), timeout=60) as connection:
        connection.sendall(content)
        with connection.makefile("rb") as answer:
            yield answer


def test_an_address_that_others_can_reach_is_refused_without_a_key(monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    monkeypatch.setattr("kmatch.server.serve.Listener", None)  # Nothing may listen.
    for host in ("0.0.0.0", "::", "", "example.test"):
        with pytest.raises(kmatch.InputError, match=f"needs an API key. Set {KEY_VARIABLE}"):
            kmatch.serve(EXPORT, host=host)
    monkeypatch.setenv(KEY_VARIABLE, "short")
    with pytest.raises(kmatch.InputError, match="16 or more"):
        kmatch.serve(EXPORT, host="0.0.0.0")
    assert KEY not in repr(ServerSettings("0.0.0.0", api_key=KEY))


def test_with_a_key_only_the_health_check_and_the_page_are_open(monkeypatch):
    with holding(EXPORT, api_key=KEY) as client:
        for wrong in ("", KEY, f"Bearer {KEY}x", "Bearer é"):
            assert client.post(PREDICT, PAIR, {"Authorization": wrong}).status == 401
        for path in ("/metrics", "/openapi.json", "/v1/served", "/v1/models/onnx"):
            assert client.get(path).status == 401
        assert client.get("/health").status == client.get("/").status == 200
        behind_a_proxy = {"Authorization": f"Bearer {KEY}", "Host": "example.test"}
        assert client.post(PREDICT, PAIR, behind_a_proxy).status == 200
        monkeypatch.setenv(KEY_VARIABLE, KEY)
        assert RestClient(client.url, "onnx").labels() == ["no", "yes"]


def test_without_a_key_a_foreign_host_is_refused():
    with holding(EXPORT) as client:
        assert client.post(PREDICT, PAIR, {"Host": "example.test"}).status == 403


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (START + b"Content-Length: 1001\r\n\r\n", b"413"),
        (START + b"Transfer-Encoding: chunked\r\n\r\n3e9\r\n" + b" " * 1001 + b"\r\n", b"413"),
        (START + b"Content-Length: 100\r\n\r\n{", b"408"),
        (START, b"408"),
        (START + b"Long: " + b"a" * 70_000, b"400"),
    ],
    ids=["stated size", "chunks", "slow body", "slow headers", "endless header"],
)
def test_a_request_that_is_too_large_or_slow_is_refused_before_its_end(content, status):
    with holding(EXPORT, max_body_bytes=1000, timeout=0.2) as client:
        with having_sent(client, content) as answer:
            assert answer.readline().split()[1] == status
        assert client.get("/health").status == 200


def test_a_silent_connection_is_closed():
    with holding(EXPORT, timeout=0.1) as client, having_sent(client, b"") as answer:
        assert answer.read() == b""


def test_unfinished_bodies_fill_a_bounded_room_and_give_it_back():
    large = {"instances": [{"text1": " " * 30_000, "text2": ""}]}
    with holding(EXPORT, max_body_bytes=40_000) as client:
        with contextlib.ExitStack() as stack:
            unfinished = START + b"Content-Length: 40000\r\n\r\n" + b" " * 39_999
            for _ in range(16):
                stack.enter_context(having_sent(client, unfinished))
            until(lambda: client.post(PREDICT, large).status == 429)
            assert client.post(PREDICT, PAIR).status == 200
        until(lambda: client.post(PREDICT, large).status == 200)


def test_long_requests_wait_in_a_bounded_queue_and_hold_up_no_others(monkeypatch):
    may_end, answer = threading.Event(), ServedModel.answer

    def held(self, texts1, texts2):
        assert texts1 != ["slow"] or may_end.wait(60)
        return answer(self, texts1, texts2)

    with holding(EXPORT) as client, ThreadPoolExecutor(17) as pool:
        monkeypatch.setattr(ServedModel, "answer", held)
        monkeypatch.setattr(ServedModel, "seconds", lambda _, a, b: 9 if a == ["slow"] else 0.1)
        long = [pool.submit(client.post, PREDICT, SLOW) for _ in range(17)]
        refused = next(as_completed(long)).result()
        others = client.post(PREDICT, PAIR).status, client.get("/health").status
        may_end.set()
        assert (refused.status, refused.headers["retry-after"], others) == (429, "1", (200, 200))
        assert sorted(each.result().status for each in long) == [200] * 16 + [429]


def test_a_pair_of_long_texts_counts_as_more_work_than_its_words_in_short_pairs():
    served, text = ServedModel(EXPORT), "the old man eats "
    assert served.seconds([text * 500], [text * 500]) > 10 * served.seconds(*[[text] * 500] * 2)


def test_a_query_stays_out_of_the_log(caplog):
    with holding(INDEX) as client, caplog.at_level(logging.DEBUG, "kmatch"):
        query = {"title": "Acme toaster", "secret": "x"}
        assert client.post("/v1/indexes/partitioned:search", {"query": query}).status == 200
    assert caplog.messages == []


def test_a_failure_is_logged_and_counted_without_the_requests_text(monkeypatch, capfd):
    def fail(self, texts1, texts2):
        raise KeyError(texts1[0])

    with holding(EXPORT) as client:
        client.post(PREDICT, PAIR)
        monkeypatch.setattr(ServedModel, "answer", fail)
        monkeypatch.setattr(logging.getLogger("kmatch"), "level", logging.DEBUG)
        assert client.post(PREDICT, PAIR).json == {"error": "The server failed."}
        client.post("/v1/models/dog:predict", PAIR)
        metrics = client.get("/metrics").text
    logged = capfd.readouterr().err
    assert "failed with KeyError" in logged
    assert "dog" not in logged + metrics
    for status in (200, 404, 500):
        assert f'seconds_count{{route="predict",status="{status}"}} 1.0' in metrics
