"""Training on a table of intents."""

import numpy as np
import pandas
import pytest

import kmatch
from kmatch.data import read_known_matches
from kmatch.matching.first_stage import FirstStage
from kmatch.matching.intents import NO_ANSWER
from kmatch.matching.search.index import Index
from kmatch.matching.search.models import Trained
from kmatch.matching.search.new_rows import first_rows, read_fields
from kmatch.matching.trained_model import TrainedModel
from kmatch.tables.read_options import ReadOptions
from kmatch.text.rules import text_rules
from kmatch.training.from_matches.entities import split_by_entity
from kmatch.training.from_matches.fitting import Fitting
from kmatch.training.from_matches.intent_fitting import IntentExamples, fit_intent_scorer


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


def test_a_banks_faq_refuses_off_topic_questions(cut_from_real_data, real_vectors, inputs):
    faq = cut_from_real_data / "faq.csv"
    known = read_known_matches(faq, clusters=True)
    entities = split_by_entity(known, 0, np.zeros(0, np.uint64))
    fitting = Fitting(entities, kmatch.Settings(), IntentExamples.of(known, entities))
    stage, (scorer, _) = fitting.final_stage(), fitting.intent_scorer()
    model = TrainedModel(lambda _: stage, load_reranker=pytest.fail, intent_scorer=scorer)
    index = Index.build(
        Trained(model), first_rows(*read_fields(faq, "question", (), ReadOptions()))
    )

    queries = pandas.read_csv(inputs / "matching/off-topic.csv", keep_default_na=False)
    found = index.search(list(queries["query"]), 1)
    answers = [best["row"]["answer"] * best["is_match"] for [best] in found]
    assert answers[10:] == list(queries.answer[10:]) and sum(map(bool, answers[:10])) <= 1
