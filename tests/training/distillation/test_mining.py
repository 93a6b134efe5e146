import pytest

from kmatch.data import Pairs
from kmatch.training.distillation.mining import mine

TOPICS = [(topic, n) for topic in range(20) for n in range(5)]
QUESTIONS = Pairs([f"t{t} q{t}x{n}" for t, n in TOPICS], [f"t{t} a{t}x{n}" for t, n in TOPICS])
CHAIN = Pairs(QUESTIONS.texts1[:-1], QUESTIONS.texts1[1:])


def rows(pairs):
    return list(zip(pairs.texts1, pairs.texts2, strict=True))


@pytest.mark.parametrize("pairs", [QUESTIONS, CHAIN])
def test_mined_pairs_are_new_and_mostly_share_words_and_more_extend_fewer(pairs):
    mined = rows(mine(pairs, 200))
    assert len(set(mined) - set(rows(pairs))) == 200
    assert all(first != second for first, second in mined)
    # By chance one pair in twenty would share its topic.
    assert 140 < sum(first.split()[0] == second.split()[0] for first, second in mined) < 195
    assert rows(mine(pairs, 1000))[:200] == mined


def test_texts_change_sides_only_where_the_data_has_them_on_both():
    mined = mine(QUESTIONS, 300)
    assert set(mined.texts1) <= set(QUESTIONS.texts1)
    assert set(mined.texts2) <= set(QUESTIONS.texts2)
    assert len({(b, a) for a, b in rows(CHAIN)} & set(rows(mine(CHAIN, 300)))) > 80


def test_mining_ends_when_the_texts_give_no_more():
    assert set(rows(mine(Pairs(["a", "?"], ["c", "!"]), 50))) == {("a", "!"), ("?", "c")}
    assert not mine(Pairs(["a"], ["b"]), 5)
