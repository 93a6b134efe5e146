"""The rules that turn text into words, as data that a model stores. Needs no TensorFlow.

To apply them: replace each character by its fold, put each run of marks in order, apply each of
`steps` in turn, and split at spaces. A model keeps its own copy, so its words depend neither on
the version of kmatch nor on the Unicode tables of whatever runs it.
"""

import dataclasses
import functools
import itertools
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from kmatch.text.steps import Steps

LONGEST_WORD = 32

_Ranges = tuple[tuple[int, int], ...]
# Latin, Greek and Cyrillic accents, and the vowel points of Hebrew and Arabic: writers leave these
# out at will. Then variation selectors. U+0338, the stroke through ≠, is no accent.
_OPTIONAL_MARKS: _Ranges = (
    *((0x0300, 0x0337), (0x0339, 0x036F), (0x0483, 0x0489), (0x0591, 0x06ED), (0x180B, 0x180F)),
    *((0x1AB0, 0x1AFF), (0x1DC0, 0x1DFF), (0x20D0, 0x20FF), (0xFE00, 0xFE2F), (0xE0100, 0xE01EF)),
)
# Thai, Lao, Myanmar, Khmer, kana and Han have no spaces, so a word is listed or one character.
_UNSPACED: _Ranges = (
    *((0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3005, 0x3007), (0x3040, 0x30FF)),
    *((0x31F0, 0x31FF), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF)),
)
UNSPACED = "".join(f"{chr(first)}-{chr(last)}" for first, last in _UNSPACED)
# What Unicode does not decompose, but people type in place of one another.
_TYPED_AS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "æ": "ae", "œ": "oe", "\u0640": "", "\ufffd": " "}
    | dict.fromkeys("‐‒–−", "-")
    | dict.fromkeys("‘’ʼ", "'")
    | dict.fromkeys("⁄∕", "/")
)
# Arabic, Persian and Urdu keyboards differ in their yeh, kaf and heh, and writers drop final dots.
_ARABIC_VARIANTS = str.maketrans(
    dict.fromkeys("\u064a\u0649", "\u06cc")
    | {"\u0643": "\u06a9", "\u0671": "\u0627", "\u066b": ".", "\u066c": ","}
    | dict.fromkeys("\u0629\u06c1\u06c3\u06d5", "\u0647")
)
# Past these two stretches there are only Han, unassigned and private code points.
_ASSIGNED = (range(0x30000), range(0xE0000, 0xE0200))

# After the first step, all that is left in a word outside ASCII is part of a letter.
_LETTER = r"[^\x00-`{-\x7f]"
_NUMBER = r"[0-9]+(?:,[0-9]{3})*(?:[./][0-9]+)*"
# One or two decimals, perhaps after points that group thousands. Not a list, such as 1,2,3.
_COMMA_NUMBER = (
    r"(^|[^0-9,.])([0-9]+)(?:\.([0-9]{3}))?(?:\.([0-9]{3}))?,([0-9]{1,2})($|[^0-9,]|,$|,[^0-9])"
)
# The minus of -$5 and of 1.5e-3, which would pass for a hyphen.
_INNER_MINUS = r"(^|[ (<=>])(?:-([$€£¥₹])([0-9])|(-?[0-9](?:\.[0-9]+)?e)-([0-9]{1,2})\b)"
_INITIALS = r"(?:[a-z]\.)+[a-z]\b"
_REST = rf"(?:-?{_NUMBER}|[-']?{_LETTER}|/[a-z]{{1,2}}\b)*"
_BARE_WORD = f"(?:{_NUMBER}|{_LETTER}){_REST}"
_SIGNED_WORD = rf"(?:-?\.?{_NUMBER}|{_LETTER}){_REST}(?:[+#]+\B)?"
_GRADE = r"[a-z]{1,3}-\B"
_WORDS = {
    None: f"{_GRADE}|{_INITIALS}|{_SIGNED_WORD}|!=|[#$%&*+<=>@^]",
    True: f"{_INITIALS}|{_BARE_WORD}",
    False: f"{_INITIALS}|{_BARE_WORD}|[!-~]",
}


@dataclasses.dataclass(frozen=True)
class TextRules:
    """How text becomes words.

    Attributes:
        folds: A line for each character that changes: itself, then what it becomes. A line break
            stands for itself.
        marks: Combining marks, whose order Unicode leaves open.
        mark_order: For each of `marks`, its combining class, by which a run is stably sorted.
        steps: `(pattern, replacement)`. The patterns mean the same in RE2, and in Python's `re`
            with `re.ASCII`.
    """

    folds: str
    marks: str
    mark_order: tuple[int, ...]
    steps: tuple[tuple[str, str], ...]

    @functools.cached_property
    def table(self) -> dict[int, str]:
        """`folds`, for `str.translate`."""
        return {ord(line[0]): line[1:] for line in self.folds.split("\n")}

    def as_steps(self) -> dict[str, Any]:
        """The arguments of `Steps`, which an ONNX export stores."""
        steps = [
            {"folds": {chr(code): fold for code, fold in self.table.items()} | {"\n": " "}},
            {"marks": dict(zip(self.marks, self.mark_order, strict=True))},
            *({"pattern": pattern, "replacement": new} for pattern, new in self.steps),
        ]
        plain = f"[A-Za-z]{{1,{LONGEST_WORD}}}|[0-9]{{1,{LONGEST_WORD}}}"
        return {
            "steps": steps,
            "plain": plain,
            "wrapped": f'(["(]{{0,2}})({plain})([!"),.:;?]{{0,3}})',
        }

    @functools.cached_property
    def words(self) -> Callable[[str], list[str]]:
        """Splits a text in plain Python. A model does the same with a `Splitter`."""
        return Steps(**self.as_steps()).words

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), dataclasses.astuple(self)  # Without the cached functions.


@functools.cache
def text_rules(
    filter_symbols: bool | None = None,
    arabic: bool = False,
    words: tuple[str, ...] = (),
    decimal_comma: bool = False,
) -> TextRules:
    """Today's rules.

    Args:
        filter_symbols: `True` drops punctuation, symbols and emoji, and `False` keeps them all as
            tokens. `None` drops punctuation, and keeps symbols and signs, as in `C++` and `-5`.
        arabic: Whether to unify the variants of the Arabic script's letters.
        words: Folded words of unspaced scripts. The longest that fits is taken, or one character.
        decimal_comma: Whether `3,5` and `1.299,50` are numbers too.
    """
    folds, kinds = _characters()
    if arabic:
        variants = (f"\n{chr(code)}{letter}" for code, letter in _ARABIC_VARIANTS.items())
        folds = folds.translate(_ARABIC_VARIANTS) + "".join(variants)

    def where(wanted: Callable[[int, str], bool]) -> str:
        return _as_class(code for code, kind in kinds.items() if code > 0x7F and wanted(code, kind))

    punctuation = where(lambda _, kind: kind == "P")
    symbols = where(lambda code, kind: kind in "SC" and not _within(code, _UNSPACED))
    symbols += "\U00040000-\U0010ffff"
    unspaced = f"(?:{_longest_of(words)}|[{UNSPACED}])" if words else f"[{UNSPACED}]"
    attached = where(lambda code, kind: kind == "M" and _within(code, _UNSPACED))
    dropped = {None: punctuation, True: punctuation + symbols, False: " "}[filter_symbols]
    steps = (
        *[(_INNER_MINUS, r"\1\2\4 -\3\5")] * (filter_symbols is None),
        (f"[{dropped}]|({unspaced}[{attached}]*|[{symbols}{punctuation}])", r" \1 "),
        *[(_COMMA_NUMBER, r"\1\2\3\4.\5\6")] * (2 if decimal_comma else 0),  # Cannot overlap.
        (r",([0-9]{4})", r" \1"),  # This comma does not group thousands.
        (f"({_WORDS[filter_symbols]})|.", r"\1 "),
        # KX-TG6700B is kxtg6700b and 1,000 is 1000, but 3/5 and 3.5 stay as they are.
        (rf"({_LETTER})[-/.']([^ ])|[-/']({_LETTER})|\b,\b", r"\1\2\3"),
        (rf"({_LETTER})[-/.']([^ ])|[-/']({_LETTER})", r"\1\2\3"),  # Matches cannot overlap.
        (r"((?:^| )-?[0-9.]*[0-9])([a-z]+)\b", r"\1 \2"),  # 16GB is 16 GB.
        (f"([^ ]{{{LONGEST_WORD}}})", r"\1 "),
    )
    marks = "".join(chr(code) for code in kinds if unicodedata.combining(chr(code)))
    return TextRules(folds, marks, tuple(map(unicodedata.combining, marks)), steps)


@functools.cache
def _characters() -> tuple[str, dict[int, str]]:
    """`TextRules.folds`, and the first letter of the category of each character that stays."""
    folds, kinds = [], {}
    for character in map(chr, itertools.chain(*_ASSIGNED)):
        category = unicodedata.category(character)
        if category == "Cs" or character == "\n":
            continue
        folded = character if category in ("Cn", "Co") else _fold(character)
        if folded != character:
            folds.append(character + folded)
        else:
            kinds[ord(character)] = "S" if character == "\u0338" else category[0]
    return "\n".join(folds), kinds


def _fold(character: str) -> str:
    # Through upper case, so that dotless ı meets i. Decomposing again catches what that composes.
    parts = unicodedata.normalize("NFKD", character).casefold().upper().casefold()
    return "".join(map(_plain, unicodedata.normalize("NFKD", parts).translate(_TYPED_AS)))


def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category == "Cc" or category[0] == "Z":
        return " "
    is_optional = category[0] == "M" and _within(ord(character), _OPTIONAL_MARKS)
    return "" if category == "Cf" or is_optional else character


def _longest_of(words: Iterable[str]) -> str:
    """A pattern for the longest of `words`, as a trie, so that a character is compared once."""
    rests: dict[str, list[str]] = {}
    for word in words:
        rests.setdefault(word[:1], []).append(word[1:])
    ends_here = rests.pop("", None)
    branches = [first + _longest_of(rest) for first, rest in rests.items()]
    if len(branches) == 1 and not ends_here:
        return branches[0]
    return f"(?:{'|'.join(branches)}){'?' if ends_here else ''}" if branches else ""


def _within(code: int, ranges: _Ranges) -> bool:
    return any(first <= code <= last for first, last in ranges)


def _as_class(codes: Iterable[int]) -> str:
    """Ascending code points, as the inside of a regular expression's `[...]`."""
    runs = itertools.groupby(enumerate(codes), lambda place: place[1] - place[0])
    spans = ([chr(code) for _, code in run] for _, run in runs)
    return "".join(f"{span[0]}-{span[-1]}" for span in spans)
