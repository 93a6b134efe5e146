import pytest
import tensorflow as tf
from tensorflow_serving.apis import model_pb2, prediction_log_pb2

from kmatch.exporting import warmup


def test_warmup_requests_are_prediction_logs_that_the_export_answers(version, ask):
    path = version / "assets.extra" / "tf_serving_warmup_requests"
    signatures = []
    for record in tf.data.TFRecordDataset(str(path)).as_numpy_iterator():
        log = prediction_log_pb2.PredictionLog.FromString(record)
        log.DiscardUnknownFields()
        assert log.ByteSize() == len(record)
        request = log.predict_log.request
        name = request.model_spec.signature_name
        inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
        signatures.append((name, *{len(output) for output in ask(name, **inputs).values()}))
    assert sorted(signatures) == [
        (n, k) for n in ("label_names", "serving_default") for k in (1, 2)
    ]


@pytest.mark.parametrize("size", [1, 127, 128, 16_383, 16_384])
def test_fields_are_encoded_as_protobuf_encodes_them(size):
    expected = model_pb2.ModelSpec(signature_name="x" * size).SerializeToString()
    assert warmup._field(3, b"x" * size) == expected
