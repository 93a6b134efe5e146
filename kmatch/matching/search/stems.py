"""From texts to the terms that BM25 counts: the Snowball stems of all but stop words."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import Stemmer

from kmatch.matching.terms import Reader
from kmatch.text.languages import Sample
from kmatch.text.rules import UNSPACED, TextRules

_STOP_WORD_LANGUAGES = (
    *("english", "danish", "dutch", "french", "german", "italian", "norwegian", "portuguese"),
    *("russian", "spanish", "swedish", "turkish"),
)
# Each of these stemmers leaves the words of other scripts as they are.
_BY_SCRIPT = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 500, 500
_LEAST_STOP_WORD_SHARE = 0.1
_CACHED_WORDS = 1 << 17
# The text rules drop its accent, and many Russian endings have it.
_FOLDED_SHORT_I = re.compile("(?<=[аеиоуыэюя])и$")
_is_unspaced = re.compile(f"[{UNSPACED}]").match


class Stems:
    """Splits texts into terms.

    Args:
        rules: How text becomes words.
        language: The name of a Snowball stemmer.
        stop_words: The words that are left out.
    """

    def __init__(self, rules: TextRules, language: str, stop_words: Iterable[str]) -> None:
        self.rules, self.language = rules, language
        self._read = Reader(rules)
        self.stop_words = frozenset(stop_words)
        self._stem = functools.lru_cache(_CACHED_WORDS)(self._stem_of)

    @classmethod
    def for_texts(cls, texts: Sequence[str], rules: TextRules) -> "Stems":
        """In the language whose stop words the texts use most, or else in that of their script."""
        step = len(texts) // _SAMPLE_TEXTS + 1
        sample = [texts[at][:_SAMPLE_CHARACTERS] for at in range(0, len(texts), step)]
        words = Counter(itertools.chain.from_iterable(Reader(rules)(sample).texts))
        lists = _stop_words(rules)
        uses = {name: sum(words[word] for word in listed) for name, listed in lists.items()}
        language = max(uses, key=uses.__getitem__)
        if uses[language] < _LEAST_STOP_WORD_SHARE * words.total():
            scripts = sorted(Sample(sample).scripts & _BY_SCRIPT.keys())
            language = _BY_SCRIPT[scripts[0]] if scripts else "english"
        return cls(rules, language, lists.get(language, ()))

    def words(self, text: str) -> list[str]:
        """All of a text's words, unstemmed."""
        return list(self._read([text]).texts[0])

    def __call__(self, texts: Sequence[str]) -> list[list[str]]:
        """Each text's terms."""
        found = []
        for text, words in zip(texts, self._read(texts).texts, strict=True):
            stems = list(filter(None, map(self._stem, words)))
            found.append(stems if text.isascii() else stems + _unspaced_pairs(words))
        return found

    def _stem_of(self, word: str) -> str:
        if word in self.stop_words:
            return ""
        if self.language == "russian":
            word = _FOLDED_SHORT_I.sub("й", word)
        # A stemmer is cheap to make, and threads cannot share one.
        return Stemmer.Stemmer(self.language, 0).stemWord(word) if word.isalpha() else word


def _stop_words(rules: TextRules) -> dict[str, set[str]]:
    """Each language's, as these rules spell them."""
    from bm25s import stopwords  # An index stores its own, so searching does not wait for this.

    keys = {name: name.upper() for name in _STOP_WORD_LANGUAGES} | {"english": "EN_PLUS"}
    lists = {name: getattr(stopwords, f"STOPWORDS_{key}") for name, key in keys.items()}
    return {name: set(rules.words(" ".join(listed))) for name, listed in lists.items()}


def _unspaced_pairs(words: Sequence[str]) -> list[str]:
    """In a script with no spaces a word is often cut in two, so neighbours count together too."""
    pairs = itertools.pairwise(words)
    return [one + other for one, other in pairs if _is_unspaced(one) and _is_unspaced(other)]
