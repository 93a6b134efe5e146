"""The named encoders and objectives, and a user's own beside them."""

import json
import subprocess
import sys

import keras
import numpy as np
import pytest
from keras import ops

import kmatch
from kmatch import InputError, Settings
from kmatch.comparison.arms import plan
from kmatch.encoders import Encoding, WordEncoder
from kmatch.layers.masked import masked_mean
from kmatch.training import assembly
from kmatch.training.catalogue import ENCODERS, OBJECTIVES
from kmatch.training.folder import RunFolder
from tests.made_up import pairs_of


@keras.saving.register_keras_serializable(package="catalogue_test")
class MeanOfWords(WordEncoder):
    def __init__(self, preprocessor, *, units=2, **kwargs):
        super().__init__(preprocessor, **kwargs)
        self.dense = keras.layers.Dense(units)

    def call(self, batch, packed=False, training=False):
        tokens = [self.dense(self.embed(batch, side, training).joined) for side in (1, 2)]
        vectors = list(map(masked_mean, tokens, (batch["mask1"], batch["mask2"])))
        return Encoding(
            self.sides(batch, vectors), lambda: ops.softmax(ops.einsum("bqw,bkw->bqk", *tokens))
        )

    def get_config(self):
        return {**super().get_config(), "units": self.dense.units}


@keras.saving.register_keras_serializable(package="catalogue_test")
class Forgetful(MeanOfWords):
    get_config = WordEncoder.get_config


class Unregistered(MeanOfWords):
    pass


@keras.saving.register_keras_serializable(package="catalogue_test")
class Shrink(kmatch.objectives.Objective):
    def call(self, match):
        return {"shrink": ops.mean(ops.square(match.sides[0].vector))}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    pairs, file = pairs_of(60), tmp_path_factory.mktemp("data") / "pairs.csv"
    rows = map(",".join, zip(pairs.texts1, pairs.texts2, pairs.labels, strict=True))
    file.write_text("text1,text2,label\n" + "\n".join(rows))
    return kmatch.data.load(file)


def test_the_table_says_what_the_classes_say():
    for named in OBJECTIVES.values():
        assert named.needs_codes == named.make().needs_codes
    for name, named in ENCODERS.items():
        assert named.takes_preset == hasattr(named.load_class(), "from_preset")
        assert Settings(encoder=named.load_class()) == Settings(encoder=name)


def test_names_need_no_keras():
    code = (
        "import sys, kmatch; kmatch.Settings(encoder='sbert', objectives=['rmib']);"
        "assert not {'keras', 'tensorflow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_own_classes_train_are_recorded_resume_and_load(data, tmp_path, monkeypatch):
    options = {"encoder_options": {"units": 3}, "objectives": [Shrink], "epochs": 2}
    settings = Settings(encoder=MeanOfWords, vectors=None, **options)
    save, saved = RunFolder.save, []

    def save_and_stop_once(folder, progress, variables):
        save(folder, progress, variables)
        saved.append([dict(row) for row in progress.history])
        if len(saved) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(RunFolder, "save", save_and_stop_once)
    with pytest.raises(KeyboardInterrupt):
        kmatch.train(data, tmp_path, settings)
    kmatch.train(data, tmp_path, settings)
    (first,), (kept, second) = saved
    assert kept == first
    assert 0 < second["shrink"] < first["shrink"]

    recorded = json.loads((tmp_path / "run.json").read_bytes())["settings"]
    assert recorded["encoder"] == "catalogue_test>MeanOfWords"
    assert recorded["objectives"][0]["class"] == "Shrink"
    model = kmatch.load(tmp_path)
    assert (type(model.encoder), model.encoder.dense.units) == (MeanOfWords, 3)
    with np.load(tmp_path / "scores.npz") as scores:
        np.testing.assert_allclose(model.predict(data.dev), scores["dev_probabilities"], atol=1e-5)
    with pytest.raises(InputError, match='encoder was "catalogue_test>MeanOfWords"'):
        kmatch.train(data, tmp_path, Settings(encoder=Forgetful, vectors=None, **options))


def test_an_own_objective_gets_a_control_with_the_same_own_encoder():
    arms = plan({"re2": Settings(), "mine": Settings(encoder=MeanOfWords, objectives=[Shrink])})
    assert arms[arms["mine"].compared_with].settings == Settings(encoder=MeanOfWords)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"encoder": keras.layers.Dense}, "subclass of kmatch.encoders.Encoder"),
        ({"encoder": kmatch.encoders.Encoder}, "needs a class method from_pairs"),
        ({"encoder": MeanOfWords, "preset": "hf://a/b"}, "MeanOfWords takes word vectors"),
        ({"encoder": Unregistered}, "register_keras_serializable"),
        ({"encoder": Forgetful, "encoder_options": {"units": 3}}, "must also return units"),
        ({"objectives": [len]}, "a name or a kmatch.objectives.Objective"),
    ],
)
def test_an_unusable_class_is_refused(given, message, data):
    with pytest.raises(InputError, match=message):
        assembly.new_model(Settings(vectors=None, **given), data)
