"""A server follows its files."""

import shutil

import pytest

import kmatch
import kmatch_lite
from kmatch.server.catalogue import Catalogue, named
from tests.server.held import EXPORT, INDEX, OTHER_EXPORT, PAIR, STORED, copy_export, holding


def answers_as(client, export):
    (row,) = client.post("/v1/models/mine:predict", PAIR).json["predictions"]
    expected = kmatch_lite.load(export).predict(["A dog runs."], ["An animal moves."])[0]
    return row["probabilities"] == pytest.approx(expected, abs=1e-6)


def states(client):
    listed = client.get("/v1/models/mine").json["model_version_status"]
    return {each["version"]: each["state"] for each in listed}


def test_the_newest_version_that_loads_is_served(tmp_path, capsys):
    copy_export(tmp_path / "mine/9")
    with holding(tmp_path / "mine") as client:
        new = copy_export(tmp_path / "mine/10", OTHER_EXPORT)
        (new / "model.onnx").write_bytes(b"half a copy")
        client.catalogue.refresh()
        client.catalogue.refresh()
        assert capsys.readouterr().err.count("model.onnx has changed") == 1
        assert answers_as(client, EXPORT)
        assert states(client) == {"9": "AVAILABLE", "10": "END"}
        assert 'kmatch_reload_failed{name="mine"} 1.0' in client.get("/metrics").text

        shutil.copy(OTHER_EXPORT / "model.onnx", new)
        client.catalogue.refresh()
        assert answers_as(client, OTHER_EXPORT)
        assert states(client) == {"10": "AVAILABLE"}
        assert 'kmatch_reload_failed{name="mine"} 0.0' in client.get("/metrics").text

        (new / "model.onnx").unlink()
        client.catalogue.refresh()
        assert answers_as(client, OTHER_EXPORT)

        shutil.rmtree(new)  # Rolls back.
        client.catalogue.refresh()
        assert answers_as(client, EXPORT)

        shutil.rmtree(tmp_path / "mine")
        client.catalogue.refresh()
        assert answers_as(client, EXPORT)


def test_a_changed_index_is_served_and_a_damaged_one_is_not(tmp_path):
    path, run = tmp_path / "shop.index", STORED / "3/matches_run"
    shutil.copy(INDEX, path)

    def found():
        client.catalogue.refresh()
        return client.post("/v1/indexes/shop:search", {"query": "Acme toaster"}).json["matches"]

    with holding(path) as client:
        before = found()
        path.write_bytes(INDEX.read_bytes()[:5000])
        assert found() == before
        kmatch.index(run, ["Acme toaster", "Dunlin heater"], path)
        assert [each["text"] for each in found()] == ["Acme toaster", "Dunlin heater"]


def test_each_path_is_named_after_its_folder_or_file(tmp_path):
    paths = [copy_export(tmp_path / "a/3"), copy_export(tmp_path / "b/1").parent, INDEX]
    assert list(named(paths)) == ["a", "b", "partitioned"]
    with pytest.raises(kmatch.InputError, match='both be named "a"'):
        named([tmp_path / "a", tmp_path / "a/3"])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing", "does not exist"),
        ("export", "is not an ONNX export"),
        ("run", "kmatch export RUN DIR --format onnx"),
        ("pairs.csv", "is not an index"),
    ],
)
def test_what_cannot_be_served_is_refused_at_the_start(name, message):
    with pytest.raises(kmatch.InputError, match=message):
        Catalogue([STORED / "3" / name])
