"""What decides whatever the scores say: a row's own text, and a code such as `E-4100`.

Neighbouring codes are spelled almost alike and mean the same to any model, so scores cannot tell
them apart. Codes are of one family if they differ only in their digits.
"""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np

from kmatch.matching.intents import NO_ANSWER
from kmatch.matching.search.corpus import Corpus, Ranking

_SURE = 0.95
# A code in more passages than this is a topic, such as `covid19`.
_MOST_HOLDERS = 10
_FEWEST_IN_FAMILY = 3
_FAMILY = str.maketrans("0123456789", "#" * 10)
# Letters with at least two digits, or a long number that is not a round amount.
_is_code = re.compile(r"(?=.*[a-z])(?=(?:.*\d){2})[a-z\d-]+|\d{3,}(?!00)\d\d").fullmatch
_is_split_code = re.compile(r"[a-z]{1,4} \d{3,}").fullmatch
_GROUPED_DIGITS = re.compile(r"\d+(?:[ ()./-]{1,2}\d+)+")
_MOST_GROUPS, _FEWEST_DIGITS = 6, 7


class ExactRules:
    """Corrects rankings. One that obeys the rules already keeps its probabilities.

    Args:
        corpus: What is searched.
        threshold: The probability from which the scores call a row a match.
        intents: Each text's intent, or `NO_ANSWER`. None if there are none.
    """

    def __init__(self, corpus: Corpus, threshold: float, intents: np.ndarray | None) -> None:
        self._corpus, self._threshold, self._intents = corpus, threshold, intents

    def apply(self, query: str, ranking: Ranking) -> Ranking:
        if not len(ranking.passages):
            return ranking
        if codes := self._codes(query):
            ranking = self._by_codes(query, codes, ranking)
        own = int(self._corpus.rows.find([query])[0])
        if own >= 0 and self._may_answer(own) and not self._answers_with(own, ranking):
            ranking = self._first(self._corpus.first_passage(own), 1.0, ranking)
        return ranking

    def _answers_with(self, text: int, ranking: Ranking) -> bool:
        is_first = self._corpus.owners[ranking.passages[0]] == text
        return bool(is_first and ranking.probabilities[0] >= self._threshold)

    def _codes(self, query: str) -> list[str]:
        words = self._corpus.words.stems.words(query)
        pairs = filter(_is_split_code, map(" ".join, itertools.pairwise(words)))
        joined = [*(pair.replace(" ", "") for pair in pairs), *_joined_numbers(query)]
        known = (code for code in joined if len(self._holders(code)) or self._is_unlisted(code))
        codes = [*filter(_is_code, words), *known]
        return [code for code in dict.fromkeys(codes) if self._tells_rows_apart(code)]

    def _by_codes(self, query: str, codes: list[str], ranking: Ranking) -> Ranking:
        corpus, below = self._corpus, self._threshold / 2
        found = {code.translate(_FAMILY) for code in codes if len(self._holders(code))}
        if any(self._is_unlisted(x) and x.translate(_FAMILY) not in found for x in codes):
            best = ranking.probabilities[0]
            factor = below / best if best >= self._threshold > 0 else 1
            return Ranking(ranking.passages, ranking.probabilities * factor)

        probabilities = ranking.probabilities.copy()
        for place in np.flatnonzero(probabilities >= self._threshold).tolist():
            if self._has_other_code(corpus.owners[ranking.passages[place]], codes):
                probabilities[place] *= below
        ranking = Ranking.of(ranking.passages, probabilities)
        if ranking.probabilities[0] >= self._threshold:
            # A code with none like it, such as `ios17`, may be incidental to a good answer.
            codes = [code for code in codes if len(self._family(code)) >= _FEWEST_IN_FAMILY]
        rare = [each for each in map(self._holders, codes) if 0 < len(each) <= _MOST_HOLDERS]
        return self._with_holder_first(query, np.concatenate(rare), ranking) if rare else ranking

    def _with_holder_first(self, query: str, holders: np.ndarray, ranking: Ranking) -> Ranking:
        """Of the passages that have most of the query's codes, the best is the answer."""
        corpus = self._corpus
        holders, counts = np.unique(holders, return_counts=True)
        holders = holders[counts == counts.max()]
        scores = corpus.words.scores(corpus.words.read(query), holders)
        holders = holders[np.argsort(-scores, kind="stable")]
        ranked = corpus.owners[ranking.passages]
        places = np.flatnonzero(np.isin(ranked, corpus.owners[holders]))
        if len(places):
            if self._answers_with(ranked[places[0]], ranking):
                return ranking
            holders = holders[corpus.owners[holders] == ranked[places[0]]]
        if not self._may_answer(corpus.owners[holders[0]]):
            return ranking
        probability = max(_SURE, self._threshold, ranking.probabilities[0])
        return self._first(int(holders[0]), probability, ranking)

    def _first(self, passage: int, probability: float, ranking: Ranking) -> Ranking:
        owners = self._corpus.owners
        others = owners[ranking.passages] != owners[passage]
        return Ranking(
            np.r_[passage, ranking.passages[others]],
            np.r_[probability, ranking.probabilities[others]],
        )

    def _has_other_code(self, text: int, codes: Sequence[str]) -> bool:
        own = set(filter(_is_code, self._corpus.words.stems.words(self._corpus.rows[text])))
        families = {code.translate(_FAMILY) for code in codes}
        return own.isdisjoint(codes) and any(code.translate(_FAMILY) in families for code in own)

    def _is_unlisted(self, code: str) -> bool:
        """Whether the rows list codes of this family. A bare number may be of any kind."""
        return not code.isdigit() and len(self._family(code)) >= _FEWEST_IN_FAMILY

    def _tells_rows_apart(self, code: str) -> bool:
        """An error code does. Order numbers, of which one intent's examples have many, do not."""
        if self._intents is None or not (family := self._family(code)):
            return True
        holders = np.concatenate(list(map(self._holders, family)))
        return len(np.unique(self._intents[self._corpus.owners[holders]])) > len(family) / 2

    def _may_answer(self, text: int) -> bool:
        return self._intents is None or self._intents[text] != NO_ANSWER

    def _holders(self, code: str) -> np.ndarray:
        return self._corpus.words.postings(code)

    def _family(self, code: str) -> list[str]:
        return self._families.get(code.translate(_FAMILY), [])

    @functools.cached_property
    def _families(self) -> dict[str, list[str]]:
        families: dict[str, list[str]] = {}
        for code in filter(_is_code, self._corpus.words.vocabulary):
            families.setdefault(code.translate(_FAMILY), []).append(code)
        return families


def _joined_numbers(text: str) -> Iterator[str]:
    """How a table may hold a number such as `+1 (978) 555-0107`: as digits, less any prefix."""
    for number in _GROUPED_DIGITS.findall(text):
        groups = re.findall(r"\d+", number)[-_MOST_GROUPS:]
        joins = ("".join(groups[start:]) for start in range(len(groups) - 1))
        yield from (digits for digits in joins if len(digits) >= _FEWEST_DIGITS)
