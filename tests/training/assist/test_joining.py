import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

from kmatch.data import Pairs, Splits
from kmatch.inference.gate import centred
from kmatch.model.tasks import task_for
from kmatch.training.assist import candidates
from kmatch.training.assist.joining import DevSet, JoinedFit
from kmatch.training.distillation.regression import regress

LABELS = ("a", "b", "c")


def made_up(seed, rows=600, temperature=1.0):
    """A dev set, and an assistant that sees other evidence and has its classes in another order."""
    random = np.random.default_rng(seed)
    ids = random.integers(3, size=rows)
    own, theirs = (2 * (2 * np.eye(3)[ids] + random.normal(size=(rows, 3))) for _ in range(2))
    pairs = Pairs(list(map(str, range(rows))), ["x"] * rows, [LABELS[each] for each in ids])
    return DevSet(pairs, task_for(LABELS), centred(own), temperature, "accuracy"), theirs[:, ::-1]


def test_the_regression_agrees_with_scikit_learn():
    dev, theirs = made_up(0, 3000)
    ours = special.softmax(regress(theirs, dev.wanted).apply(theirs), axis=1)
    fitted = LogisticRegression(C=1e6).fit(centred(theirs), dev.wanted.argmax(1))
    np.testing.assert_allclose(ours, fitted.predict_proba(centred(theirs)), atol=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_an_informed_assistant_helps_and_a_small_share_keeps_its_gain_on_new_pairs(seed):
    fit = JoinedFit(*made_up(seed, temperature=2.0))
    share = fit.smallest_share()
    assert fit.helps(share) and not fit.helps(0.0001)
    assert 0.15 < share < 0.6
    new, theirs = made_up(seed + 10, 20_000)
    gate, own = fit.gate(share), 2.0 * new.own
    is_unsure, joined = gate.is_unsure(own), gate.joined(own, theirs)
    small, mixed, full = (
        np.mean(logits.argmax(1) == new.wanted.argmax(1))
        for logits in (own, np.where(is_unsure[:, None], joined, own), joined)
    )
    assert is_unsure.mean() == pytest.approx(share, abs=0.05)
    assert mixed - small > 0.9 * (full - small) > 0.05


@pytest.mark.parametrize("seed", range(5))
def test_noise_and_an_echo_of_the_small_model_do_not_help(seed):
    dev, theirs = made_up(seed)
    assert not JoinedFit(dev, np.random.default_rng(seed).permutation(theirs)).helps(1)
    assert not JoinedFit(dev, 3 * dev.own).helps(1)
    assert not JoinedFit(dev, 0 * theirs).helps(1)


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
def test_the_gate_sends_on_the_share_that_was_asked_for(share):
    dev, theirs = made_up(0, temperature=0.5)
    gate = JoinedFit(dev, theirs).gate(share)
    assert gate.is_unsure(0.5 * dev.own).mean() == share
    assert gate.is_unsure(np.array([[90.0, 0, 0]])) == (share == 1)


@pytest.mark.parametrize(
    ("labels", "groups", "is_english", "first", "count"),
    [
        (("Entails", "neutral"), None, True, candidates.ENTAILMENT, 1),
        (("0", "1"), ["q", "q"], True, candidates.RELEVANCE, 2),
        (("0", "1"), None, True, candidates.ENTAILMENT, 4),
        (("entailment", "neutral"), None, False, candidates.MULTILINGUAL_VECTORS, 2),
    ],
)
def test_candidates_suit_the_task_and_language(
    monkeypatch, labels, groups, is_english, first, count
):
    monkeypatch.setattr(candidates, "is_english", lambda _: is_english)
    pairs = Pairs(["a", "a"], ["b", "c"], list(labels), groups)
    found = candidates.candidates_for(Splits(pairs, pairs, None, labels, ""))
    assert (found[0], len(found)) == (first, count)


def test_rows_of_one_query_are_not_independent_evidence():
    kept = 0
    for seed in range(20):
        dev, theirs = made_up(seed, 12)
        rows = np.repeat(np.arange(12), 40)
        noise = np.random.default_rng(seed).normal(size=theirs.shape)
        kept += JoinedFit(dev.take(rows), noise[rows]).helps(1)
    assert kept <= 1


def test_for_ranking_the_share_reaches_the_queries_with_no_likely_candidate():
    random = np.random.default_rng(0)
    is_right = np.arange(1200) % 6 == 0
    own, theirs = (each * is_right + random.normal(size=1200) for each in (1.0, 4.0))
    own += np.repeat(random.normal(-3, 1, size=200), 6)
    names = list(map(str, np.arange(1200) // 6))
    pairs = Pairs(names, list(map(str, range(1200))), np.where(is_right, "1", "0").tolist(), names)
    dev = DevSet(pairs, task_for(("0", "1")), np.c_[-own, own] / 2, 1.0, "map")
    fit = JoinedFit(dev, np.c_[-theirs, theirs] / 2)
    gain, full = (fit.figure(share) - fit.figure(0) for share in (fit.smallest_share(), 1))
    assert gain > 0.9 * full > 0.2
