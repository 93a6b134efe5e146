import io
import json
import re
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import tensorflow as tf
from google.protobuf import json_format
from tensorflow_serving.apis import predict_pb2

from tools import client
from tools.client import Client, ClientError

INPUTS = {"serving_default": {"text1", "text2"}, "label_names": {"text"}}


class Stub(BaseHTTPRequestHandler):
    """Takes what the REST API takes with batching on, and calls equal texts a match."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = re.fullmatch(r"/v1/models/mine(?:/versions/(\d+))?:predict", self.path)
        if self.path.startswith("/other"):
            return self.reply(200, "<html>")
        if not route:
            return self.reply(404, json.dumps({"error": "Servable not found"}))
        inputs = body.pop("inputs")
        request = predict_pb2.PredictRequest()
        json_format.ParseDict({"name": "mine", "version": route[1], **body}, request.model_spec)
        for name, texts in inputs.items():
            request.inputs[name].CopyFrom(tf.make_tensor_proto(texts, tf.string))
        assert set(inputs) == INPUTS[request.model_spec.signature_name]
        ((rows,),) = {tf.make_ndarray(tensor).shape for tensor in request.inputs.values()}
        assert 0 < rows <= 256
        self.server.requests.append(request)
        outputs = [["differ", "same"]] * rows
        if "text1" in inputs:
            same = [a == b for a, b in zip(inputs["text1"], inputs["text2"], strict=True)]
            outputs = {
                "label": ["same" if each else "differ" for each in same],
                "probabilities": [[0.25, 0.75] if each else [1.0, 0.0] for each in same],
                "truncated": [False] * rows,
            }
        self.reply(200, json.dumps({"outputs": outputs}))

    def reply(self, status, text):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def stub():
    with HTTPServer(("127.0.0.1", 0), Stub) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_the_script_needs_no_packages_and_prints_what_predict_does(stub):
    command = [sys.executable, "-S", client.__file__, "mine", "--url", stub.url, "a dog", "a dog"]
    assert json.loads(subprocess.check_output(command)) == {
        "label": "same",
        "probabilities": {"differ": 0.25, "same": 0.75},
        "truncated": False,
    }


def test_awkward_texts_and_the_version_arrive_whole(stub):
    texts = ["", 'say "é"\n', "a\x00b", "東京🙂"]
    list(Client(stub.url + "/", "mine", version=3).predict(zip(texts, texts, strict=True)))
    assert [text.decode() for text in stub.requests[-1].inputs["text1"].string_val] == texts
    assert [request.model_spec.version.value for request in stub.requests] == [3, 3]


@pytest.mark.parametrize("rows", [0, 256, 600])
def test_any_number_of_pairs_come_back_in_order(stub, rows):
    answers = Client(stub.url, "mine").predict(("0", str(row % 7)) for row in range(rows))
    assert [each["label"] == "same" for each in answers] == [row % 7 == 0 for row in range(rows)]


@pytest.mark.parametrize("line", [b"a,b", b'{"text1": "a", "text2": 4}', b"[]", b"\xff"])
def test_a_bad_line_is_named(stub, monkeypatch, line):
    lines = b'\xef\xbb\xbf{"text1": "a", "text2": "b"}\r\n\n' + line
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines)))
    with pytest.raises(SystemExit, match="Line 3 is not like"):
        client.main(["mine", "--url", stub.url])


def test_failures_are_explained(stub):
    with pytest.raises(ClientError, match="404: 'Servable not found"):
        Client(stub.url, "not mine").labels()
    with pytest.raises(ClientError, match="not how TF Serving answers"):
        Client(stub.url + "/other", "mine").labels()
    with pytest.raises(ClientError, match="not a server's address"):
        Client(stub.url.removeprefix("http://"), "mine")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ClientError, match="Is the server up"):
            Client(f"http://127.0.0.1:{deaf.getsockname()[1]}", "mine").labels()
