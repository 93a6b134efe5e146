import dataclasses
import io
import json

import numpy as np
import pytest

from kmatch.evaluation.calibration import Calibration, probabilities
from kmatch.evaluation.explanation import explain
from kmatch.model.tasks import task_for
from kmatch.report.pages import explanation_page
from kmatch.report.terminal import print_explanation
from tests.report.markup import HOSTILE, SHOWN, inert_text


class Keywords:
    """Its log-odds are a sum of known weights."""

    def __init__(self, weights, labels=("no", "yes")):
        self.weights, self.labels, self.batches = weights, labels, []
        self.task, self.calibration = task_for(tuple(labels)), Calibration()

    def predict(self, x, verbose):
        self.batches.append(x)
        sums = [
            sum(weight for word, weight in self.weights.items() if word in f"{a} {b}")
            for a, b in zip(*x, strict=True)
        ]
        return probabilities(np.pad(np.array(sums)[:, None], [(0, 0), (len(self.labels) - 1, 0)]))

    def align(self, text1, text2):
        first, second = text1.split(), text2.split()
        same = np.equal.outer(np.array(first, str), np.array(second, str)) + 1e-3
        return first, second, same / same.sum(axis=1, keepdims=True)


def effects(explanation):
    return [(side, span.text, round(span.effect, 3)) for side, span in explanation.strongest()]


def test_each_word_gets_its_known_effect_in_one_batch():
    model = Keywords({"dog": 3, "isn't": -1, "moves": 0.5})
    found = explain(model, " A dog runs.", "It isn't still; it moves")
    assert found.label == "yes"
    assert found.probabilities["yes"] == pytest.approx(1 / (1 + np.exp(-2.5)))
    assert effects(found) == [("text1", "dog", 3), ("text2", "isn't", -1), ("text2", "moves", 0.5)]
    assert "".join(span.text for span in found.sides["text1"]) == " A dog runs."
    assert (len(model.batches), found.notes) == (1, [])
    assert json.loads(json.dumps(dataclasses.asdict(found)))["label"] == "yes"


def test_effects_are_on_the_decided_label():
    found = explain(Keywords({"not": -4, "dog": 1}), "a dog", "not so")
    assert (found.label, effects(found)) == ("no", [("text2", "not", 4), ("text1", "dog", -1)])


def test_effects_survive_a_probability_that_rounds_to_one():
    found = explain(Keywords({"dog": 40, "cat": 2}, "abc"), "dog", "cat")
    assert effects(found) == [("text1", "dog", 40), ("text2", "cat", 2)]


def test_unspaced_text_goes_by_character_and_gains_no_spaces():
    model = Keywords({"京": 2})
    assert effects(explain(model, "我在北京住", "x")) == [("text1", "京", 2)]
    assert "我在北住" in model.batches[0][0]


def test_a_long_text_goes_by_runs_and_says_so():
    model = Keywords({"needle": 2, "title": 1})
    found = explain(model, "a short title", "hay " * 3000 + "needle " + "hay " * 2000)
    (_, run, effect), word = effects(found)
    assert ("needle" in run, effect, word) == (True, 2, ("text1", "title", 1))
    assert len(model.batches[0][0]) <= 1 + 3 + 24
    assert "text2 is long" in found.notes[0]
    assert "3 by 5,001 tokens" in found.notes[1]
    assert np.shape(found.alignment) == (3, 60)


def test_two_long_texts_are_decided_whole_and_tried_by_their_starts():
    model = Keywords({"needle": 2, "end": 1})
    found = explain(model, "needle " + "hay " * 20_000 + "end", "straw " * 20_000)
    assert found.probabilities["yes"] == pytest.approx(1 / (1 + np.exp(-3)))
    assert [effect for _, _, effect in effects(found)] == [2]
    assert max(len(text.split()) for side in model.batches[0] for text in side[1:]) == 1000
    assert "first 1,000 words of text1" in found.notes[0]
    assert found.sides["text1"][-1].text.endswith("end")


def test_a_decision_against_the_larger_probability_shows_the_threshold():
    model = Keywords({"dog": 0.4})
    model.calibration = Calibration(threshold=0.62)
    found = explain(model, "dog", "cat")
    assert (found.label, found.notes) == ("no", ['The threshold for "yes" is 62.0%.'])
    said = model.task.in_words({"label": found.label, "probabilities": found.probabilities}, 0.62)
    assert said == 'no (no: 40.1%, yes: 59.9%; the threshold for "yes" is 62.0%)'


def test_links_are_the_most_confident_alignments():
    links = explain(Keywords({}), "the dog dog ran", "a dog").links()
    assert [link[:2] for link in links] == [("dog", "dog"), ("the", "a"), ("ran", "a")]


@pytest.mark.parametrize("texts", [("", ""), ("???", ""), ("", "hello")])
def test_empty_texts_are_explained(texts, tmp_path, capsys):
    found = explain(Keywords({}), *texts)
    (tmp_path / "page.html").write_text(explanation_page(found), "utf-8")
    print_explanation(found)
    assert "No single word" in (tmp_path / "page.html").read_text("utf-8")
    assert "no 50.0%" in capsys.readouterr().out


def test_users_text_stays_text(tmp_path, capsys):
    found = explain(Keywords({"alert": 2}, ("no", HOSTILE)), HOSTILE, HOSTILE[::-1])
    (tmp_path / "page.html").write_text(explanation_page(found), "utf-8")
    assert f"text1\n{SHOWN}" in inert_text((tmp_path / "page.html").read_text("utf-8"))
    print_explanation(found)
    printed = capsys.readouterr().out
    assert f"text1: {SHOWN}" in printed
    assert "\x1b[2J" not in printed


def test_a_terminal_that_cannot_encode_a_word_gets_it_spelled_out(monkeypatch):
    output = io.TextIOWrapper(io.BytesIO(), "ascii")
    monkeypatch.setattr("sys.stdout", output)
    print_explanation(explain(Keywords({"京": 2}), "京", "b"))
    assert b"\\u4eac" in output.buffer.getvalue()


def test_a_repeated_word_is_not_covered_for_by_its_twin():
    found = explain(Keywords({"dog": 3}), "a dog and a dog", "so")
    assert effects(found) == [("text1", "dog", 3)]
