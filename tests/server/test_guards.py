import pytest
from starlette.routing import Route

from kmatch.errors import KmatchError
from kmatch.server.json_api import JsonAnswer, make_app, read_object
from kmatch.server.running import Listener
from tests.server.client import served


async def echo(request):
    return JsonAnswer(await read_object(request))


@pytest.fixture(scope="module")
def client():
    with served(make_app([Route("/", echo, methods=["POST"])], max_body_bytes=100)) as client:
        yield client


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "127.0.0.1.example.test", "Origin": "http://127.0.0.1.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(client, headers):
    assert client.post("/", {"a": 1}, headers).status == 403


def test_its_own_page_a_program_and_a_tunnel_are_answered(client):
    tunnel = {"Host": "localhost:9", "Origin": "http://localhost:9"}
    for headers in ({"Origin": client.url}, {}, tunnel):
        answer = client.post("/", {"a": "é\ud800"}, headers)
        assert answer.json == {"a": "é\ud800"}
    assert "default-src 'none'" in client.get("/").headers["content-security-policy"]


def test_a_bad_request_gets_its_status_and_cause(client):
    assert client.post("/", {"a": "b" * 100}).status == 413
    assert client.post("/", b"{").json["error"].startswith("The body is not valid JSON")
    assert client.post("/", []).status == 400
    assert client.get("/other").json == {"error": "Not Found"}


def test_a_busy_port_is_refused(client):
    with pytest.raises(KmatchError, match=f"Cannot listen on port {client.port} of 127.0.0.1"):
        Listener(client.port)
