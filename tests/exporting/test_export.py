import dataclasses
import json
import resource
import shlex
import shutil
import sys
import threading
import types
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import kmatch
from kmatch import InputError, KmatchError, KmatchWarning
from kmatch.exporting import check, export, formats, metadata, saved_model
from kmatch.exporting.export import write_next_version, write_version
from kmatch.inference import export as layout
from kmatch.inference.limits import Limits
from tests.exporting.tiny import TEXTS, tiny_re2


@pytest.fixture
def copying(monkeypatch, version):
    """Copies a real export where one would be traced and saved, which takes seconds."""
    monkeypatch.setattr(saved_model, "save", lambda _, to, __: shutil.copytree(version, to))


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_an_export_says_which_model_it_is(calibrated, version):
    about = json.loads((version / "assets.extra" / "kmatch.json").read_text())
    expected = {"format_version": 3, "kmatch_version": kmatch.__version__, "labels": ["no", "yes"]}
    expected |= {"format": "tf_saved_model", "encoder": "RE2", "positive_label": "yes"}
    expected |= {"threshold": float(calibrated.threshold.numpy()), "temperature": 2.5}
    expected |= {"limits": dataclasses.asdict(Limits())}
    fingerprint = metadata.describe(calibrated)["fingerprint"]
    unknown = dict.fromkeys(["fields", "pretrained", "figures"])
    assert about == expected | unknown | {"fingerprint": fingerprint}
    assert fingerprint != metadata.describe(tiny_re2())["fingerprint"]


def test_a_folder_named_by_a_number_is_that_version(calibrated, copying, tmp_path):
    assert write_next_version(calibrated, tmp_path / "3", check=False) == tmp_path / "3"
    assert (tmp_path / "3" / "saved_model.pb").is_file()
    with pytest.warns(KmatchWarning, match="takes the highest version, which is .*3, not .*2"):
        write_next_version(calibrated, tmp_path / "2", check=False)
    write_version(calibrated, tmp_path / "2024" / "1", check=False)
    assert write_next_version(calibrated, tmp_path / "2024", check=False) == tmp_path / "2024" / "2"


def test_other_labels_and_stray_folders_are_warned_of(calibrated, copying, tmp_path):
    with warnings.catch_warnings(action="error", category=KmatchWarning):
        for _ in range(2):
            write_next_version(calibrated, tmp_path, check=False)
    with pytest.warns(KmatchWarning, match=r"3 has labels \['a', 'b'\].*2 has \['no', 'yes'\]"):
        write_next_version(tiny_re2(("a", "b")), tmp_path, check=False)
    metadata.write(tmp_path / "3", "onnx", metadata.describe(calibrated))
    with pytest.warns(KmatchWarning, match="4 is in the format tf_saved_model.*3 in onnx"):
        write_next_version(calibrated, tmp_path, check=False)
    (tmp_path / "photos" / "2023").mkdir(parents=True)
    with pytest.warns(KmatchWarning, match=r"not models \(2023\)"):
        write_next_version(calibrated, tmp_path / "photos", check=False)


def test_a_new_format_is_one_module_and_one_entry(calibrated, monkeypatch, tmp_path):
    batch = calibrated.feeder.from_strings(*TEXTS)

    def save(model, folder, about):
        folder.mkdir()
        np.save(folder / "answers.npy", model(batch))

    monkeypatch.setitem(sys.modules, "plain", types.SimpleNamespace(save=save))
    monkeypatch.setitem(formats.FORMATS, "plain", "plain")
    for number in ("1", "2"):
        version = write_next_version(calibrated, tmp_path, check=False, format="plain")
        assert (version.name, layout.read_metadata(version)["format"]) == (number, "plain")
    expected = calibrated.predict(TEXTS, verbose=0)
    np.testing.assert_allclose(np.load(version / "answers.npy"), expected, atol=1e-5)


def test_versions_count_up_from_the_highest_number(calibrated, copying, tmp_path):
    assert write_next_version(calibrated, tmp_path / "a", check=False) == tmp_path / "a" / "1"
    for name in ("9", "010", "notes", "٩٩"):
        (tmp_path / "a" / name).mkdir()
    assert write_next_version(calibrated, tmp_path / "a", check=False).name == "11"


def test_no_version_is_visible_until_it_has_passed(calibrated, copying, monkeypatch, tmp_path):
    seen = []
    monkeypatch.setattr(saved_model, "check", lambda *_: seen.extend(names(tmp_path)))
    write_next_version(calibrated, tmp_path)
    assert [name[:9] for name in seen] == [".partial-"]
    assert names(tmp_path) == ["1"]


def race(monkeypatch, write):
    """Runs two exporters, which both choose a name before either takes it."""
    both, moved, tries = threading.Barrier(2, timeout=60), export._moved, iter([True, True])

    def together(*paths):
        if next(tries, False):
            both.wait()
        return moved(*paths)

    monkeypatch.setattr(export, "_moved", together)
    with ThreadPoolExecutor(2) as pool:
        return [pool.submit(write) for _ in range(2)]


def test_two_exporters_at_once_get_two_numbers(calibrated, copying, monkeypatch, tmp_path):
    runs = race(monkeypatch, lambda: write_next_version(calibrated, tmp_path, check=False))
    assert sorted(run.result().name for run in runs) == names(tmp_path) == ["1", "2"]


def test_of_two_exporters_to_one_name_one_is_refused(calibrated, copying, monkeypatch, tmp_path):
    runs = race(monkeypatch, lambda: write_version(calibrated, tmp_path / "1", check=False))
    assert {type(run.exception()) for run in runs} == {type(None), InputError}
    assert names(tmp_path) == ["1"]


def test_a_version_is_never_overwritten_or_nested(calibrated, version):
    with pytest.raises(InputError, match="exists already"):
        write_version(calibrated, version)
    with pytest.raises(InputError, match="is one version"):
        write_next_version(calibrated, version)
    with pytest.raises(InputError, match="is a file"):
        write_next_version(calibrated, version / "saved_model.pb")


def test_a_write_that_runs_out_of_room_is_explained_and_leaves_nothing(calibrated, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(KmatchError) as raised:
            write_next_version(calibrated, tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert str(raised.value) == f"{tmp_path}: cannot be written: File too large."
    assert names(tmp_path) == []


def test_an_export_that_differs_is_not_kept(calibrated, copying, ask, monkeypatch, tmp_path):
    monkeypatch.setattr(check, "run_in_session", lambda _, asked: [ask(n, **x) for n, x in asked])
    predict = calibrated.predict
    monkeypatch.setattr(calibrated, "predict", lambda *x, **how: predict(*x, **how) + 3e-5)
    with pytest.raises(KmatchError, match=r"probabilities differ from the model's by 3\.0e-05"):
        write_version(calibrated, tmp_path / "1")
    assert names(tmp_path) == []


def test_the_docker_command_survives_an_awkward_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = shlex.split(saved_model.serve_command(Path("it's $mine")))
    assert words[words.index("-v") + 1] == f"{tmp_path}/it's $mine:/models/it_s_mine:ro"
    assert words[-2:] == ["MODEL_NAME=it_s_mine", "tensorflow/serving"]
