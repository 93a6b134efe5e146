"""Describes a model's text step as data, which kmatch-lite applies with no Unicode tables.

Most tokenizers have their rules in TensorFlow's tables. Those are read by asking TensorFlow about
every character, so the export splits text exactly as its model does.
"""

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from kmatch.errors import InputError
from kmatch.tokenizers import byte_pairs, unigram, word_tokenizer, wordpiece
from kmatch.tokenizers.preprocessor import Preprocessor
from kmatch.tokenizers.scored_pieces import SPACES, ScoredPieceTokenizer
from kmatch.tokenizers.soft_preprocessor import SoftMatchPreprocessor
from kmatch.tokenizers.soft_tokenizer import SoftMatchTokenizer
from kmatch.tokenizers.subword_preprocessor import PairPreprocessor, SentencePreprocessor
from kmatch.tokenizers.word_preprocessor import WordPreprocessor

Step = dict[str, Any]

_PREPROCESSORS = SoftMatchPreprocessor, WordPreprocessor, PairPreprocessor, SentencePreprocessor
_WHITE_SPACE = {"pattern": "[\t-\r]", "replacement": " "}
_NOTHING = "(?!)"
# Between and past these there are only surrogates, Han, unassigned and private code points.
_LATER_STRETCHES = range(0xF900, 0x20000), range(0x2F800, 0x2FB00), range(0xE0000, 0xE0200)


def describe(preprocessor: Preprocessor) -> dict[str, Any]:
    """The settings of kmatch-lite's tokenizer, and the model's own limits on length."""
    tokenizer = preprocessor.tokenizer
    if type(preprocessor) not in _PREPROCESSORS or type(tokenizer) not in _TOKENIZERS:
        raise InputError(
            "kmatch-lite has only kmatch's own tokenizers and preprocessors, and this model has "
            f"{type(tokenizer).__name__} and {type(preprocessor).__name__}. Export it as a "
            "SavedModel."
        )
    limits = {
        "max_length": preprocessor.max_length,
        "room": getattr(preprocessor, "room", preprocessor.max_length),
        "shares_room": isinstance(preprocessor, PairPreprocessor),
    }
    settings = {"tokenizer": _TOKENIZERS[type(tokenizer)](tokenizer), "limits": limits}
    return settings | {"prompt": getattr(preprocessor, "prompt", "")}


def _words(tokenizer: SoftMatchTokenizer) -> dict[str, Any]:
    return {"kind": "words", "rules": tokenizer.rules.as_steps()}


def _hashed(tokenizer: word_tokenizer.WordTokenizer) -> dict[str, Any]:
    letter, mark = _spelled(r"\p{L}"), _spelled(r"\p{M}")
    symbol = f"({_spelled(word_tokenizer.SYMBOL)})"
    controls = _changes(word_tokenizer.without_controls)
    steps = [{"folds": controls}, _final_sigma(), {"folds": _changes(_lower)}]
    steps.append(_replace(_spelled(word_tokenizer.INVISIBLE), ""))
    if tokenizer.filter_symbols:
        steps.append(_replace(symbol, " "))
    else:
        steps += [_replace(_spelled(word_tokenizer.BLANK), " "), _replace(symbol, r" \1 ")]
    steps.append(_replace(f"({_spelled(word_tokenizer.UNSPACED)}{mark}*)", r" \1 "))
    either = f"[{letter[1:-1]}{mark[1:-1]}]"
    stem_steps = [
        _replace(pattern.replace(r"[\p{L}\p{M}]", either).replace(r"\p{L}", letter), r"\1")
        for pattern in word_tokenizer.STEMS
    ]
    return {
        "kind": "hashed",
        "rules": {"steps": steps, "plain": "[A-Za-z]+"},
        "stem_rules": {"steps": stem_steps, "plain": _NOTHING},
        "vocabulary": tokenizer.vocabulary,
        "word_keys": word_tokenizer.WORD_KEYS,
        "stem_keys": word_tokenizer.STEM_KEYS,
    }


def _wordpiece(tokenizer: wordpiece.WordPieceTokenizer) -> dict[str, Any]:
    steps = [_replace(_spelled(wordpiece.DROPPED), ""), _replace(_spelled(r"\p{Z}"), " ")]
    if tokenizer.spelled:
        steps.append(_replace(rf"\[({'|'.join(tokenizer.spelled)})\]", rf" {wordpiece.MARK}\1 "))
    if tokenizer.strip_accents:
        marks = {c: order for c in _assigned() if (order := unicodedata.combining(c))}
        steps += [{"folds": _changes(_decomposed)}, {"marks": marks}]
        steps.append(_replace(_spelled(r"\p{Mn}"), ""))
    if tokenizer.lowercase:
        steps.append({"folds": _changes(_lower)})
    alone = wordpiece.PUNCTUATION + (wordpiece.CHINESE if tokenizer.split_chinese else "")
    steps += [_replace(f"({_spelled(f'[{alone}]')})", r" \1 "), _WHITE_SPACE]
    pieces, ids = (each.numpy().tolist() for each in tokenizer.tables[0].export())
    return {
        "kind": "wordpiece",
        "rules": {"steps": steps, "plain": "[A-Za-z]+" if tokenizer.lowercase else "[a-z]+"},
        "ids": dict(sorted(zip(map(bytes.decode, pieces), ids, strict=True))),
        "unknown": tokenizer.unk_id,
        "longest_word": wordpiece.LONGEST_WORD,
    }


def _unigram(tokenizer: unigram.UnigramTokenizer) -> dict[str, Any]:
    joining, start = _spelled(unigram.JOINING), unigram.WORD_START
    letter = f"[^{_spelled(f'[{SPACES}]')[1:-1]}{start}]"
    return {
        "kind": "unigram",
        **_scored_pieces(tokenizer),
        "folds": tokenizer.folds,
        "cluster": f"(?:[^{_spelled(f'[{unigram.CONTROLS}]')[1:]}|{joining}){joining}+",
        "longest_folded": unigram.LONGEST_FOLDED_BYTES,
        "word": f"{start}{letter}*|{letter}+",
        "word_start": start,
    }


def _byte_pairs(tokenizer: byte_pairs.BytePairTokenizer) -> dict[str, Any]:
    space = _spelled(f"[{SPACES}]")
    words = [f" ?{_spelled(kind)}+" for kind in byte_pairs.WORD_CLASSES]
    return {
        "kind": "byte_pairs",
        **_scored_pieces(tokenizer),
        "letters": byte_pairs.BYTE_LETTERS,
        "word": "|".join([byte_pairs.CONTRACTIONS, *words, f"{space}+(?![^{space[1:]})", space]),
        "prefix_space": tokenizer.prefix_space,
    }


def _scored_pieces(tokenizer: ScoredPieceTokenizer) -> dict[str, Any]:
    space = _spelled(f"[{SPACES}]")
    # A search that could start anywhere in a run of spaces would take quadratic time.
    before, after = f"(?:(?<!{space}){space}+)?", f"{space}*"
    return {
        "pieces": tokenizer.scored_pieces(),
        "added": [(token.pattern(before, after), token.id) for token in tokenizer.added_tokens],
        "unknown": tokenizer.unk_id,
    }


_TOKENIZERS: dict[type, Callable[[Any], dict[str, Any]]] = {
    SoftMatchTokenizer: _words,
    word_tokenizer.WordTokenizer: _hashed,
    wordpiece.WordPieceTokenizer: _wordpiece,
    unigram.UnigramTokenizer: _unigram,
    byte_pairs.BytePairTokenizer: _byte_pairs,
}


def _replace(pattern: str, replacement: str) -> Step:
    return {"pattern": pattern, "replacement": replacement}


@functools.cache
def _final_sigma() -> Step:
    """A capital sigma becomes `ς` after a cased letter, unless one follows, accents aside."""

    def making_final(before: str) -> set[str]:
        lowered = _each(lambda texts: _lower(tf.strings.join([before, texts, "Σ"])))
        return {character for character, text in lowered.items() if text.endswith("ς")}

    letters = making_final("")
    cased, ignored = (_as_class("".join(sorted(x))) for x in (letters, making_final("A") - letters))
    return _replace(f"({cased}{ignored}*)Σ(?!{ignored}*{cased})", r"\1ς")


def _lower(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.lower(texts, "utf-8")


def _decomposed(texts: tf.Tensor) -> tf.Tensor:
    import tensorflow_text

    return tensorflow_text.normalize_utf8(texts, "NFD")


@functools.cache
def _changes(function: Callable[[tf.Tensor], tf.Tensor]) -> dict[str, str]:
    """What an op on strings makes of each character that it changes."""
    return {character: text for character, text in _each(function).items() if text != character}


def _each(function: Callable[[tf.Tensor], tf.Tensor]) -> dict[str, str]:
    results = function(tf.constant(list(_assigned()))).numpy()
    return dict(zip(_assigned(), map(bytes.decode, results), strict=True))


@functools.cache
def _assigned() -> str:
    """Every character that may have a case, a decomposition or a combining class."""
    return "".join(map(chr, itertools.chain(range(0xD800), *_LATER_STRETCHES)))


@functools.cache
def _every_character() -> str:
    return np.r_[:0xD800, 0xE000:0x110000].astype("<u4").tobytes().decode("utf-32-le")


@functools.cache
def _spelled(pattern: str) -> str:
    """A class of characters in RE2's syntax, as one for Python's `re` that names them all."""
    inside = pattern[1:-1] if pattern.startswith("[") else pattern
    others = f"[{inside[1:]}]+" if inside.startswith("^") else f"[^{inside}]+"
    return _as_class(tf.strings.regex_replace(_every_character(), others, "").numpy().decode())


def _as_class(ascending: str) -> str:
    codes = np.frombuffer(ascending.encode("utf-32-le"), "<u4")
    runs = np.split(codes, np.flatnonzero(np.diff(codes) > 1) + 1)
    return f"[{''.join(f'{re.escape(chr(run[0]))}-{re.escape(chr(run[-1]))}' for run in runs)}]"
