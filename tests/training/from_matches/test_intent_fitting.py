"""Training on a table of intents."""

import numpy as np
import pandas
import pytest

import kmatch
from kmatch.data import read_known_matches
from kmatch.matching.first_stage import FirstStage
from kmatch.matching.intents import NO_ANSWER
from kmatch.text.rules import text_rules
from kmatch.training.from_matches.entities import split_by_entity
from kmatch.training.from_matches.intent_fitting import IntentExamples, fit_intent_scorer
from tests.speed import eagerly


def examples_of(table, **options):
    known = read_known_matches(table, clusters=True, **options)
    return IntentExamples.of(known, split_by_entity(known, 0, np.zeros(0, np.uint64)))


@pytest.fixture
def faq(samples):
    return pandas.read_csv(samples / "faq.csv")


def test_pairs_of_duplicates_and_records_are_not_intents(faq):
    assert examples_of(faq).column == "intent"
    assert examples_of(faq.groupby("intent").head(2)) is None
    assert examples_of(faq, columns="question+answer,intent") is None


def test_each_intent_is_held_out_whole_once_and_no_answer_is_not_learned_as_one(faq):
    others = pandas.DataFrame({"question": ["Who won?", "Is it raining?"], "intent": "none"})
    examples = examples_of(pandas.concat([faq[["question", "intent"]], others]))
    assert examples.numbers[-2:].tolist() == [NO_ANSWER] * 2
    learned = []

    def stage_for(rows):
        learned.append(set(examples.numbers[rows].tolist()))
        return FirstStage.untrained(text_rules(), None)

    _, figures = fit_intent_scorer(examples, stage_for, 0)
    assert sorted(x for each in learned for x in set(range(12)) ^ each) == list(range(12))
    assert figures["intents"] == 12 and figures["answered_right"] <= figures["first_right"]


@pytest.mark.slow
def test_a_banks_faq_refuses_off_topic_questions(real_data, real_vectors, inputs, tmp_path, capsys):
    rows = np.array((inputs / "matching/faq-rows.txt").read_text().split(), int)
    faq = pandas.read_csv(real_data / "banking77/train.csv.gz").iloc[rows]
    # The reranker has no part in this.
    settings = kmatch.Settings(epochs=1, batch_size=512, encoder_options={"hidden": 8, "blocks": 1})
    with eagerly():
        kmatch.print_report(
            kmatch.train(read_known_matches(faq, clusters=True), tmp_path, settings)
        )
    assert "scores whole intents" in " ".join(capsys.readouterr().out.split())

    queries = pandas.read_csv(inputs / "matching/off-topic.csv", keep_default_na=False)
    found = kmatch.index(tmp_path, faq).search(list(queries["query"]), 1)
    answers = [best["row"]["category"] * best["is_match"] for [best] in found]
    assert answers[10:] == list(queries.answer[10:]) and sum(map(bool, answers[:10])) <= 1
    # With no column of intents, each row is judged by itself.
    found = kmatch.index(tmp_path, list(faq.text)).search(queries["query"][10])
    assert "pin" in found[0]["text"].lower() and len({x["probability"] for x in found}) > 1
