import shutil

import numpy as np
import pytest
import tensorflow as tf

import kmatch
from kmatch import KmatchError
from kmatch.exporting import ops
from kmatch.exporting.check import check_export, compare
from kmatch.exporting.export import write_version
from tests.tiny_backbone import write_tiny_backbone


def test_a_moved_export_passes_with_no_keras(calibrated, version, tmp_path, capsys):
    check_export(calibrated, shutil.copytree(version, tmp_path / "[moved]" / "1"))
    assert "(limit 1e-05)" in capsys.readouterr().err or tf.config.get_visible_devices("GPU")


def test_an_export_with_text_ops_passes_with_no_keras(tmp_path, capsys):
    encoder = kmatch.encoders.SBERT.from_preset(write_tiny_backbone(tmp_path / "backbone"))
    write_version(kmatch.Matcher(encoder, ["a", "b", "c"]), tmp_path / "1")
    assert "WordpieceTokenizeWithOffsets" in ops.used(tmp_path / "1")
    assert "Checked the export in a new process" in capsys.readouterr().err


def test_an_export_that_cannot_be_loaded_fails_with_the_cause(calibrated, version, tmp_path):
    broken = shutil.copytree(version, tmp_path / "1")
    next(broken.glob("variables/*.data-*")).write_bytes(b"")
    with pytest.raises(KmatchError, match=r"could not run it \(.*Error: "):
        check_export(calibrated, broken)


def test_a_scores_error_is_a_share_of_the_scale():
    for scale, error in (((1000, 1001), 5e-3), ((0, 0.001), 1e-6)):
        expected = np.array(scale, float)
        with pytest.raises(KmatchError, match="scores differ"):
            compare("scores", expected + error, expected, 1e-5, scale)
    assert compare("scores", np.array([1e-4]), np.zeros(1), 1e-5, (-100, 100)) < 1e-5
