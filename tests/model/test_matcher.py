import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import kmatch
from kmatch import InputError, KmatchWarning
from kmatch.data import Pairs
from kmatch.encoders import RE2
from kmatch.model.scoring import score
from kmatch.objectives import RMIB, TIM
from tests.made_up import WORDS, pairs_of

PAIRS = pairs_of(24)
TEXTS = PAIRS.texts1, PAIRS.texts2
IDS = PAIRS.label_ids(["no", "yes"])


def new_model(objectives=(), *, eager=True, head=None, **options):
    keras.utils.set_random_seed(0)
    encoder = RE2.from_pairs(PAIRS, **{"hidden": 6, "blocks": 1, "convs": 1, **options})
    model = kmatch.Matcher(encoder, ["no", "yes"], objectives, head=head and kmatch.Head(**head))
    model.compile(keras.optimizers.Adam(0.01), run_eagerly=eager)
    return model


@pytest.fixture(scope="module")
def model():
    return new_model(eager=False)


def assert_same_weights(first, second, rounding=0):
    for part in ("encoder", "head"):
        ours, theirs = (getattr(model, part).get_weights() for model in (first, second))
        for a, b in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(a, b, rtol=0, atol=rounding)


def test_it_learns_and_logs_no_false_validation_terms():
    model = new_model([RMIB(0.02, 0.02, 0.02), TIM(weight=0.01, units=8)], eager=False, hidden=16)
    logs = model.fit(pairs_of(400), validation_data=pairs_of(50, 1), epochs=5, verbose=0).history
    assert logs["val_accuracy"][-1] > 0.95
    assert {name for name in logs if name.startswith("val_")} == {"val_loss", "val_accuracy"}
    others = sum(logs[name][-1] for name in ("kl", "interaction", "inadequacy"))
    tim = logs["tim_word1"][-1] + logs["tim_word2"][-1]
    assert logs["loss"][-1] == pytest.approx(logs["task"][-1] + 0.02 * others + 0.01 * tim, 1e-4)


def test_every_form_of_input_gives_the_same_figures(model):
    probabilities = model.predict(PAIRS, batch_size=5, verbose=0)
    np.testing.assert_allclose(probabilities, model(model.feeder.from_strings(*TEXTS)), atol=1e-6)
    expected = [
        -np.log(probabilities[np.arange(24), IDS]).mean(),
        np.mean(probabilities.argmax(1) == IDS),
    ]
    frame = pd.DataFrame({"text1": TEXTS[0], "text2": TEXTS[1], "label": PAIRS.labels})
    texts = tuple(map(list, TEXTS))
    rows = tf.data.Dataset.from_tensor_slices
    for arguments in (
        [frame],
        [texts, IDS],
        [list(map(np.array, texts)), list(PAIRS.labels)],
        [rows((texts, list(PAIRS.labels)))],
        [rows((*texts, IDS)).batch(7)],
    ):
        assert model.evaluate(*arguments, verbose=0) == pytest.approx(expected, abs=1e-5)
    np.testing.assert_allclose(model.predict(rows(texts), verbose=0), probabilities, atol=1e-6)
    assert model.predict(([], []), verbose=0).shape == (0, 2)


def test_evaluate_goes_by_the_threshold_and_skips_unlabelled_rows(model):
    model.threshold.assign(0.0)
    pairs = Pairs(["a", "a", "a", "a"], ["b", "b", "b", "b"], ["yes", "yes", "no", None])
    accuracy = model.evaluate(pairs, verbose=0, return_dict=True)["accuracy"]
    model.threshold.assign(0.5)
    assert accuracy == pytest.approx(2 / 3)


def test_class_and_sample_weights_scale_the_loss():
    weights = np.where(IDS, 3.0, 0.5)
    model = new_model(dropout=0.0)
    model.optimizer.learning_rate = 0.0
    right = model.predict(PAIRS, verbose=0)[np.arange(24), IDS]
    for options in (
        {"class_weight": {"yes": 3, "no": 0.5}},
        {"class_weight": {1: 3, 0: 0.5}},
        {"sample_weight": weights},
    ):
        loss = model.fit(PAIRS, verbose=0, **options).history["loss"][0]
        assert loss == pytest.approx(-np.mean(weights * np.log(right)), 1e-5)


def test_validation_split_holds_out_the_last_rows():
    model = new_model()
    logs = model.fit(TEXTS, IDS, validation_split=0.25, verbose=0).history
    assert logs["val_loss"][0] == pytest.approx(model.evaluate(PAIRS.take(slice(18, None)))[0])


def test_zero_weights_train_as_the_same_head_with_no_objective():
    head = {"hidden": 6, "bottleneck": "sides"}
    plain = new_model(head=head)
    control = new_model([RMIB(0, 0, 0)], head=head)
    for model in (plain, control):
        model.compile(keras.optimizers.Adam(0.01, global_clipnorm=0.5), run_eagerly=True)
        model.fit(PAIRS, batch_size=8, verbose=0)
    assert_same_weights(plain, control, rounding=1e-6)


def test_a_saved_model_resumes_exactly_with_fresh_negatives_each_epoch(tmp_path):
    matches = Pairs(*TEXTS, negatives="random")

    def start():
        keras.utils.set_random_seed(0)
        encoder = RE2.from_pairs(matches, hidden=6, blocks=1, convs=1)
        model = kmatch.Matcher(encoder, ["0", "1"], [RMIB()])
        model.compile(run_eagerly=True)
        return model

    whole, half = start(), start()
    whole.fit(matches, epochs=2, verbose=0)
    half.fit(matches, verbose=0)
    half.save(tmp_path / "half.keras")
    resumed = keras.saving.load_model(tmp_path / "half.keras")
    resumed.fit(matches, epochs=2, initial_epoch=1, verbose=0)
    assert_same_weights(whole, resumed)


def test_dropout_differs_from_step_to_step():
    model = new_model(dropout=0.5)
    model.optimizer.learning_rate = 0.0
    losses = model.fit(PAIRS, epochs=2, shuffle=False, verbose=0).history["loss"]
    assert abs(losses[0] - losses[1]) > 1e-3


def test_graphs_are_traced_once_whatever_the_shapes(monkeypatch):
    model, traces = new_model(eager=False), []
    call = model.encoder.call
    monkeypatch.setattr(model.encoder, "call", lambda *a, **k: traces.append(1) or call(*a, **k))

    def use(rows, words):
        pairs = Pairs([" ".join(WORDS[:words])] * rows, TEXTS[1][:rows], PAIRS.labels[:rows])
        model.fit(pairs, batch_size=5, verbose=0)
        model.evaluate(pairs, batch_size=4, verbose=0)
        model.predict(pairs, batch_size=3, verbose=0)

    use(2, 1)
    assert len(traces) == 2  # One for training, and one for scoring.
    for rows, words in ((1, 7), (13, 3), (24, 15), (7, 2)):
        use(rows, words)
    assert len(traces) == 2


def test_xla_on_padded_batches_takes_the_same_step_as_packed_tokens():
    packed, padded = (new_model([TIM("segment", units=8)], dropout=0.0) for _ in range(2))
    padded.set_weights(packed.get_weights())
    packed.compile("sgd", run_eagerly=True)
    padded.compile("sgd", jit_compile=True)
    two = PAIRS.take([0, 1])  # With two rows, the fakes are the same whatever is drawn.
    logs = [model.fit(two, verbose=0).history for model in (packed, padded)]
    for name, values in logs[0].items():
        assert logs[1][name] == pytest.approx(values, abs=1e-5)
    for ours, theirs in zip(packed.get_weights(), padded.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    np.testing.assert_allclose(*(m.predict(two, verbose=0) for m in (packed, padded)), atol=1e-5)


@pytest.mark.parametrize("policy", ["mixed_bfloat16", "mixed_float16"])
def test_mixed_precision_keeps_terms_and_logits_in_float32(policy):
    from kmatch.training.assembly import copy_in_precision

    exact = new_model([TIM("segment", units=8), RMIB()])
    mixed = copy_in_precision(exact, policy)
    mixed.compile(run_eagerly=True)
    assert mixed.encoder.blocks[0].compute_dtype != "float32"
    found, expected = (model(model.feeder.from_strings(*TEXTS)) for model in (mixed, exact))
    assert found.dtype == tf.float32
    np.testing.assert_allclose(found, expected, atol=0.05)
    assert np.isfinite(mixed.train_on_batch(PAIRS)).all()


def test_texts_past_the_limit_are_cut_and_say_so():
    model = new_model(max_length=3)
    pairs = Pairs(["a dog runs red", "a dog runs old", "a dog runs"], ["dog"] * 3, ["yes"] * 3)
    with pytest.warns(KmatchWarning, match="2 of 3 pairs pass the limit of 3 tokens"):
        probabilities = model.predict(pairs, verbose=0)
    np.testing.assert_allclose(probabilities[:2], probabilities[[2, 2]], atol=1e-6)
    assert score(model, pairs).truncated.tolist() == [True, True, False]
    with pytest.warns(KmatchWarning, match="2 of 3"):
        model.fit(pairs, verbose=0)
    with pytest.warns(KmatchWarning, match="of the dataset"):
        model.predict(tf.data.Dataset.from_tensors((list(pairs.texts1), list(pairs.texts2))))


def test_the_last_of_many_thousand_words_counts(model):
    article = "the old house " * 4000
    scored = score(model, Pairs(["red cat"] * 2, [article + "red cat", article + "blue man"]))
    assert not scored.truncated.any()
    assert abs(np.diff(scored.probabilities[:, 1])[0]) > 1e-4


def test_many_batches_are_read_ahead_and_score_as_a_few_do(model):
    many, few = (model.predict(PAIRS, batch_size=size, verbose=0) for size in (1, 8))
    np.testing.assert_allclose(many, few, atol=1e-6)


def test_align_gives_each_token_its_attention(model):
    tokens1, tokens2, weights = model.align("A dog runs.", "The dog!")
    assert (tokens1, tokens2) == (["a", "dog", "runs"], ["the", "dog"])
    np.testing.assert_allclose(weights.sum(1), np.ones(3), atol=1e-6)
    assert weights[1].argmax() == 1


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda m: m.predict(("a dog", "a cat")), "single string"),
        (lambda m: m.predict([("a", "b"), ("c", "d")]), "two pairs or two columns"),
        (lambda m: m.predict([["a", "b"], ["c", "d"]]), "two pairs or two columns"),
        (lambda m: m.fit(TEXTS), "no labels"),
        (lambda m: m.fit((["a"], ["b"]), ["maybe"]), 'row 1: label "maybe" is not one of no, yes'),
        (lambda m: m.fit(PAIRS, sample_weight=[1.0]), "1 values for 24 pairs"),
        (lambda m: m.fit(PAIRS, class_weight={"maybe": 2}), 'class_weight.*"maybe"'),
        (lambda m: m.fit(PAIRS, sample_weight=[np.nan] * 24), "row 1: its weight is not finite"),
        (lambda m: m.compile(metrics=[keras.metrics.MeanIoU(2)]), "MeanIoU cannot read"),
        (lambda m: m.compile(loss="mse"), "mse cannot read"),
        (lambda m: RE2.from_pairs(PAIRS, hiden=3), "no option named hiden"),
        (lambda m: m.encode(["a dog"]), "SBERT"),
        (lambda m: m.save("model.h5"), ".keras"),
        (lambda m: kmatch.Matcher(m.encoder, ["yes"]), "two or more"),
        (lambda m: kmatch.Matcher(m.encoder, "ab"), "two or more"),
        (lambda m: kmatch.Matcher(m.encoder, [0, 1], positive_label="2"), "not one of 0, 1"),
        (lambda m: kmatch.Matcher(m.encoder, [0, 1], [RMIB(), RMIB()]), 'named "kl"'),
    ],
)
def test_misuse_gets_a_clear_error(model, misuse, message):
    with pytest.raises(InputError, match=message):
        misuse(model)


def test_predict_scores_every_row_of_a_frame(model):
    texts = ["a dog", "a cat", "red"], ["dog", "", "blue"]
    frame = pd.DataFrame({"text1": texts[0], "text2": texts[1], "label": ["yes", "no", None]})
    np.testing.assert_array_equal(model.predict(frame, verbose=0), model.predict(texts, verbose=0))


def test_steps_measures_the_first_rows_not_the_shortest(model):
    figures = model.evaluate(PAIRS, batch_size=2, steps=2, verbose=0)
    assert figures == pytest.approx(model.evaluate(PAIRS.take(range(4)), verbose=0), abs=1e-6)
    assert model.metrics_names == ["loss", "accuracy"]


def test_a_fit_that_is_refused_keeps_the_calibration():
    model = new_model()
    model.temperature.assign(2.0)
    with pytest.raises(InputError):
        model.fit((["a"], ["b"]), ["maybe"])
    assert float(model.temperature) == 2


def test_a_regulariser_adds_to_the_loss_and_the_gradient():
    models = [new_model(dropout=0.0) for _ in range(2)]
    matrix = models[1].head.output_layer.matrix
    matrix.regularizer, start = keras.regularizers.L2(0.5), matrix.numpy()
    for model in models:
        model.compile(keras.optimizers.SGD(0.1), run_eagerly=True)
    plain, regularised = (model.train_on_batch(PAIRS)[0] for model in models)
    assert regularised - plain == pytest.approx(0.5 * np.sum(start**2), 1e-5)
    np.testing.assert_allclose(models[0].head.output_layer.matrix - matrix, 0.1 * start, atol=1e-6)


def test_frozen_layers_stay_frozen_when_saved(tmp_path):
    model = new_model(trainable=False)
    model.head.hidden_layer.trainable = False
    model.save(tmp_path / "model.keras")
    assert len(model.trainable_weights) == 2
    assert len(kmatch.load(tmp_path / "model.keras").trainable_weights) == 2
