"""What every encoder and objective must do, alone and together."""

import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf

import kmatch
from kmatch import encoders
from kmatch.exporting.ops import unservable
from kmatch.objectives import RMIB, TIM, DDRMatch
from tests.exporting.tiny import served
from tests.made_up import pairs_of
from tests.tiny_backbone import write_tiny_backbone

PAIRS = pairs_of(8)
AWKWARD = (["", "???", "a\0dog runs", "the old dog", ""], ["hello", "a cat", "a dog", "dog", ""])
ENCODERS = {
    "re2": lambda _: encoders.RE2.from_pairs(PAIRS, hidden=6, convs=1, positions=True, dropout=0.0),
    "re2-exact": lambda _: encoders.RE2.from_pairs(
        PAIRS, soft_match=False, hidden=6, convs=1, positions=True, dropout=0.0
    ),
    "esim": lambda _: encoders.ESIM.from_pairs(PAIRS, hidden=4, dropout=0.0),
    "bert": lambda folder: encoders.BERT.from_preset(folder, dropout=0.0),
    "sbert": lambda folder: encoders.SBERT.from_preset(folder, dropout=0.0),
}
OBJECTIVES = {
    "tim-word": (lambda: [TIM("word", units=8)], {"tim_word1", "information_word2"}),
    "tim-segment": (lambda: [TIM("segment", units=8)], {"tim_segment2", "information_segment1"}),
    "rmib": (lambda: [RMIB()], {"kl", "interaction", "inadequacy"}),
    "ddr-js": (lambda: [DDRMatch("js")], {"ddr_js"}),
    "ddr-mmd": (lambda: [DDRMatch("mmd")], {"ddr_mmd"}),
    "ddr-wd": (lambda: [DDRMatch("wd")], {"ddr_wd"}),
    "tim+rmib": (
        lambda: [TIM("word", units=8), RMIB(inadequacy="adversarial")],
        {"tim_word1", "kl", "probe"},
    ),
}
# No objective is part of an export, so it is enough that each one, and each encoder, is in one.
EXPORTED = set(zip(itertools.cycle(ENCODERS), OBJECTIVES))
assert {encoder for encoder, _ in EXPORTED} == set(ENCODERS)


@pytest.fixture(scope="module")
def new_model(tmp_path_factory):
    backbone = tmp_path_factory.mktemp("backbone")
    write_tiny_backbone(backbone)

    def make(encoder, objectives=(), **options):
        keras.utils.set_random_seed(0)
        model = kmatch.Matcher(ENCODERS[encoder](backbone), ["no", "yes"], objectives, **options)
        # Tracing would take most of the time. The export below is a graph all the same.
        model.compile(keras.optimizers.SGD(0.01), run_eagerly=True)
        return model

    return make


def scores(model, texts):
    return model(model.feeder.from_strings(*texts)).numpy()


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("encoder", ENCODERS)
def test_encoder_with_objective(encoder, objective, new_model, tmp_path):
    make, terms = OBJECTIVES[objective]
    model = new_model(encoder, make())
    before = model.train_on_batch(PAIRS, return_dict=True)
    assert terms | {"loss", "task", "accuracy"} <= set(before)
    assert np.isfinite(list(before.values())).all()
    # Going back to step 0 repeats the noise and the fakes, so only the weights differ.
    model.optimizer.iterations.assign(0)
    model.reset_metrics()
    assert model.train_on_batch(PAIRS, return_dict=True)["loss"] < before["loss"]

    expected = scores(model, AWKWARD)
    model.save(tmp_path / "model.keras")
    assert scores(kmatch.load(tmp_path / "model.keras"), AWKWARD) == pytest.approx(expected, 1e-6)
    if (encoder, objective) in EXPORTED:
        model.export(tmp_path / "1", check=False)
        assert not unservable(tmp_path / "1")
        with served(tmp_path / "1") as ask:
            answer = ask(text1=AWKWARD[0], text2=AWKWARD[1])
        np.testing.assert_allclose(answer["probabilities"], expected, atol=1e-5)


def test_the_contrastive_loss_falls_as_sbert_trains(new_model):
    model = new_model("sbert", [kmatch.objectives.Contrastive()])
    before = model.train_on_batch(PAIRS, return_dict=True)["contrastive"]
    model.reset_metrics()
    assert 0 < model.train_on_batch(PAIRS, return_dict=True)["contrastive"] < before


@pytest.mark.parametrize("encoder", ENCODERS)
def test_every_trainable_weight_gets_a_finite_gradient(encoder, new_model, monkeypatch):
    objectives = [TIM("word", units=8), TIM("segment", units=8), RMIB(), DDRMatch("js")]
    model = new_model(encoder, objectives)
    found = {}

    def record(gradients, weights):
        found.update({w.path: g.numpy() for g, w in zip(gradients, weights, strict=True)})

    monkeypatch.setattr(model.optimizer, "apply", record)
    model.train_on_batch(([""] * 2, [""] * 2), [0, 1])
    assert all(np.isfinite(gradient).all() for gradient in found.values())
    model.train_on_batch((PAIRS.texts1 + ("",), PAIRS.texts2 + ("hello",)), [0, 1, 1] * 3)  # noqa: RUF005
    assert set(found) == {weight.path for weight in model.trainable_weights}
    assert all(np.isfinite(gradient).all() for gradient in found.values())
    # A softmax ignores what is added to every key, so that bias alone has no effect.
    assert not [path for path, g in found.items() if not g.any() and "key/bias" not in path]


@pytest.mark.parametrize("encoder", ENCODERS)
def test_padding_order_batch_mates_and_blanks_change_no_score(encoder, new_model):
    model = new_model(encoder)
    texts1, texts2 = AWKWARD
    together = scores(model, AWKWARD)
    assert np.isfinite(together).all()
    assert np.ptp(together[:, 0]) > 1e-4
    close = {"atol": 2e-6, "rtol": 0}
    alone = [scores(model, ([a], [b]))[0] for a, b in zip(texts1, texts2, strict=True)]
    np.testing.assert_allclose(alone, together, **close)
    blanks = [f" \t{text}\u00a0" for text in texts1[::-1]], texts2[::-1]
    np.testing.assert_allclose(scores(model, blanks)[::-1], together, **close)
    tokens = [model.feeder.tokenize(tf.constant(side)) for side in AWKWARD]
    wide = {"given": model.encoder.preprocessor.assemble(*tokens, rounded=True)}
    np.testing.assert_allclose(tf.nn.softmax(model.logits(wide, packed=False)), together, **close)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_symmetric_model_ignores_the_order_of_the_sides(encoder, new_model):
    texts = PAIRS.texts1, PAIRS.texts2
    plain, symmetric = new_model(encoder), new_model(encoder, symmetric=True)
    assert not np.allclose(scores(plain, texts), scores(plain, texts[::-1]), atol=1e-5)
    np.testing.assert_array_equal(scores(symmetric, texts), scores(symmetric, texts[::-1]))
