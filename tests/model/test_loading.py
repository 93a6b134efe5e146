import io
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import keras
import numpy as np
import pytest

import kmatch
from kmatch import InputError
from kmatch.model.loading import locate
from kmatch.store import versions
from tests.exporting.tiny import TEXTS, tiny_re2
from tests.tiny_backbone import write_tiny_backbone

WEIGHTS = "model.weights.h5"


@keras.saving.register_keras_serializable(package="mine")
class Shrink(kmatch.objectives.Objective):
    def call(self, match):
        return {"shrink": keras.ops.mean(match.logits**2)}


@pytest.fixture(scope="module")
def model():
    model = tiny_re2()
    model.temperature.assign(2.0)
    schedule = keras.optimizers.schedules.CosineDecay(1e-3, 10)
    metrics = [
        keras.metrics.SparseCategoricalAccuracy(),
        keras.losses.sparse_categorical_crossentropy,
    ]
    model.compile(keras.optimizers.AdamW(schedule), metrics=metrics)
    model.optimizer.build(model.trainable_weights)
    return model


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "model.keras"
    model.save(path)
    return path


@pytest.fixture
def altered(saved, tmp_path):
    """Copies the model, with settings of the `Matcher`, or a member's content, replaced."""

    def alter(members=None, compression=zipfile.ZIP_STORED, **settings):
        with zipfile.ZipFile(saved) as archive:
            content = {name: archive.read(name) for name in archive.namelist()}
        config = json.loads(content["config.json"])
        config["config"] |= settings
        content |= {"config.json": json.dumps(config), **(members or {})}
        with zipfile.ZipFile(tmp_path / "altered.keras", "w", compression) as archive:
            for name, data in content.items():
                archive.writestr(name, data)
        return tmp_path / "altered.keras"

    return alter


def python(code, *arguments):
    code = f"import gc; gc.disable()\n{code}"  # Sweeping slows the import of TensorFlow.
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout


def test_a_run_folder_loads_with_its_scores_and_optimiser(model, saved):
    loaded = kmatch.load(saved.parent)
    x = loaded.feeder.from_strings(*TEXTS)
    np.testing.assert_allclose(loaded(x), model.predict(TEXTS, verbose=0), atol=1e-6)
    assert isinstance(loaded.optimizer, keras.optimizers.AdamW)


@pytest.mark.parametrize("imports", ["kmatch, keras", "keras, kmatch"])
def test_keras_loads_a_model_in_a_new_process(model, saved, imports):
    loaded = f"keras.saving.load_model({str(saved)!r})"
    printed = python(f"import {imports}; print({loaded}.predict({TEXTS!r}, verbose=0).tolist())")
    np.testing.assert_allclose(json.loads(printed), model.predict(TEXTS, verbose=0), atol=1e-6)


def test_a_reranker_loads_from_its_folder_and_again_once_saved(tmp_path):
    reranker = kmatch.load(write_tiny_backbone(tmp_path / "reranker", "reranker"))
    reranker.save(tmp_path / "reranker.keras")
    again = kmatch.load(tmp_path / "reranker.keras")
    assert again.labels == ("0", "1")
    for ours, theirs in zip(again.get_weights(), reranker.get_weights(), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_a_hub_name_survives_being_made_a_path():
    assert locate("hf://owner/name") == locate(Path("hf://owner/name")) == "hf://owner/name"


def test_a_users_objective_loads_only_while_it_is_registered(tmp_path, monkeypatch):
    tiny_re2(objectives=[Shrink(0.25)]).save(tmp_path / "own.keras")
    (objective,) = kmatch.load(tmp_path / "own.keras").objectives
    assert (type(objective), objective.weight) == (Shrink, 0.25)
    monkeypatch.delitem(keras.saving.get_custom_objects(), "mine>Shrink")
    with pytest.raises(InputError, match=r"needs 'mine>Shrink'.*import its module"):
        kmatch.load(tmp_path / "own.keras")


def part(module, name, config=None, **more):
    return {"module": module, "class_name": name, "config": config or {}, **more}


@pytest.mark.parametrize(
    "planted",
    [
        part("keras.layers", "Lambda"),
        part("keras.layers", "Lambda", registered_name="kmatch>Head"),
        part(None, "__lambda__"),
        part(None, "__typespec__"),
        part("keras.layers", "TFSMLayer"),
        part("keras.layers", "StringLookup", {"vocabulary": "words.txt"}),
        part("keras.layers", "TimeDistributed", {"layer": [part("keras.layers", "Lambda")]}),
        part("keras.src.layers.core.lambda_layer", "Layer"),
        part("keras.utils", "function", "get_file"),
        part("keras.losses", "function", "deserialize"),
        part("builtins", "function", "print"),
        part("os", "function", "getcwd"),
        part("this", "Anything"),
    ],
    ids=lambda planted: f"{planted['module']}.{planted['class_name']}",
)
def test_code_is_refused_before_anything_is_deserialised(altered, monkeypatch, planted):
    monkeypatch.setattr(keras.saving, "load_model", lambda *_, **__: pytest.fail("deserialised"))
    with pytest.raises(InputError, match=r"can run code|is not registered"):
        kmatch.load(altered(objectives=[planted]))


@pytest.mark.parametrize("kind", ["link", "storage", "virtual", "unstored"])
def test_weights_outside_the_file_are_refused(altered, tmp_path, kind):
    other, content = str(tmp_path / "other.h5"), io.BytesIO()
    with h5py.File(content, "w") as file:
        if kind == "link":
            file["vars/0"] = h5py.ExternalLink(other, "/x")
        elif kind == "storage":
            file.create_dataset("vars/0", (1,), "f4", external=[(other, 0, 4)])
        elif kind == "virtual":
            layout = h5py.VirtualLayout((1,), "f4")
            layout[:] = h5py.VirtualSource(other, "x", (1,))
            file.create_virtual_dataset("vars/0", layout)
        else:
            file.create_dataset("vars/0", (900_000_000,), "f4", chunks=True)
    with pytest.raises(InputError, match="weights that it does not hold"):
        kmatch.load(altered({WEIGHTS: content.getvalue()}))


def test_newer_formats_are_refused(model, altered, saved, tmp_path):
    assert model.get_config()["format_version"] == versions.MODEL
    with pytest.raises(InputError, match=r"has format 99.*Upgrade kmatch"):
        locate(altered(format_version=99))
    shutil.copy(saved, tmp_path)
    (tmp_path / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match=r"has format 99.*Upgrade kmatch"):
        locate(tmp_path)


@pytest.mark.parametrize(
    ("file", "given", "message"),
    [
        ("other", "missing", "does not exist"),
        ("pairs.csv", "pairs.csv", "is not a .keras file"),
        ("text.keras", "text.keras", "is not a model"),
        ("other", ".", "holds no model.keras"),
        ("run.json", ".", "has no model.keras yet"),
        ("1/saved_model.pb", ".", "is an export"),
        ("1/saved_model.pb", "1", "is an export"),
    ],
)
def test_what_is_not_a_model_is_named(tmp_path, file, given, message):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("{}")
    with pytest.raises(InputError, match=message):
        locate(tmp_path / given)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"members": {"config.json": "{"}}, "is damaged"),
        ({"members": {"config.json": "[" * 100_000}}, "is damaged"),
        ({"members": {"config.json": '{"config": {"layers": []}}'}}, "is not a kmatch model"),
        ({"members": {WEIGHTS: b"not HDF5"}}, "is damaged"),
        ({"compression": zipfile.ZIP_BZIP2}, "Keras never uses"),
        ({"format_version": "one"}, "is damaged"),
        ({"unheard_of": 1}, "is damaged"),
        ({"labels": ["a", "b", "c"], "positive_label": None}, "is damaged"),
    ],
)
def test_damage_gets_a_short_error(altered, change, message):
    path = altered(**change)
    with pytest.raises(InputError, match=message) as raised:
        kmatch.load(path)
    assert len(str(raised.value)) < len(str(path)) + 260


def test_a_model_that_was_zipped_again_is_accepted(altered):
    path = altered(compression=zipfile.ZIP_DEFLATED)
    assert locate(path) == path


def test_bad_files_are_refused_in_little_memory_and_without_tensorflow(saved, altered, tmp_path):
    whole = saved.read_bytes()
    with zipfile.ZipFile(saved) as archive:
        weights = archive.getinfo(WEIGHTS)
    middle = weights.header_offset + weights.compress_size // 2
    (tmp_path / "cut.keras").write_bytes(whole[:middle])
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    (tmp_path / "flipped.keras").write_bytes(flipped)
    bomb = altered({WEIGHTS: bytes(100_000_000)}, zipfile.ZIP_DEFLATED)
    code = """if True:
        import resource, sys, kmatch
        resource.setrlimit(resource.RLIMIT_AS, (1 << 27, 1 << 27))
        for path in sys.argv[1:]:
            try:
                kmatch.load(path)
            except kmatch.InputError as error:
                print(error)
        assert not {"tensorflow", "keras"} & set(sys.modules)
    """
    errors = python(code, tmp_path / "cut.keras", tmp_path / "flipped.keras", bomb).splitlines()
    for error, cause in zip(errors, ["cut short", "wrong checksum", "would unpack"], strict=True):
        assert cause in error
