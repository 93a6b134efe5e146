"""Which subwords suit some texts. It needs no TensorFlow, and knows no language by name."""

import functools
import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Container, Iterator, Sequence

import numpy as np

from kmatch.text.pieces import CONTINUES, longest_pieces
from kmatch.text.rarity import COMMON_TEXTS
from kmatch.text.rules import UNSPACED, TextRules, text_rules

_SAMPLE_TEXTS = 20_000
_SAMPLE_CHARACTERS = 1_000_000
_COSTED_RUNS = 20_000
_LEAST_SCRIPT_SHARE = 0.02
# English prose takes about 1.1 English pieces a word, product names up to 1.4, and German 2.
_MOST_PIECES_PER_WORD = 1.5
# In multilingual pieces, code, names and product codes cost 0.85 to 1.05 of what they do in English
# ones, and other languages in Latin letters 0.55 to 0.7.
_MOST_COST_RATIO = 0.8
# English has many pieces of French and Spanish, so with accents on this share of the words, less
# evidence will do.
_ACCENTED_SHARE, _ACCENTED_PIECES_PER_WORD, _ACCENTED_COST_RATIO = 0.04, 1.25, 0.92
# A small sample lacks many of its language's trigrams, so one that is absent counts only this much.
_LEAST_LIKENESS = 0.1

_unspaced = re.compile(f"([{UNSPACED}]+)")
_ascii_runs = re.compile("[a-z]+").findall


def piece_name(letters: str, starts_word: bool) -> str:
    """How a table names a folded subword, or nothing if no word could have it.

    In a script with no spaces, each piece is a word of its own.
    """
    if len(letters) != 1 and not (letters.isalnum() or all(map(_is_letter, letters))):
        return ""
    is_word = starts_word or (_unspaced.fullmatch(letters) and letters[0].isalpha())
    return letters if is_word or not letters else CONTINUES + letters


class Sample:
    """The letters of some texts, or of an even part of them if they are many.

    Attributes:
        scripts: The scripts that have more than a trace of the letters.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        some = texts[:: len(texts) // _SAMPLE_TEXTS + 1]
        is_small = sum(map(len, some)) <= _SAMPLE_CHARACTERS
        most = None if is_small else _SAMPLE_CHARACTERS // len(some)
        stretches = Counter(stretch for text in some for stretch in text[:most].split())
        accented = sum(count for stretch, count in stretches.items() if _has_accent(stretch))
        self._is_accented = accented > _ACCENTED_SHARE * stretches.total()
        runs = _letter_runs(stretches, text_rules())
        letters: Counter[str] = Counter()
        for run, count in runs.items():
            for script, size in ({"": len(run)} if run.isascii() else _scripts(run)).items():
                letters[script] += size * count
        least = _LEAST_SCRIPT_SHARE * letters.total()
        self.scripts = {script for script, count in letters.items() if count >= least}
        self._runs = _letter_runs(runs, self.rules()) if "ARABIC" in self.scripts else runs

    def rules(self, filter_symbols: bool | None = None, pieces: Collection[str] = ()) -> TextRules:
        """The text rules for these scripts.

        Multilingual `pieces` tell what a word is in an unspaced script. Text that needs them is not
        English, so it may have decimal commas.
        """
        words = tuple(piece for piece in pieces if len(piece) > 1 and _unspaced.fullmatch(piece))
        return text_rules(filter_symbols, "ARABIC" in self.scripts, words, bool(pieces))

    def is_broken_up_by(self, english: Container[str]) -> bool:
        """Whether English pieces suit the words badly, as they also do with code and with names."""
        words = sum(count for _, count in self._runs.most_common(_COSTED_RUNS))
        most = _ACCENTED_PIECES_PER_WORD if self._is_accented else _MOST_PIECES_PER_WORD
        return self._cost(english, foreign=2) > most * words

    def prefers(self, multilingual: Container[str], english: Container[str]) -> bool:
        """Whether the words take clearly fewer multilingual pieces than English ones."""
        cost = self._cost(multilingual, foreign=1)
        ratio = _ACCENTED_COST_RATIO if self._is_accented else _MOST_COST_RATIO
        return cost <= ratio * self._cost(english, foreign=2)

    def choose(self, scores: dict[str, float], most: int) -> list[str]:
        """Up to `most` pieces for this language's texts, seen or not, with the likeliest first.

        Those that the sample often uses come first. The others go by `scores`, which are their log
        probabilities over all languages, and by how much their spelling is like the sample's. So
        the choice does not show which rare pieces, such as names, the sample had.
        """
        scripts = self.scripts | {""}
        pieces = [piece for piece in scores if piece.isascii() or _scripts(piece).keys() <= scripts]
        uses: Counter[str] = Counter()
        for run, count in self._runs.items():
            uses.update(dict.fromkeys(_spelling(run, scores), count))
        is_used = np.array([uses[piece] >= COMMON_TEXTS for piece in pieces])
        chances = np.array([scores[piece] for piece in pieces]) + _likeness(self._runs, pieces)
        # Only Latin letters are shared by so many languages that most of their pieces are no use.
        is_basic = [
            len(piece.removeprefix(CONTINUES)) == 1 or not (piece.isascii() and piece.islower())
            for piece in pieces
        ]
        kept = np.lexsort([chances, np.array(is_basic), is_used])[::-1][:most]
        return [pieces[place] for place in kept[np.lexsort([-chances[kept], ~is_used[kept]])]]

    def _cost(self, pieces: Container[str], foreign: int) -> int:
        """The pieces in the sample. A missing one counts twice, and one outside ASCII `foreign`."""
        return sum(
            count * (2 if not piece else 1 if piece.isascii() else foreign)
            for run, count in self._runs.most_common(_COSTED_RUNS)
            for piece in _spelling(run, pieces)
        )


def _letter_runs(stretches: Counter[str], rules: TextRules) -> Counter[str]:
    """How often each folded run of letters occurs. In an unspaced script a run is a phrase."""
    runs: Counter[str] = Counter()
    for stretch, count in stretches.items():
        folded = stretch.translate(rules.table)
        parts = ("".join(part) for kept, part in itertools.groupby(folded, _is_letter) if kept)
        for run in _ascii_runs(folded) if folded.isascii() else parts:
            runs[run] += count
    return runs


def _has_accent(stretch: str) -> bool:
    return not stretch.isascii() and any(
        _is_letter(each) and not each.isascii() for each in stretch
    )


def _spelling(run: str, pieces: Container[str]) -> Iterator[str]:
    for part, later in zip(_unspaced.split(run), itertools.cycle([CONTINUES, ""])):
        yield from longest_pieces(part, pieces, later)


def _likeness(words: Collection[str], pieces: Sequence[str]) -> np.ndarray:
    """For each piece, the log odds of its trigrams among `words` rather than among `pieces`."""
    spelled = [list(_trigrams(piece)) for piece in pieces]
    theirs = Counter(itertools.chain.from_iterable(spelled))
    ours = Counter(itertools.chain.from_iterable(map(_trigrams, words)))
    scale = (1 - _LEAST_LIKENESS) * theirs.total() / max(ours.total(), 1)
    odds = {each: math.log(_LEAST_LIKENESS + scale * ours[each] / n) for each, n in theirs.items()}
    return np.array([sum(map(odds.__getitem__, trigrams)) for trigrams in spelled])


def _trigrams(piece: str) -> Iterator[str]:
    letters = piece[len(CONTINUES) :] if piece.startswith(CONTINUES) else f" {piece}"
    return (letters[start : start + 3] for start in range(len(letters) - 2))


def _scripts(text: str) -> Counter[str]:
    return Counter(map(_script, text))


@functools.cache
def _script(character: str) -> str:
    """The first word of a letter's Unicode name. Latin letters and all symbols have none."""
    if character >= "\u3000" and _unspaced.match(character):
        return "CJK"  # Japanese mixes three scripts.
    script = unicodedata.name(character, "").partition(" ")[0]
    return script if _is_letter(character) and script != "LATIN" else ""


@functools.cache
def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM"
