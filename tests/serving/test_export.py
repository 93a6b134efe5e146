import json
import resource
import shlex
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import kmatch
from kmatch import InputError, KmatchError
from kmatch.serving import check, export
from kmatch.serving.export import docker_command, write_next_version, write_version


@pytest.fixture
def copying(monkeypatch, version):
    """Copies a real export where one would be traced and saved, which takes seconds."""
    monkeypatch.setattr(export, "serving_module", lambda _: (None, {}))
    monkeypatch.setattr(export, "_save", lambda *given: shutil.copytree(version, given[-1]))


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_an_export_states_its_format_and_labels(version):
    about = json.loads((version / "assets.extra" / "kmatch.json").read_text())
    expected = {"format_version": 2, "kmatch_version": kmatch.__version__, "labels": ["no", "yes"]}
    assert about == expected


def test_versions_count_up_from_the_highest_number(calibrated, copying, tmp_path):
    assert write_next_version(calibrated, tmp_path / "a", check=False) == tmp_path / "a" / "1"
    for name in ("9", "010", "notes", "٩٩"):
        (tmp_path / "a" / name).mkdir()
    assert write_next_version(calibrated, tmp_path / "a", check=False).name == "11"


def test_no_version_is_visible_until_it_has_passed(calibrated, copying, monkeypatch, tmp_path):
    seen = []
    monkeypatch.setattr(export, "check_export", lambda *_: seen.extend(names(tmp_path)))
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
    words = shlex.split(docker_command(Path("it's $mine")))
    assert words[words.index("-v") + 1] == f"{tmp_path}/it's $mine:/models/it_s_mine:ro"
    assert words[-2:] == ["MODEL_NAME=it_s_mine", "tensorflow/serving"]
