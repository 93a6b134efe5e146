import numpy as np
import pytest
import tensorflow as tf

import kmatch
from kmatch import InputError
from kmatch.exporting import check, guards, warmup
from kmatch.inference import export as layout
from kmatch.inference.limits import Limits
from tests.exporting.tiny import served, tiny_re2

LOW = {"max_text_bytes": 100, "max_length_product": 400, "max_request_pairs": 8}
LOW |= {"max_request_bytes": 500, "max_request_tokens": 171}


@pytest.fixture(scope="module")
def limited(calibrated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("limited") / "1"
    calibrated.export(folder, check=False, **LOW)
    with served(folder) as ask:
        yield folder, ask


def test_the_limits_are_recorded(limited):
    assert layout.read_metadata(limited[0])["limits"] == LOW


@pytest.mark.parametrize(
    ("sent", "read"),
    [
        (("x" * 96 + " cat", "cat"), None),
        (("x" * 96 + " cats", "cat"), ("x" * 96 + " cat", "cat")),
        (("cat", " " * 95 + "東京"), ("cat", "東")),
        (("cat", "!" * 1_000_000 + " cat"), ("cat", "")),
        (("a " * 19 + "dog", "a " * 19 + "cat"), None),
        (("a " * 39 + "dog", "a " * 9 + "cat"), None),
        (("a " * 4 + "dog " * 16, "a " * 4 + "cat " * 17), ("a a a a dog", "a a a a cat")),
    ],
)
def test_a_long_pair_is_cut_and_flagged_and_its_neighbour_is_not(calibrated, limited, sent, read):
    answer = limited[1](text1=[sent[0], "a dog"], text2=[sent[1], "a man"])
    assert answer["truncated"].tolist() == [read is not None, False]
    expected = calibrated.predict(np.array([read or sent, ("a dog", "a man")]), verbose=0)
    np.testing.assert_allclose(answer["probabilities"], expected, atol=1e-6)
    alone = limited[1](text1=sent[:1], text2=sent[1:])
    assert alone["truncated"].tolist() == [read is not None]
    np.testing.assert_allclose(alone["probabilities"], expected[:1], atol=1e-6)


@pytest.mark.parametrize(
    ("unit", "most", "more"),
    [
        ("pairs", [("a", "b")] * 8, ("", "")),
        ("bytes", [("x" * 999, "")] * 5, ("", "x")),
        ("tokens", [("a " * 20, "b " * 20)] * 3 + [("a b", "c")], ("", "x")),
    ],
)
def test_a_request_just_past_a_limit_is_refused(limited, unit, most, more):
    def ask(pairs):
        return limited[1](text1=[pair[0] for pair in pairs], text2=[pair[1] for pair in pairs])

    assert len(ask(most)["label"]) == len(most)
    advice = f"limit of {LOW[f'max_request_{unit}']} {unit}. Send it in parts"
    with pytest.raises(tf.errors.InvalidArgumentError, match=advice):
        ask([*most, more])


def test_by_default_one_pair_of_the_longest_texts_is_admitted_and_two_are_not():
    preprocessor = tiny_re2().encoder.preprocessor
    one, two = (tf.constant([[10_000] * rows] * 2, tf.int64) for rows in (1, 2))
    np.testing.assert_array_equal(guards.kept_lengths(one, preprocessor, Limits()), one)
    with pytest.raises(tf.errors.InvalidArgumentError, match="5,000,000 tokens"):
        guards.kept_lengths(two, preprocessor, Limits())


def test_label_names_keeps_to_the_limit_too(limited):
    with pytest.raises(tf.errors.InvalidArgumentError, match="limit of 8 pairs"):
        limited[1]("label_names", text=[""] * 9)


def test_low_limits_fail_neither_the_check_nor_the_warm_up(calibrated, limited, monkeypatch):
    folder, ask = limited

    def run(_, requests):
        answers = [ask(name, **inputs) for name, inputs in requests]
        return [
            {k: (v.astype(str) if v.dtype == object else v).tolist() for k, v in each.items()}
            for each in answers
        ]

    monkeypatch.setattr(check, "run_in_session", run)
    check.check_export(calibrated, folder)
    samples = [(text, text) for text in warmup._TEXTS]
    assert Limits(max_request_pairs=1).untouched(samples) == samples[:1]
    assert Limits(max_request_bytes=1).untouched(samples) == [("", "")]


@pytest.mark.parametrize("value", [0, 1.5, "9", 10**30])
def test_a_limit_that_is_no_count_is_refused_before_the_model_is_read(tmp_path, value):
    with pytest.raises(InputError, match="max_text_bytes must be"):
        kmatch.export(tmp_path / "absent", tmp_path / "out", max_text_bytes=value)
