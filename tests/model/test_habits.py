"""What a Keras user does by habit."""

import json
import os
import signal
import warnings

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from sklearn import metrics

import kmatch
from kmatch import InputError, KmatchError, KmatchWarning
from kmatch.encoders import RE2
from kmatch.exporting import export
from tests.made_up import pairs_of

PAIRS = pairs_of(12)
TEXTS = list(PAIRS.texts1), list(PAIRS.texts2)
ROWS = [list(pair) for pair in zip(*TEXTS, strict=True)]
IS_MATCH = np.array(PAIRS.labels) == "yes"
# The positive class comes first, so that taking column 1 for it would show.
LABELS = "same", "different"
IDS = np.where(IS_MATCH, 0, 1)
NAMES = [LABELS[index] for index in IDS]
COLUMNS = {"question1": TEXTS[0], "question2": TEXTS[1], "label": NAMES}
SMALL = {"vectors": None, "soft_match": False, "hidden": 4, "blocks": 1, "convs": 1}


class Batches(keras.utils.PyDataset):
    epochs = 0

    def __len__(self):
        return 2

    def __getitem__(self, number):
        rows = slice(6 * number, 6 * number + 6)
        return (TEXTS[0][rows], TEXTS[1][rows]), IDS[rows]

    def on_epoch_end(self):
        self.epochs += 1


FORMS = {
    "frame": lambda: (pd.DataFrame(COLUMNS), None),
    "dict": lambda: (COLUMNS, None),
    "named dict": lambda: ({"text1": TEXTS[0], "text2": TEXTS[1], "label": NAMES}, None),
    "array, booleans": lambda: (np.array(ROWS), IS_MATCH),
    "list, one-hot": lambda: (ROWS, np.eye(2)[IDS]),
    "tuples, dummies": lambda: (list(map(tuple, ROWS)), pd.get_dummies(NAMES)),
    "tensor": lambda: (tf.constant(ROWS), tf.constant(IDS)),
    "tensors": lambda: (tuple(map(tf.constant, TEXTS)), tf.constant(NAMES)),
    "dataset": lambda: (tf.data.Dataset.from_tensor_slices((ROWS, IS_MATCH)), None),
    "PyDataset": lambda: (Batches(), None),
}


def new_model(**options):
    keras.utils.set_random_seed(0)
    return kmatch.Matcher(RE2.from_pairs(PAIRS, **SMALL | options), LABELS)


@pytest.fixture(scope="module")
def model():
    """Never trained."""
    return new_model()


@pytest.fixture(scope="module")
def expected(model):
    return model(model.feeder.from_strings(*TEXTS)).numpy()


@pytest.fixture(scope="module")
def compiled(model):
    clone = keras.models.clone_model(model)
    clone.set_weights(model.get_weights())
    clone.compile()
    return clone


@pytest.mark.parametrize("soft_match", [True, False])
def test_a_clone_keeps_what_is_frozen_and_starts_the_rest_afresh(soft_match):
    model = new_model(soft_match=soft_match)
    table = model.encoder.table
    table.vectors.assign(np.random.default_rng(0).normal(size=table.vectors.shape))
    model.head.hidden_layer.trainable = False
    model.threshold = 0.8
    clone = keras.models.clone_model(model)
    for layer in (lambda m: m.encoder.table, lambda m: m.head.hidden_layer):
        np.testing.assert_equal(layer(clone).get_weights(), layer(model).get_weights())
    assert not np.array_equal(*(m.head.output_layer.get_weights()[0] for m in (clone, model)))
    assert float(clone.threshold) == 0.5
    assert json.loads(model.to_json())["config"]["name"] == model.name


def test_steps_per_execution_changes_neither_the_steps_nor_their_batches():
    models = new_model(dropout=0.0), new_model(dropout=0.0)
    for model, at_once in zip(models, (1, 32), strict=True):
        model.compile("sgd", steps_per_execution=at_once, run_eagerly=at_once == 1)
        model.fit(TEXTS, IDS, batch_size=6, epochs=2, verbose=0)
        assert int(model.optimizer.iterations.numpy()) == 4
    for ours, theirs in zip(*(model.get_weights() for model in models), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_calibration_that_is_set_is_saved_and_a_custom_loss_can_be_left_out(tmp_path):
    def own_loss(y, probabilities):
        return keras.losses.sparse_categorical_crossentropy(y, probabilities)

    model, path = new_model(), tmp_path / "model.keras"
    model.compile(loss=own_loss)
    model.threshold, model.temperature = 0.8, 2
    model.save(path)
    with pytest.raises(InputError, match=r"own_loss.*compile=False"):
        kmatch.load(path)
    loaded = kmatch.load(path, compile=False)
    assert (float(loaded.threshold), float(loaded.temperature)) == pytest.approx((0.8, 2))
    np.testing.assert_array_equal(loaded(TEXTS), model(TEXTS))


def test_callbacks_know_which_way_a_metric_improves(tmp_path):
    model, batches = new_model(), Batches()
    model.compile(metrics=[keras.metrics.AUC(name="auc")], run_eagerly=True)
    callbacks = [
        keras.callbacks.EarlyStopping("val_accuracy"),
        keras.callbacks.EarlyStopping("val_auc"),
        keras.callbacks.ReduceLROnPlateau("val_accuracy"),
        keras.callbacks.ModelCheckpoint(tmp_path / "m.keras", "val_accuracy", save_best_only=True),
    ]
    model.fit(batches, validation_data=(TEXTS, IDS), callbacks=callbacks, verbose=0)
    assert all(each.monitor_op(1.0, 0.0) for each in callbacks)
    assert batches.epochs == 1
    logs = kmatch.load(tmp_path / "m.keras").evaluate(TEXTS, IDS, verbose=0, return_dict=True)
    assert set(logs) == {"loss", "auc", "accuracy"}


def test_binary_and_categorical_measures_agree_with_scikit_learn(expected):
    model, scores, weights = new_model(), expected[:, 0], np.arange(1.0, 13)
    model.threshold = threshold = float(np.median(scores))
    decided = scores > threshold
    model.compile(
        loss="binary_crossentropy",
        metrics=[
            keras.metrics.AUC(20_000),
            keras.metrics.Precision(threshold),
            keras.metrics.Recall(threshold),
            keras.metrics.F1Score("macro"),
            "categorical_crossentropy",
        ],
        weighted_metrics=["accuracy"],
    )
    assert model.evaluate(TEXTS, IDS, sample_weight=weights, verbose=0) == pytest.approx(
        [
            metrics.log_loss(IS_MATCH, scores, sample_weight=weights) * weights.mean(),
            metrics.roc_auc_score(IS_MATCH, scores),
            metrics.precision_score(IS_MATCH, decided),
            metrics.recall_score(IS_MATCH, decided),
            metrics.f1_score(IDS, expected.argmax(1), average="macro"),
            metrics.log_loss(IS_MATCH, scores),
            metrics.accuracy_score(IS_MATCH, decided, sample_weight=weights),
            metrics.accuracy_score(IS_MATCH, decided),
        ],
        abs=1e-4,
    )
    assert model.metrics_names[-2:] == ["weighted_accuracy", "accuracy"]


def test_a_call_on_strings_gives_probabilities_and_gradients(model, expected):
    for x in (TEXTS, tf.constant(ROWS)):
        np.testing.assert_allclose(model(x), expected, atol=1e-6)
    with tf.GradientTape() as tape:
        loss = model(tuple(map(tf.constant, TEXTS)), training=True)[0, 0]
    assert all(each is not None for each in tape.gradient(loss, model.trainable_weights))


def test_an_outer_model_on_string_inputs_predicts_and_is_saved(model, expected, tmp_path):
    inputs = [keras.Input(shape, dtype="string") for shape in ((), (1,))]
    keras.Model(inputs, model(inputs)[:, 0]).save(tmp_path / "outer.keras")
    outer = keras.saving.load_model(tmp_path / "outer.keras")
    found = outer.predict([tf.constant(TEXTS[0]), tf.constant(TEXTS[1])[:, None]], verbose=0)
    np.testing.assert_allclose(found, expected[:, 0], atol=1e-6)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_input_gives_the_same_results(compiled, expected, form):
    x, y = FORMS[form]()
    figures = [-np.log(expected[np.arange(12), IDS]).mean(), np.mean(expected.argmax(1) == IDS)]
    assert compiled.evaluate(x, y, verbose=0) == pytest.approx(figures, abs=1e-5)
    np.testing.assert_allclose(compiled.predict(x, verbose=0), expected, atol=1e-6)
    table = RE2.from_pairs(x, **SMALL).table
    np.testing.assert_array_equal(table.idf, compiled.encoder.table.idf)


def test_a_frame_with_labels_apart_is_not_taken_for_matches(compiled, capsys, caplog):
    frame = pd.DataFrame(COLUMNS)
    with caplog.at_level("INFO", "kmatch"):
        compiled.evaluate(frame[["question1", "question2"]], frame.label, verbose=0)
    assert "taken for a match" not in capsys.readouterr().err + caplog.text


def test_two_lists_of_two_are_refused_unless_they_are_arrays(compiled, expected):
    with pytest.raises(InputError, match=r"\(texts1, texts2\).*np.array\(pairs\)"):
        compiled.predict([TEXTS[0][:2], TEXTS[1][:2]], verbose=0)
    found = compiled.predict([np.array(side[:2]) for side in TEXTS], verbose=0)
    np.testing.assert_allclose(found, expected[:2], atol=1e-6)
    with warnings.catch_warnings(action="error", category=KmatchWarning):
        for x in ((TEXTS[0][:2], TEXTS[1][:2]), np.array(ROWS[:2]), ROWS[:1], ROWS[:3]):
            np.testing.assert_allclose(
                compiled.predict(x, verbose=0), expected[: len(x)], atol=1e-6
            )


def test_a_missing_text_is_scored_as_empty_and_reported(compiled):
    frame = pd.DataFrame({"a": ["a dog", None, None, "red"], "b": ["dog", "cat", np.nan, "old"]})
    empty = compiled.predict((["a dog", "", "", "red"], ["dog", "cat", "", "old"]), verbose=0)
    for x in (frame, (frame.a, frame.b)):
        with pytest.warns(KmatchWarning, match="2 of 4 pairs have a missing text.* row 2"):
            np.testing.assert_array_equal(compiled.predict(x, verbose=0), empty)


def test_export_takes_the_arguments_of_keras(model, monkeypatch, tmp_path):
    written = []
    monkeypatch.setattr(export, "write_version", lambda _, folder, **__: written.append(folder))
    model.export(tmp_path, format="tf_saved_model", verbose=False)
    assert written == [tmp_path]


def test_the_summary_has_the_parts_and_their_weights(model, capsys):
    model.summary()
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    rows, width = model.encoder.table.vectors.shape
    assert f"table.vectors ({rows}, {width}) {rows * width:,} no" in lines
    assert "output_layer.bias (2,) 2 yes" in lines
    assert any(line.startswith(f"encoder (RE2) {model.encoder.count_params():,}") for line in lines)
    assert f"Total params: {model.count_params():,}" in lines


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_fails_at_once_with_advice(model):
    if (child := os.fork()) == 0:
        try:
            signal.alarm(10)
            for use in (
                *(model, model.predict, model.predict_on_batch, model.evaluate, model.fit),
                *(model.encode, model.encoder.from_pairs, model.save, model.export),
                lambda texts: model.align(texts[0][0], texts[1][0]),
            ):
                with pytest.raises(KmatchError, match="spawn"):
                    use(TEXTS)
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda m: setattr(m, "threshold", 1.5), "from 0 to 1, not 1.5"),
        (lambda m: setattr(m, "threshold", "high"), "from 0 to 1"),
        (lambda m: setattr(m, "temperature", 0), "above 0"),
        (lambda m: m.compile(metrics=[keras.metrics.AUC(from_logits=True)]), "from_logits"),
        (lambda m: m.evaluate(TEXTS, np.full((12, 2), 0.5)), "row 1: a one-hot label"),
        (lambda m: m.predict(np.array(TEXTS)), r"\[n, 2\], not \[2, 12\]"),
        (lambda m: m.predict([*ROWS[:2], ["a"]]), "row 3.*not a pair"),
        (lambda m: m((tf.constant(["a"]), tf.constant(["b", "c"]))), "differ in length"),
        (lambda m: m.export("nowhere", format="openvino"), "format must be"),
        (lambda m: RE2.from_pairs(FORMS["dataset"]()[0].repeat(), None), "never ends"),
    ],
)
def test_misuse_gets_a_clear_error(compiled, misuse, message):
    with pytest.raises(InputError, match=message):
        misuse(compiled)
