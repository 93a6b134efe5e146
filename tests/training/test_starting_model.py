import dataclasses
import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import kmatch
from kmatch import InputError, Settings
from kmatch.data import Pairs, Splits
from kmatch.training import assembly, defaults, keeper
from kmatch.training.starting_model import StartingModel
from kmatch.training.trained_pairs import SeenPairs, are_among, keys_of, without
from tests.made_up import pairs_of

STORED = Path(__file__).parents[1] / "stored"
RUN = STORED / "2" / "run"
OLD = kmatch.data.read(STORED / "2" / "pairs.csv")


def new_pairs(rows, seed, labels=None):
    """Pairs under the stored run's labels, in words that it has never met."""
    pairs, names = pairs_of(rows, seed), labels or StartingModel(RUN).task.labels
    return pairs.replace(labels=[names[row % len(names)] for row in range(rows)])


def splits(train, dev, test=None):
    return Splits(train, dev, test, tuple(train.label_counts()), "new")


def fitted(source, data, **settings):
    start = StartingModel(source)
    settings = start.fit_settings(Settings(init=source, **settings))
    return settings, *start.fit_data(data, settings, Path("nowhere"))


def test_a_run_goes_on_resumes_and_keeps_trained_pairs_out_of_its_figures(tmp_path, capsys):
    trained = OLD.take(np.isin(keys_of(OLD), SeenPairs.read(RUN).trained))
    train = new_pairs(24, 0)
    data = splits(train, new_pairs(12, 1) + trained.take([0, 1]), new_pairs(9, 2) + train.take([0]))
    settings, end = Settings(init=RUN, epochs=1, learning_rate=1e-6), keeper.Keeper.on_epoch_end

    def stop(self, epoch, logs):
        end(self, epoch, logs)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(keeper.Keeper, "on_epoch_end", stop)
        kmatch.train(data, tmp_path, settings)
    report, notes = kmatch.train(data, tmp_path, settings), capsys.readouterr().err
    assert "Resuming after epoch 1" in notes
    assert "2 of 14 dev pairs" in notes and "1 of 10 test pairs" in notes
    assert (report["dev"]["rows"], report["test"]["rows"]) == (12, 9)
    seen = SeenPairs.read(tmp_path)
    assert seen.is_complete and set(seen.trained) == set(keys_of(trained + train))
    old, new = (kmatch.load(run, compile=False).trainable_weights for run in (RUN, tmp_path))
    changes = [np.abs(a.numpy() - b.numpy()).max() for a, b in zip(old, new, strict=True)]
    assert 0 < max(changes) < 1e-4
    with pytest.raises(InputError, match="init was"):
        kmatch.train(data, tmp_path, dataclasses.replace(settings, init=STORED / "2/re2.keras"))


@pytest.mark.parametrize("name", ["1/run", "1/bert.keras"])
def test_any_stored_model_is_where_training_starts(name):
    old = kmatch.load(STORED / name, compile=False)
    data = splits(*(new_pairs(6, seed, old.labels) for seed in (0, 1)))
    settings, data, seen = fitted(STORED / name, data)
    assert not seen.is_complete and settings.is_transformer == ("bert" in name)
    assert not settings.matches_softly
    assert defaults.for_data(settings, data).get("preset") is None
    new = assembly.copy_in_precision(assembly.new_model(settings, data), "float32")
    x = old.feeder.from_strings(data.dev.texts1, data.dev.texts2)
    np.testing.assert_allclose(new.logits(x, True), old.logits(x, True), atol=1e-6)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"encoder": "esim"}, "its encoder is re2, not esim"),
        ({"preset": "hf://a/b"}, "preset"),
        ({"vectors": "words.txt"}, "vectors"),
        ({"encoder_options": {"max_length": 3}}, "its max_length is .*, not 3"),
        ({"head": {"hidden": 3}}, "head"),
        ({"symmetric": True}, "symmetric"),
    ],
)
def test_settings_that_the_model_has_decided_are_refused(setting, words):
    with pytest.raises(InputError, match=f"{words}.*without --init"):
        StartingModel(RUN).fit_settings(Settings(init=RUN, **setting))


def test_the_settings_of_the_first_run_can_be_given_again():
    given = json.loads((RUN / "run.json").read_bytes())["settings"]
    again = {name: given[name] for name in ("encoder", "encoder_options", "vectors", "symmetric")}
    assert StartingModel(RUN).fit_settings(Settings(init=RUN, **again)).encoder == "re2"


def test_other_labels_scales_and_folders_are_refused():
    with pytest.raises(InputError, match=r'label "cat" is not one of .* without --init'):
        fitted(RUN, splits(*[new_pairs(6, 0, ["cat", "dog"])] * 2))
    with pytest.raises(InputError, match=r"scores go from 0 to 100.*same scale"):
        fitted(STORED / "2/score.keras", splits(*[new_pairs(6, 0, [0, 100])] * 2))
    with pytest.raises(InputError, match="Every dev pair"):
        fitted(RUN, splits(*[new_pairs(6, 0)] * 2))
    with pytest.raises(InputError, match="Give --out a new folder"):
        kmatch.train(splits(OLD, OLD), RUN, Settings(init=RUN))
    with pytest.raises(InputError, match="use --preset"):
        StartingModel("hf://some/reranker")


def test_scores_stay_on_the_models_scale():
    scale = StartingModel(STORED / "2/score.keras").task.scale
    inner = np.interp([0.2, 0.8], [0, 1], scale)
    data = splits(*(new_pairs(6, seed, list(inner)) for seed in (0, 1)))
    _, data, _ = fitted(STORED / "2/score.keras", data)
    assert (data.labels, data.scale) == ((), scale)


def test_drawn_negatives_are_remembered_and_leave_with_their_matches():
    matches = Pairs(list("abcdef"), list("uvwxyz"), negatives="random")
    seen = SeenPairs().after_training(matches, 2, 5)
    assert set(seen.trained) == set(keys_of(matches.for_epoch(0, 5) + matches.for_epoch(1, 5)))
    kept = without(matches.for_epoch(0, 0), keys_of(matches.take([0, 2])), "were seen")
    assert "".join(kept.texts1) == "bbddeeff"


def test_a_trained_pair_is_known_in_any_unicode_form_and_from_an_earlier_runs_keys():
    pairs = kmatch.data.Pairs(["Café ２", "cafe\u0301 2", "tea"], ["b", "B", "b"])
    assert are_among(pairs, keys_of(pairs.take([0]))).tolist() == [True, True, False]
    stored = hashlib.blake2b("b\ncafé ２".encode(), digest_size=8).digest()
    assert are_among(pairs, np.frombuffer(stored, "<u8")).tolist() == [True, False, False]
