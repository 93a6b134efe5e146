import json
import pickle
import shutil

import numpy as np
import pytest

import kmatch_lite
from kmatch_lite import InputError

FILES = ["model.onnx", "short.onnx", "batches.onnx", "words.npz", "text.json", "checksums.json"]


@pytest.mark.parametrize("format", ["2", "3"])
def test_a_stored_export_scores_as_its_keras_model_did(stored, format):
    folder = stored.parents[1] / format
    model = kmatch_lite.load(folder / "onnx", threads=1)
    recorded = json.loads((folder / "onnx_answers.json").read_bytes())
    probabilities = model.predict(*recorded["texts"])
    np.testing.assert_allclose(probabilities, recorded["probabilities"], atol=1e-5)
    alone = [model.predict([a], [b])[0] for a, b in zip(*recorded["texts"], strict=True)]
    np.testing.assert_allclose(alone, recorded["probabilities"], atol=1e-5)
    assert model.decide(probabilities) == recorded["labels"]
    assert set(recorded["labels"]) == set(model.labels)


def test_the_highest_version_is_loaded(stored, edited):
    base = edited(threshold=0.9).parent
    (base / "1").rename(base / "10")
    shutil.copytree(stored, base / "9")
    (base / "11").mkdir()
    assert kmatch_lite.load(base).threshold == 0.9
    assert kmatch_lite.load(base / "9").threshold != 0.9


@pytest.mark.parametrize("name", [*FILES, "assets.extra/kmatch.json"])
@pytest.mark.parametrize("is_lost", [False, True])
def test_a_file_that_is_cut_short_or_lost_is_named(name, is_lost, edited):
    path = edited() / name
    path.unlink() if is_lost else path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match=f"is damaged: {name}"):
        kmatch_lite.load(path.parents[name.count("/") + 1])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 99}, "has format 99.* Upgrade kmatch"),
        ({"format": "tf_saved_model"}, "is not an ONNX export.* --format onnx"),
        ({"labels": ["a", "b", "c"], "positive_label": None}, "labels are not the model's"),
        ({"threshold": None}, "is damaged"),
        ({"limits": {}}, "is damaged"),
        ({"max_text_bytes": "many"}, "max_text_bytes must be .* not 'many'"),
    ],
)
def test_metadata_that_cannot_be_used_is_refused(changes, message, edited):
    with pytest.raises(InputError, match=message):
        kmatch_lite.load(edited(**changes))


def test_what_is_no_export_is_refused(stored, tmp_path):
    for path, message in [
        (tmp_path, "holds no export"),
        (tmp_path / "absent", "does not exist"),
        (stored / "model.onnx", "is not a folder"),
        (stored.parents[1] / "1/export", "is not an ONNX export"),
    ]:
        with pytest.raises(InputError, match=message):
            kmatch_lite.load(path)
    with pytest.raises(InputError, match="threads must be"):
        kmatch_lite.load(stored, threads=0)


def test_a_process_loads_a_pickled_model_once(model):
    pickled = pickle.dumps(model)
    assert len(pickled) < 1000
    assert pickle.loads(pickled) is pickle.loads(pickled)


def test_a_pickle_is_refused_where_its_path_holds_another_model(stored, edited):
    version = edited(fingerprint="another")
    pickled = pickle.dumps(kmatch_lite.load(version))
    shutil.copytree(stored, version, dirs_exist_ok=True)
    with pytest.raises(InputError, match="holds another model"):
        pickle.loads(pickled)
