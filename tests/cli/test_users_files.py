"""kmatch replaces only what it wrote, and finds a damaged run before it trains."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import kmatch
from kmatch import InputError, atomic
from kmatch.store.names import COMPARISON_FILES, RUN_FILES

STORED = Path(__file__).parents[1] / "stored" / "1"
TINY = {"hidden": 4, "blocks": 1, "vector_width": 2}


@pytest.fixture(scope="module")
def data():
    return kmatch.data.load(STORED / "pairs.csv").as_first_release()


@pytest.fixture
def train(data, monkeypatch):
    """`kmatch.train` with a stored run's settings. It fails if it gets as far as training."""
    monkeypatch.setattr("kmatch.training.trainer.run_training", lambda *_: pytest.fail("Trained."))

    def run(out):
        epochs = 4 if out.name == "unfinished" else 2
        return kmatch.train(data, out, kmatch.Settings(epochs=epochs, encoder_options=TINY))

    return run


@pytest.fixture
def copy(tmp_path):
    return lambda name: shutil.copytree(STORED / name, tmp_path / name)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def cut_short(path):
    path.write_bytes(path.read_bytes()[:200])


@pytest.mark.parametrize("name", [*RUN_FILES, ".lock"])
@pytest.mark.parametrize("text", ["mine", '{"format_version": 1}'])
def test_training_refuses_a_folder_with_the_users_own_file(name, text, train, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="hoose another folder"):
        train(tmp_path)
    assert (tmp_path / name).read_text() == text


def test_resuming_keeps_the_users_page_and_hidden_folders(train, copy):
    run = copy("unfinished")
    (run / "report.html").write_text("<!doctype html>mine")
    (run / ".partial-download").mkdir()
    with pytest.raises(InputError, match=r"report\.html was not written by kmatch"):
        train(run)
    assert (run / ".partial-download").exists()


@pytest.mark.parametrize("name", COMPARISON_FILES)
def test_comparing_refuses_a_folder_with_the_users_own_file(name, data, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} was not written by kmatch"):
        kmatch.compare(data, tmp_path, ["ib"])
    assert contents(tmp_path) == {name: b"mine"}


def test_out_may_not_name_a_file_of_a_run_or_an_export(cli, copy, tmp_path):
    run, export = copy("run"), copy("export")
    before = contents(run)
    (tmp_path / "link.csv").symlink_to(run / "model.keras")
    outs = [run / "run.json", run / "report.json", run / "scores.npz", tmp_path / "link.csv"]
    for out in (*outs, export / "assets.extra/kmatch.json"):
        assert "belongs to the" in cli("predict", run, "--pair", "a", "b", "--out", out).error()
    assert "belongs to" in cli("explain", run, "a", "b", "--out", run / "report.html").error()
    assert contents(run) == before


def test_a_replaced_file_keeps_its_mode_and_its_link(cli, tmp_path):
    private, link = tmp_path / "private.csv", tmp_path / "link.csv"
    private.touch(0o600)
    link.symlink_to(private.name)
    assert cli("predict", STORED / "run", "--pair", "a", "b", "--out", link).code == 0
    assert link.is_symlink() and private.read_text().startswith("text1,text2,")
    assert private.stat().st_mode & 0o777 == 0o600
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(kmatch.KmatchError, match="a device or a pipe"):
        atomic.write_text(tmp_path / "pipe", "text")


@pytest.mark.parametrize(("harm", "fault"), [(Path.unlink, "missing"), (cut_short, "damaged")])
@pytest.mark.parametrize(
    ("stored", "name", "advice"),
    [
        ("run", "model.keras", "another folder"),
        ("run", "report.json", "model.keras can still be used"),
        ("unfinished", "model.keras", "checkpoint.npz to train from the start"),
    ],
)
def test_a_damaged_run_is_explained_at_the_start(stored, name, advice, harm, fault, train, copy):
    run = copy(stored)
    harm(run / name)
    before = contents(run)
    with pytest.raises(InputError, match=f"{name} is {fault}.*{advice}"):
        train(run)
    assert contents(run) == before


@pytest.mark.parametrize("key", ["settings", "data", "chosen", "data.dev", "chosen.batch_size"])
def test_a_record_that_lacks_a_key_is_explained(key, train, copy):
    run = copy("unfinished")
    record = json.loads((run / "run.json").read_bytes())
    outer, _, name = key.rpartition(".")
    del record.get(outer, record)[name]
    (run / "run.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match=f'run.json is damaged: "{name}" is missing'):
        train(run)


def test_a_lost_page_is_written_again_and_known_as_kmatchs_own(train, copy):
    run = copy("run")
    train(run)
    assert "TF-IDF" in (run / "report.html").read_text("utf-8")
    kmatch.training.own_files.refuse_foreign(run, ["report.html", "report.json"])


def test_sigterm_leaves_no_draft_and_no_copy_of_standard_input(tmp_path):
    script = """
import sys, time, kmatch
from kmatch import atomic
from kmatch.tables.formats.input_file import InputFile
with kmatch.command_line(), atomic.writing(sys.argv[1]) as draft:
    piped = InputFile("/dev/stdin")
    draft.write_text("half")
    print(flush=True)
    time.sleep(60)
"""
    command = [sys.executable, "-c", script, tmp_path / "out.csv"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes) as process:
        process.stdin.write(b"a,b\n")
        process.stdin.close()
        process.stdout.readline()
        assert len(list(tmp_path.iterdir())) == 2
        process.terminate()
        assert process.stderr.read() == b"Interrupted.\n"
    assert (process.returncode, list(tmp_path.iterdir())) == (128 + signal.SIGTERM, [])


def test_inspect_tells_which_run_an_export_came_from(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("kmatch.exporting.saved_model.save", lambda _, to, __: to.mkdir())
    monkeypatch.setattr("kmatch.exporting.saved_model.check", lambda *_: None)
    written = cli("export", STORED / "run", tmp_path / "mine" / "3", "--json").record()
    assert written["version"] == 3 and f"{tmp_path / 'mine'}:" in written["docker_command"]
    run, export = (
        cli("inspect", path, "--json").record() for path in (STORED / "run", tmp_path / "mine")
    )
    report = json.loads((STORED / "run/report.json").read_bytes())
    assert (run["kind"], export["kind"], export["versions"]) == ("run", "export", [3])
    for found in (run, export):
        assert found["fingerprint"] == run["fingerprint"]
        assert found["positive_label"] == "yes"
        assert found["threshold"] == report["training"]["threshold"]
        assert found["figures"]["accuracy"] == report["test"]["accuracy"]
    assert f"fingerprint: {run['fingerprint']}" in cli("inspect", tmp_path / "mine" / "3").out
    assert "labels: no, yes" in cli("inspect", STORED / "export").out
