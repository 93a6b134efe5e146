import shutil
import socket
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from google.protobuf import wrappers_pb2 as wrappers
from tensorflow_serving.config import model_server_config_pb2

from tests.exporting.tiny import TEXTS
from tools.client import REQUEST_PAIRS, Client, ClientError

EXPORTED = Path(__file__).parents[2] / "exported"


def test_the_model_config_parses():
    config = model_server_config_pb2.ModelServerConfig()
    (model,) = text_format.Parse(
        (EXPORTED / "models.config").read_text(), config
    ).model_config_list.config
    assert (model.base_path, model.model_platform) == (f"/models/{model.name}", "tensorflow")


def test_the_batching_config_parses_and_admits_the_clients_requests():
    # tensorflow-serving-api leaves this message out. Its fields are in session_bundle_config.proto.
    file = descriptor_pb2.FileDescriptorProto(name="batching.proto")
    file.dependency.append(wrappers.DESCRIPTOR.name)
    message = file.message_type.add(name="BatchingParameters")
    names = ["max_batch_size", "batch_timeout_micros", "max_enqueued_batches", "num_batch_threads"]
    for number, name in enumerate(names, start=1):
        message.field.add(name=name, number=number, type_name=".google.protobuf.Int64Value")
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(wrappers.DESCRIPTOR.serialized_pb)
    pool.Add(file)
    parameters = message_factory.GetMessageClass(pool.FindMessageTypeByName(message.name))()
    text_format.Parse((EXPORTED / "batching.config").read_text(), parameters)
    assert parameters.max_batch_size.value >= REQUEST_PAIRS


@pytest.mark.skipif(
    not shutil.which("tensorflow_model_server"), reason="needs tensorflow_model_server on the PATH"
)
def test_the_real_server_answers_as_the_model_does(calibrated, version, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        *("tensorflow_model_server", "--port=0", f"--grpc_socket_path={tmp_path}/grpc"),
        *(f"--rest_api_port={port}", "--model_name=mine", f"--model_base_path={version.parent}"),
        *("--enable_batching", f"--batching_parameters_file={EXPORTED}/batching.config"),
    ]
    client = Client(f"http://127.0.0.1:{port}", "mine")
    with subprocess.Popen(command) as server:
        try:
            for _ in range(120):
                try:
                    client.labels()
                    break
                except ClientError:
                    assert server.poll() is None, "the server stopped"
                    time.sleep(0.5)
            answers = list(client.predict(zip(*TEXTS, strict=True)))
        finally:
            server.kill()
    expected = calibrated.predict(TEXTS, verbose=0)
    served = [[answer["probabilities"][name] for name in calibrated.labels] for answer in answers]
    np.testing.assert_allclose(served, expected, atol=1e-5)
    assert [answer["label"] for answer in answers] == calibrated.decide(expected)
