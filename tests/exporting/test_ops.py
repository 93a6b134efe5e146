import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

import kmatch
from kmatch.data import Pairs
from kmatch.exporting import ops
from kmatch.exporting.check import check_export
from kmatch.exporting.export import write_version
from tests.exporting.tiny import TEXTS


def test_re2_needs_only_core_ops(version):
    assert "MatMul" in ops.used(version)
    assert ops.unservable(version) == set()
    assert ops.text_libraries(version) == []


def test_esim_has_no_cudnn_op(tmp_path):
    encoder = kmatch.encoders.ESIM.from_pairs(Pairs(*TEXTS), hidden=8)
    write_version(kmatch.Matcher(encoder, ["no", "yes"]), tmp_path / "1", check=False)
    assert "Sigmoid" in ops.used(tmp_path / "1")  # The gates, inside the LSTM's loop.
    assert b"CudnnRNN" not in (tmp_path / "1" / "saved_model.pb").read_bytes()
    assert ops.unservable(tmp_path / "1") == set()


def test_python_inside_a_branch_fails_the_check(calibrated, tmp_path):
    def body(x):
        return tf.cond(x > 0, lambda: tf.py_function(abs, [x], tf.float32), lambda: x)

    module = tf.Module()
    module.body = tf.function(body, [tf.TensorSpec([])], autograph=False)
    tf.saved_model.save(module, str(tmp_path))
    with pytest.raises(kmatch.KmatchError, match="uses EagerPyFunc, which the stock TF Serving"):
        check_export(calibrated, tmp_path)


def test_cudnn_and_unknown_ops_are_unservable(tmp_path):
    saved = saved_model_pb2.SavedModel()
    function = saved.meta_graphs.add().graph_def.library.function.add()
    function.signature.name = "helper"
    for op in ("CudnnRNNV3", "Addons>Gelu", "MatMul", "NormalizeUTF8", "helper"):
        function.node_def.add(op=op)
    (tmp_path / "saved_model.pb").write_bytes(saved.SerializeToString())
    assert ops.unservable(tmp_path) == {"CudnnRNNV3", "Addons>Gelu"}
