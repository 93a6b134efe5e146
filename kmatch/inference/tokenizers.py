"""Strings to the tokens that kmatch's tokenizer of the same kind gives."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kmatch.inference.farmhash import fingerprint
from kmatch.inference.scored_pieces import BytePairs, ScoredPieces, Unigrams
from kmatch.text.pieces import longest_pieces
from kmatch.text.steps import Steps

Token = Any
"""A word, or its number. Two tokens are the same word exactly when they are equal."""

_CACHED_STRETCHES, _LONGEST_CACHED = 100_000, 40


class PlainWords(dict[str, Sequence[Token]]):
    """Splits text into words. As a dict, it is a bounded cache of each short stretch's tokens."""

    def __init__(self, rules: Mapping[str, Any]) -> None:
        self._words = Steps(**rules).words

    def tokens(self, text: str) -> Iterator[Token]:
        return itertools.chain.from_iterable(map(self.__getitem__, text.split(" ")))

    def __missing__(self, stretch: str) -> Sequence[Token]:
        tokens = tuple(self._encode(self._words(stretch)))
        if len(stretch) <= _LONGEST_CACHED:
            if len(self) >= _CACHED_STRETCHES:
                self.clear()
            self[stretch] = tokens
        return tokens

    def _encode(self, words: list[str]) -> Sequence[Token]:
        return words


class HashedWords(PlainWords):
    """A token holds the word's index, or else its hash, and above that its stem's hash."""

    def __init__(
        self,
        rules: Mapping[str, Any],
        stem_rules: Mapping[str, Any],
        vocabulary: Sequence[str],
        word_keys: int,
        stem_keys: int,
    ) -> None:
        super().__init__(rules)
        self._stems = Steps(**stem_rules).words
        self._ids = dict(zip(vocabulary, itertools.count(1)))
        self._first_hashed = len(vocabulary) + 1
        self._word_keys, self._stem_keys = word_keys, stem_keys

    def _encode(self, words: list[str]) -> Sequence[Token]:
        keys = {word: self._key(word) for word in set(words)}
        return [keys[word] for word in words]

    def _key(self, word: str) -> int:
        first, end = self._first_hashed, self._word_keys
        number = self._ids.get(word) or first + fingerprint(word.encode()) % (end - first)
        return number + fingerprint(self._stems(word)[0].encode()) % self._stem_keys * end


class WordPieces(PlainWords):
    """A token is the id of one of BERT's subwords."""

    def __init__(
        self, rules: Mapping[str, Any], ids: Mapping[str, int], unknown: int, longest_word: int
    ) -> None:
        super().__init__(rules)
        self._ids, self._unknown, self._longest_word = ids, unknown, longest_word
        self._longest_piece = max(map(len, ids))

    def _encode(self, words: list[str]) -> Sequence[Token]:
        return [token for word in words for token in self._tokens_of(word)]

    def _tokens_of(self, word: str) -> list[Token]:
        if len(word) > self._longest_word:
            return [self._unknown]
        pieces = longest_pieces(word, self._ids, longest=self._longest_piece)
        return [self._ids[piece] for piece in pieces] if all(pieces) else [self._unknown]


_KINDS: dict[str, type[PlainWords] | type[ScoredPieces]] = {
    "words": PlainWords,
    "hashed": HashedWords,
    "wordpiece": WordPieces,
    "unigram": Unigrams,
    "byte_pairs": BytePairs,
}


def tokenizer_of(kind: str, **settings: Any) -> PlainWords | ScoredPieces:
    return _KINDS[kind](**settings)
