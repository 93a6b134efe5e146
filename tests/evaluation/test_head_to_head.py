import numpy as np
import pytest
from scipy import stats

from kmatch.data import Pairs
from kmatch.evaluation.head_to_head import head_to_head
from kmatch.evaluation.metrics import Outcomes
from kmatch.evaluation.score_metrics import ScoreOutcomes


def outcomes(truth, chances, groups=None):
    texts = list(map(str, range(len(truth))))
    pairs, chances = Pairs(texts, texts, truth.astype(int), groups), np.asarray(chances, float)
    return Outcomes(pairs, "01", np.c_[1 - chances, chances], (chances > 0.5).astype(int), 1)


def test_accuracy_gets_the_interval_of_a_paired_t_test():
    random = np.random.default_rng(0)
    truth = random.random(400) < 0.5
    rights = random.random(400) < 0.7, random.random(400) < 0.9
    found = head_to_head(*(outcomes(truth, truth == right) for right in rights), "accuracy", False)
    expected = stats.ttest_rel(*np.array(rights, float)).confidence_interval()
    assert found["interval"] == pytest.approx(list(expected))
    assert (found["new"], found["old"], found["outcome"]) == (*np.mean(rights, axis=1), "worse")


@pytest.mark.parametrize(("matches", "outcome"), [(2, "unclear"), (30, "worse")])
def test_f1_rests_on_the_matches_however_many_the_rest(matches, outcome):
    truth = np.arange(1000) < matches
    found = head_to_head(outcomes(truth, np.zeros(1000)), outcomes(truth, truth), "f1", False)
    assert (found["difference"], found["outcome"]) == (-1, outcome)


def test_ranking_and_scores():
    truth, groups = np.arange(60) % 2 == 0, np.arange(60) // 2
    right, wrong = (outcomes(truth, chances, groups) for chances in (truth, ~truth))
    found = head_to_head(right, wrong, "map", True)
    assert (found["difference"], found["outcome"]) == (0.5, "better")
    scores, noise = np.random.default_rng(0).random((2, 200))
    pairs = Pairs(*[list(map(str, range(200)))] * 2, scores)
    new, old = (ScoreOutcomes(pairs, scores + each * noise, (0, 1)) for each in (2, 0.2))
    found = head_to_head(new, old, "spearman", False)
    expected = [stats.spearmanr(scores, each.predicted)[0] for each in (new, old)]
    assert found["difference"] == pytest.approx(expected[0] - expected[1])
    assert found["outcome"] == "worse"
