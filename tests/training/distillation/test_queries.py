import pytest

from kmatch.data import Pairs
from kmatch.training.distillation.queries import with_made_up_queries

OPENINGS = ["When was", "who is", "how many"]
ROWS = [
    (f"{OPENINGS[n % 3]} t{n}?", f"t{n} a{n}x{k} b{n}x{k}") for n in range(30) for k in range(6)
]
RANKING = Pairs(*zip(*ROWS, strict=True))


def rows(pairs):
    return list(zip(pairs.texts1, pairs.texts2, strict=True))


def test_a_subject_is_asked_about_in_other_ways_and_keeps_its_candidates():
    made = with_made_up_queries(RANKING, 600)
    assert made.labels is None
    assert len(set(rows(made)) - set(ROWS)) == 600
    reworded = borrowed = 0
    for query, candidate in rows(made):
        first, second, subject, *rest = query.split()
        assert f"{first} {second}" in OPENINGS
        assert candidate.split()[0] == subject
        assert all(word[1:].split("x")[0] == subject[1:] for word in rest)
        reworded += f"{first} {second}" != OPENINGS[int(subject[1:]) % 3]
        borrowed += bool(rest)
    assert reworded / 600 == pytest.approx(2 / 3, abs=0.12)
    assert borrowed / 600 == pytest.approx(0.55, abs=0.15)


def test_more_pairs_begin_with_the_fewer():
    assert rows(with_made_up_queries(RANKING, 500))[:70] == rows(with_made_up_queries(RANKING, 70))


def test_it_ends_when_the_texts_give_no_more():
    assert not with_made_up_queries(Pairs(["?", "!"], ["...", "-"]), 50)
    assert not with_made_up_queries(RANKING, 0)
    assert len(with_made_up_queries(Pairs(["a"], ["b"]), 50)) <= 1


def test_a_few_queries_with_many_candidates_give_all_that_is_asked():
    pairs = Pairs([f"who q{n % 3}" for n in range(3000)], [f"a{n}" for n in range(3000)])
    assert len(with_made_up_queries(pairs, 3000)) == 3000


def test_scripts_without_spaces_get_none():
    queries = [
        start + subject for start in ("谁是", "何时") for subject in ("孔子", "李白", "杜甫")
    ]
    made = with_made_up_queries(Pairs(queries, ["他生于春秋"] * 6), 20)
    assert len(made) == 20
    assert not any(" " in query for query in made.texts1)
