import numpy as np
import pytest

from kmatch import InputError
from kmatch.data import Pairs


def matches(size, negatives="random"):
    return Pairs(
        [f"ask about topic{row // 10}" for row in range(size)],
        [f"reply {row} on topic{row // 10}" for row in range(size)],
        negatives=negatives,
    )


def test_labelled_pairs_are_the_same_each_epoch():
    pairs = Pairs(["a"], ["b"], [1])
    assert pairs.for_epoch(3, seed=0) is pairs


@pytest.mark.parametrize("negatives", ["random", "hard"])
def test_each_match_gets_a_fresh_but_repeatable_negative(negatives):
    pairs = matches(60, negatives)
    epoch = pairs.for_epoch(0, seed=1)
    assert (epoch.negatives, epoch.labels) == (None, ("1", "0") * 60)
    assert epoch.take(slice(0, None, 2)) == pairs.replace(negatives=None)
    assert set(map(id, epoch.texts2)) == set(map(id, pairs.texts2))
    assert epoch == matches(60, negatives).for_epoch(0, seed=1)
    assert len({epoch, pairs.for_epoch(1, seed=1), pairs.for_epoch(0, seed=2)}) == 3


@pytest.mark.parametrize("negatives", ["random", "hard"])
@pytest.mark.parametrize("seed", range(5))
def test_a_negative_is_never_a_known_match(negatives, seed):
    ids = np.random.default_rng(seed).integers(14, size=(2, 45))
    texts1, texts2 = ([f"text {number}" for number in side] for side in ids)
    known = {*zip(texts1, texts2, strict=True), *zip(texts2, texts1, strict=True)}
    known |= {(text, text) for text in texts1}
    epoch = Pairs([text.upper() for text in texts1], texts2, negatives=negatives).for_epoch(0, seed)
    assert not known & set(zip(texts1, epoch.texts2[1::2], strict=True))


def test_the_only_possible_negative_is_found():
    pairs = Pairs(["q"] * 500 + ["other"], [*map(str, range(500)), "x"], negatives="random")
    assert set(pairs.for_epoch(0, 0).texts2[1:1000:2]) == {"x"}


def test_matches_with_no_possible_negative_are_refused():
    with pytest.raises(InputError, match="row 1: no negative can be drawn"):
        Pairs(["q", "q"], ["a", "b"], negatives="random").for_epoch(0, 0)


@pytest.mark.parametrize("topic", [lambda n: f" topic{n}", lambda n: chr(0x4E00 + n) + "。"])
def test_hard_negatives_share_words_with_text1(topic):
    topics = [topic(row // 10) for row in range(200)]
    texts1 = [f"q{row}{name}" for row, name in enumerate(topics)]
    texts2 = [f"a{row}{name}" for row, name in enumerate(topics)]

    def on_topic(negatives):
        drawn = Pairs(texts1, texts2, negatives=negatives).for_epoch(0, 0).texts2[1::2]
        return np.mean(list(map(str.endswith, drawn, topics)))

    assert on_topic("hard") == 1
    assert on_topic("random") < 0.15
