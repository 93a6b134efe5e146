import numpy as np
import pytest

from kmatch import InputError
from kmatch.hub import cache, pretrained
from kmatch.hub.preset import Preset
from tests.tiny_backbone import write_tiny_backbone

MODEL, OLD, NEW = "hf://some/model", "a" * 40, "b" * 40


@pytest.fixture(autouse=True)
def two_commits(hub, tmp_path):
    for commit in (OLD, NEW):
        hub.commits[commit] = write_tiny_backbone(tmp_path / commit)
    vocabulary = hub.commits[NEW] / "vocab.txt"
    vocabulary.write_text(vocabulary.read_text().replace("bird", "fish"))
    hub.refs |= {"main": NEW, "v1": OLD}


def pieces(source):
    return pretrained.subwords_for(["a dog runs"], source).pieces


@pytest.mark.parametrize(("revision", "commit"), [("", NEW), ("@v1", OLD), (f"@{OLD}", OLD)])
def test_a_revision_chooses_the_commit(hub, revision, commit):
    preset = Preset(MODEL + revision)
    assert preset.text("vocab.txt") == (hub.commits[commit] / "vocab.txt").read_text()
    assert preset.weights_path().parent.name == commit


def test_an_unknown_revision_is_named():
    with pytest.raises(InputError, match="@v9: the model has no such branch, tag or commit"):
        Preset(f"{MODEL}@v9")


def test_cached_vectors_belong_to_one_commit(hub):
    assert "bird" in pieces(f"{MODEL}@v1").names
    first = pieces(MODEL)
    assert "fish" in first.names
    hub.refs["main"] = OLD
    hub.requests.clear()
    assert cache.pinned(MODEL) == f"{MODEL}@{NEW}"
    np.testing.assert_array_equal(pieces(MODEL).vectors, first.vectors)
    assert "bird" in pieces(f"{MODEL}@{OLD}").names
    assert not hub.requests


def test_a_refusal_to_list_the_files_is_retried(hub):
    hub.is_busy = lambda path: hub.requests.count(path) == 1 and "/api/" in path
    assert Preset(MODEL).has("vocab.txt")


def test_the_default_vectors_outlast_a_busy_hub(hub, monkeypatch):
    hub.is_busy = lambda _: len(hub.requests) <= 2
    monkeypatch.setattr(pretrained, "DEFAULT_VECTORS", MODEL)
    assert "fish" in pieces("auto").names


def test_a_hub_that_stays_busy_leaves_the_cache_or_an_error(hub):
    Preset(f"{MODEL}@v1").weights_path()
    hub.is_busy = lambda _: True
    assert Preset(f"{MODEL}@v1").weights_path().is_file()
    with pytest.raises(InputError, match="could not be fetched from the hub"):
        Preset(MODEL)


def test_a_model_with_only_pickled_weights_is_refused(hub):
    (hub.commits[NEW] / "model.safetensors").unlink()
    with pytest.raises(InputError, match="Pickled weights"):
        Preset(MODEL).weights_path()
