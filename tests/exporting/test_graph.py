import numpy as np
import pytest
import tensorflow as tf

from kmatch import KmatchWarning
from tests.exporting.tiny import TEXTS


def test_a_moved_export_gives_the_models_probabilities(calibrated, ask):
    answer = ask(text1=TEXTS[0], text2=TEXTS[1])
    expected = calibrated.predict(TEXTS, verbose=0)
    np.testing.assert_allclose(answer["probabilities"], expected, atol=1e-5)


def test_the_temperature_is_carried(calibrated, ask):
    logits = calibrated.logits(calibrated.feeder.from_strings(*TEXTS), packed=False).numpy()
    served = ask(text1=TEXTS[0], text2=TEXTS[1])["probabilities"]
    margins = logits[:, 1] - logits[:, 0]
    assert np.abs(margins).max() > 0.01
    np.testing.assert_allclose(np.log(served[:, 1] / served[:, 0]), margins / 2.5, atol=1e-5)


def test_the_threshold_is_carried(ask):
    answer = ask(text1=TEXTS[0], text2=TEXTS[1])
    scores = answer["probabilities"][:, 1]
    assert list(answer["label"][np.argsort(scores)]) == [b"no"] * 4 + [b"yes"]
    assert np.sum(scores >= 0.5) != 1, "the default threshold would pass this test too"


def test_only_rows_past_the_limit_are_truncated(ask):
    fits, long = "dog " * 40, "dog " * 41
    answer = ask(text1=[fits, long, "cat"], text2=[fits, "cat", long])
    assert list(answer["truncated"]) == [False, True, True]


def test_an_empty_request_gets_an_empty_answer(ask):
    answer = ask(text1=np.array([], object), text2=np.array([], object))
    shapes = {name: value.shape for name, value in answer.items()}
    assert shapes == {"label": (0,), "probabilities": (0, 2), "truncated": (0,)}


def test_sides_of_unequal_size_are_refused(ask):
    with pytest.raises(tf.errors.InvalidArgumentError, match="as many rows"):
        ask(text1=["a", "b"], text2=["c"])


def test_a_request_of_many_slices_keeps_its_order(calibrated, ask):
    random = np.random.default_rng(0)
    words = " ".join(TEXTS[0] + TEXTS[1]).split()
    sides = [
        [" ".join(random.choice(words, random.integers(50))) for _ in range(1000)] for _ in range(2)
    ]
    with pytest.warns(KmatchWarning, match="are cut"):
        expected = calibrated.predict(tuple(sides), verbose=0)
    answer = ask(text1=sides[0], text2=sides[1])
    assert np.median(np.abs(np.diff(expected[:, 1]))) > 1e-4, "rows must be told apart"
    np.testing.assert_allclose(answer["probabilities"], expected, atol=1e-5)


def test_labels_come_with_no_input_and_also_a_row_for_each_input(ask):
    assert ask("labels")["labels"].tolist() == [b"no", b"yes"]
    assert ask("label_names", text=["", "x", "y"])["labels"].tolist() == [[b"no", b"yes"]] * 3


def test_no_critic_is_exported_and_no_weight_twice(calibrated, version):
    reader = tf.train.load_checkpoint(str(version / "variables" / "variables"))
    types = reader.get_variable_to_dtype_map()
    stored = [reader.get_tensor(name) for name in types if types[name] != tf.string]
    unclaimed = [weight.numpy() for weight in calibrated.encoder.weights + calibrated.head.weights]
    assert stored
    for value in stored:
        same = [n for n, weight in enumerate(unclaimed) if np.array_equal(weight, value)]
        assert same, f"a stored weight of shape {value.shape} is a copy, or not the model's"
        del unclaimed[same[0]]

    # Weights can also be constants in the graph.
    content = b"".join(path.read_bytes() for path in version.rglob("*") if path.is_file())

    def copies(weights):
        values = (weight.numpy() for weight in weights)
        return {content.count(each.tobytes()) for each in values if len(np.unique(each)) > 8}

    assert copies(calibrated.objectives[0].weights) == {0}
    assert max(copies(calibrated.encoder.weights + calibrated.head.weights)) == 1
