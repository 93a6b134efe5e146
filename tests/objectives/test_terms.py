"""Each term against an independent value. These need no TensorFlow."""

import dataclasses

import numpy as np
import pytest
from keras import ops
from scipy import integrate, special, stats

from kmatch import InputError
from kmatch.match import Gaussian
from kmatch.objectives import (
    TIM,
    Compression,
    Contrastive,
    DDRMatch,
    Inadequacy,
    Interaction,
    bounds,
)
from kmatch.objectives.ddr import BANDWIDTHS
from tests import reference
from tests.made_up import match_of
from tests.reference import array

random = np.random.default_rng(0)
V1, V2 = random.normal(size=(2, 6, 4)).astype("float32")
_APART = {"fingerprints": (ops.arange(6), ops.arange(6, 12))}


def test_bounds_follow_their_formulas_and_skip_what_does_not_count():
    joint, other = random.normal(size=(2, 7, 3)).astype("float32") * 2
    counted = np.array([1, 1, 0, 1, 1, 0, 1], "float32")
    j, m = joint[counted > 0], other[counted > 0]
    expected = {
        "dv": np.mean(j.mean(0) - np.log(np.exp(m).mean(0))),
        "jsd": np.mean(-np.log1p(np.exp(-j))) - np.mean(np.log1p(np.exp(m))),
        "infonce": np.mean(j - np.log(np.exp(j) + np.exp(m).sum(0))) + np.log(6),
    }
    for name, bound in bounds.BOUNDS.items():
        scores = ops.array(joint), ops.array(other)
        assert float(bound(*scores, ops.array(counted))) == pytest.approx(expected[name], abs=1e-5)
        assert float(bound(*scores, ops.zeros(7))) == 0


def test_dv_survives_scores_that_would_overflow():
    scores = ops.full((4, 1), 500.0)
    assert float(bounds.donsker_varadhan(scores + 1, scores, ops.ones(4))) == pytest.approx(1, 1e-3)


def test_kl_equals_the_integral_that_defines_it():
    means, stds = [0.0, 1.5, 0.3], [1.0, 0.4, 2.0]

    def kl(mean, std):
        p = stats.norm(mean, std)
        return integrate.quad(lambda z: p.pdf(z) * (p.logpdf(z) - stats.norm.logpdf(z)), -20, 20)[0]

    posterior = Gaussian(ops.array([means]), ops.array([stds]))
    terms = Compression()(match_of(V1, V2, posteriors=(posterior, posterior)))
    assert float(terms["kl"]) == pytest.approx(2 * np.mean(list(map(kl, means, stds))), abs=1e-5)


def test_compression_says_when_the_head_has_no_codes():
    with pytest.raises(InputError, match="bottleneck"):
        Compression()(match_of(V1, V2))


def test_mmd_equals_numpys():
    points = np.vstack([V1, V2 + 1])
    distances = ((points[:, None] - points) ** 2).sum(-1)
    kernel = np.mean([np.exp(-distances / (m * distances.mean())) for m in BANDWIDTHS], axis=0)
    expected = kernel[:6, :6].mean() + kernel[6:, 6:].mean() - 2 * kernel[:6, 6:].mean()
    assert float(DDRMatch("mmd")(match_of(V1, V2 + 1))["ddr_mmd"]) == pytest.approx(expected, 1e-4)
    assert float(DDRMatch("mmd")(match_of(V1, V1))["ddr_mmd"]) == pytest.approx(0, abs=1e-6)


def test_the_contrastive_loss_counts_listed_matches_against_the_whole_batch():
    listed = np.array([1, 1, 0, 1, 0, 1], bool)
    found = Contrastive(scale=5)(match_of(V1, V2, are_matches=lambda: ops.array(listed), **_APART))
    units = [each / np.linalg.norm(each, axis=1, keepdims=True) for each in (V1, V2)]
    scores = 5 * units[0] @ units[1].T
    losses = [-special.log_softmax(scores, axis).diagonal()[listed] for axis in (0, 1)]
    assert float(found["contrastive"]) == pytest.approx(np.mean(losses), abs=1e-5)


def test_a_repeated_texts_other_match_is_no_negative():
    prints = ops.array([1, 1]), ops.array([5, 6])
    match = match_of(V1[[0, 0]], V2[:2], fingerprints=prints, are_matches=lambda: ops.ones(2) > 0)
    assert float(Contrastive()(match)["contrastive"]) == pytest.approx(0, abs=1e-6)


def test_js_distance_follows_its_formula():
    objective = DDRMatch("js")
    found = objective(match_of(V1, V2))["distance_js"].value
    first, second = (
        special.expit(
            reference.dense(objective.score, reference.dense(objective.hidden, v).clip(0))
        )
        for v in (V1, V2)
    )
    expected = np.log(2) + (np.log(first).mean() + np.log(1 - second).mean()) / 2
    assert float(found) == pytest.approx(expected, abs=1e-5)


def test_interaction_is_dv_with_z2_from_a_pair_that_shares_no_text():
    # Only rows 0 and 2 differ on both sides, so the fakes are known and row 1 has none.
    prints = ops.array([1, 1, 2]), ops.array([5, 6, 6])
    objective = Interaction(units=8)
    found = objective(match_of(V1[:3], V2[:3], fingerprints=prints))["interaction"]

    def critic(z1, z2):
        hidden = reference.dense(objective.hidden, np.hstack([z1, z2])).clip(0)
        return special.expit(reference.dense(objective.score, hidden))

    real, fake = critic(V1[[0, 2]], V2[[0, 2]]), critic(V1[[0, 2]], V2[[2, 0]])
    assert float(found) == pytest.approx(np.log(np.exp(fake).mean()) - real.mean(), abs=1e-5)


@pytest.mark.parametrize(
    "objective", [TIM("word", units=8), TIM("segment", units=8), Interaction()]
)
@pytest.mark.parametrize("packed", [False, True])
def test_a_batch_with_no_fake_gives_zero(objective, packed):
    same = ops.ones(6, "int32")
    terms = objective(match_of(V1, V2, fingerprints=(same, same), packed=packed))
    assert {float(getattr(term, "value", term)) for term in terms.values()} == {0.0}


def test_inadequacy_is_cross_entropy_toward_the_wrong_classes():
    labels, weights = np.array([0, 1, 2, 0, 1, 2]), np.array([1, 1, 0, 2, 1, 1], "float32")
    match = match_of(V1, V2, labels=ops.array(labels), sample_weights=ops.array(weights))
    objective = Inadequacy()
    found = objective(match)["inadequacy"]
    expected = 0
    for code in (V1, V2):
        logs = special.log_softmax(reference.dense(objective.adapter, code)[:, :3], axis=1)
        expected -= np.mean(weights * (logs.sum(1) - logs[np.arange(6), labels]) / 2)
    assert float(found) == pytest.approx(expected, abs=1e-5)


def side_of(lengths):
    mask = np.arange(max(lengths)) < np.array(lengths)[:, None]
    ids = np.arange(1, mask.size + 1).reshape(mask.shape)
    side = match_of(V1[: len(lengths)], V2[: len(lengths)]).sides[0]
    vectors = ops.array(ids[..., None], "float32")
    return dataclasses.replace(
        side, token_ids=ops.array(ids), mask=ops.array(mask), embeddings=vectors
    )


def test_word_maps_are_filled_with_zeros_and_padding_makes_none():
    maps, owners, counted = map(array, TIM("word").local_maps(side_of([5, 2]), 11))
    assert maps[counted > 0, :, 0].tolist() == [[1, 2], [3, 4], [5, 0], [6, 7]]
    assert owners[counted > 0].tolist() == [0, 0, 0, 1]


def test_segments_hold_indices_scaled_into_the_unit_range():
    tim = TIM("segment", features="indices", segment_size=2, map_size=2)
    maps, _, counted = map(array, tim.local_maps(side_of([5, 2]), 11))
    expected = [[[1, 2], [3, 4]], [[5, 0], [0, 0]], [[6, 7], [0, 0]]]
    np.testing.assert_allclose(maps[counted > 0], np.array(expected) / 10, atol=1e-6)


def test_segments_of_vectors_hold_their_scaled_sums():
    tim = TIM("segment", segment_size=4)
    maps, owners, counted = map(array, tim.local_maps(side_of([5, 2]), 11))
    np.testing.assert_allclose(maps[counted > 0, 0, 0], np.array([1 + 2 + 3 + 4, 5, 6 + 7]) / 2)
    assert owners[counted > 0].tolist() == [0, 0, 1]


@pytest.mark.parametrize("map_size", [1, 3])
def test_segments_are_a_quarter_of_each_text_and_at_most_12_words(map_size):
    side, sizes = side_of([61, 10, 3, 0, 48]), [12, 3, 1, 1, 12]
    maps, owners, counted = map(array, TIM("segment", map_size=map_size).local_maps(side, 11))
    for row, size in enumerate(sizes):
        words = array(side.embeddings)[row, array(side.mask)[row] > 0, 0]
        sums = [words[at : at + size].sum() / size**0.5 for at in range(0, len(words), size)]
        found = maps[(owners == row) & (counted > 0)].ravel()
        np.testing.assert_allclose(found, sums + [0] * (-len(sums) % map_size), rtol=1e-5)


def test_a_config_keeps_the_form_of_its_segments():
    for features, size in (("vectors", None), ("indices", 12)):
        copy = TIM.from_config(TIM("segment", features=features).get_config())
        assert (copy.features, copy.segment_size, copy.weight) == (features, size, None)
    stored = {"weight": 0.01, "mode": "segment", "map_size": 10, "segment_size": 12}
    stored |= {"bound": "dv", "units": 512, "name": "tim", "trainable": True}
    assert TIM.from_config(stored).features == "indices"
    assert TIM.from_config(stored).get_config() == stored


def test_the_estimate_of_a_perfect_critic_is_the_log_of_the_samples(monkeypatch):
    def scores(maps, vectors, owners):
        return ops.ones((2, len(maps), 1)) * ops.array([[[50.0]], [[-50.0]]])

    side = side_of([8, 3])
    match = dataclasses.replace(match_of(V1[:2], V2[:2]), sides=(side, side))
    for tim, expected in (TIM("segment"), np.log(4 + 3 + 1)), (TIM("segment", bound="dv"), 100):
        monkeypatch.setattr(tim.discriminator, "score_owners", scores)
        assert float(tim(match)["information_segment1"].value) == pytest.approx(expected)


@pytest.mark.parametrize("packed", [False, True])
def test_tim_takes_the_bound_at_each_location(packed):
    side, tim = side_of([5, 2]), TIM("word", bound="dv", units=8)
    match = dataclasses.replace(match_of(V1[:2], V2[:2], packed=packed), sides=(side, side))
    terms = tim(match)
    maps = np.array([[1, 2], [3, 4], [5, 0], [6, 7]], "float32")[..., None]
    real, fake = array(
        tim.discriminator.score_owners(maps, V1[:2], np.array([[0, 0, 0, 1], [1, 1, 1, 0]]))
    )
    expected = np.mean(real.mean(0) - np.log(np.exp(fake).mean(0)))
    assert float(terms["tim_word1"]) == pytest.approx(-expected, abs=1e-5)
    assert float(terms["information_word2"].value) == pytest.approx(expected, abs=1e-5)


def test_tim_scores_an_even_sample_of_very_many_maps():
    side, tim = side_of([3000, 1500]), TIM("word", map_size=1, bound="dv", units=8)
    side = dataclasses.replace(side, embeddings=side.embeddings / 4500)
    match = dataclasses.replace(match_of(V1[:2], V2[:2], packed=True), sides=(side, side))
    sampled = float(tim(match)["tim_word1"])
    maps = np.arange(1, 4501, 3, dtype="float32")[:, None, None] / 4500
    owners = np.repeat([0, 1], [1000, 500])
    real, fake = array(tim.discriminator.score_owners(maps, V1[:2], np.stack([owners, 1 - owners])))
    assert sampled == pytest.approx(np.log(np.exp(fake).mean()) - real.mean(), abs=1e-5)
    whole = tim(dataclasses.replace(match, packed=False))["tim_word1"]
    assert sampled == pytest.approx(float(whole), abs=1e-3) and sampled != float(whole)
    tim.all_maps = True
    assert float(tim(match)["tim_word1"]) == pytest.approx(float(whole), abs=1e-6)
