"""Pretrained vectors for the pieces of words, from the hub or from a file.

Vectors that are in the cache are read without TensorFlow.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kmatch import console, runtime
from kmatch.errors import InputError
from kmatch.hub import multilingual
from kmatch.hub.cache import Source, read_cached, write_cached
from kmatch.text.components import principal_components
from kmatch.text.languages import Sample
from kmatch.text.rules import TextRules
from kmatch.text.vectors import AUTO, is_model_folder, is_on_hub, read_vectors

DEFAULT_VECTORS = "hf://sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_VECTORS = "hf://sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_WIDTH = 128


class _UnreadableError(InputError):
    """A model whose files cannot all be had."""


@dataclasses.dataclass(frozen=True, eq=False)
class Pieces:
    """Words or subwords, each with a row of `vectors`."""

    names: list[str]
    vectors: np.ndarray
    subwords: bool


class Subwords(NamedTuple):
    """What some texts are read with: a source of vectors, text rules, and any pieces so far."""

    source: Source | None
    rules: TextRules
    pieces: Pieces | None


def is_file(vectors: Source) -> bool:
    """Whether `vectors` names a file of word vectors, and not a model's subwords."""
    return not (vectors == AUTO or is_on_hub(vectors) or is_model_folder(vectors))


def subwords_for(
    texts: Sequence[str],
    vectors: Source | None,
    filter_symbols: bool | None = None,
    width: int | None = None,
) -> Subwords:
    """The rules for some texts' scripts, and the subwords of `"auto"` or of a model.

    A file's words are left to `read_pieces`, which needs the words that these rules find.
    """
    sample = Sample(texts)
    rules = sample.rules(filter_symbols)
    if vectors is None or is_file(vectors):
        return Subwords(vectors, rules, None)
    if vectors != AUTO:
        return _of_model(sample, vectors, filter_symbols, width)
    try:
        if not _suits_english(sample, width):
            console.note(f"The text is not English, so the vectors are {MULTILINGUAL_VECTORS}.")
            return _of_model(sample, MULTILINGUAL_VECTORS, filter_symbols, width)
    except _UnreadableError:
        console.warn(
            f"The text may not be English, but the hub cannot be reached for "
            f"{MULTILINGUAL_VECTORS}, so the English vectors are used. --vectors takes a copy of "
            "that model's folder."
        )
    return Subwords(DEFAULT_VECTORS, rules, default_pieces(rules, width))


def is_english(texts: Sequence[str]) -> bool:
    """Whether English models suit some texts, or nothing shows that others suit them better."""
    try:
        return _suits_english(Sample(texts), None)
    except _UnreadableError:
        return True


def default_pieces(rules: TextRules, width: int | None) -> Pieces | None:
    """The default vectors, or None, with a warning, if they are out of reach."""
    try:
        return _folded(*_cached_table(DEFAULT_VECTORS, width), rules)
    except _UnreadableError:
        console.warn(
            f"The hub cannot be reached for {DEFAULT_VECTORS}, so kmatch goes on with spelling "
            "alone, which is less accurate. --vectors takes a copy of that model's folder, or none."
        )
        return None


def read_pieces(
    source: Source,
    rules: TextRules,
    width: int | None,
    wanted: Collection[str] = (),
    extra: int = 0,
) -> Pieces:
    """As `read_vectors`, folded by `rules` and narrowed to `width`: by default, to at most 128."""
    found = read_vectors(source, wanted, extra, functools.partial(_as_in_text, rules))
    kept = [row for row, word in enumerate(found.words) if word]
    return Pieces([found.words[row] for row in kept], _narrowed(found.table[kept], width), False)


def _as_in_text(rules: TextRules, word: str) -> str:
    """The token that text would have for a file's word, or nothing if it would have several."""
    if word.isascii() and word.isalpha():  # Most are, and a file may have millions.
        return word.lower()
    tokens = rules.words(word)
    return tokens[0] if len(tokens) == 1 else ""


def _suits_english(sample: Sample, width: int | None) -> bool:
    """Whether the default vectors suit a sample, or nothing shows that others suit it better."""
    try:
        if cached := read_cached(DEFAULT_VECTORS, width):
            english = set(cached["names"].tolist())
        else:
            runtime.import_tensorflow_quietly()
            from kmatch.hub.subwords import read_piece_names

            english = set(read_piece_names(DEFAULT_VECTORS))
    except InputError:
        return True
    if not sample.is_broken_up_by(english):
        return True
    with _reading_a_model():
        unigrams = multilingual.read_unigrams(MULTILINGUAL_VECTORS, sample.rules())
    return not (unigrams and sample.prefers(unigrams.ids, english))


def _of_model(
    sample: Sample, source: Source, filter_symbols: bool | None, width: int | None
) -> Subwords:
    rules = sample.rules(filter_symbols)
    with _reading_a_model():
        is_whole_table = read_cached(source, width) is not None
        if not is_whole_table:
            runtime.import_tensorflow_quietly()
        unigrams = None if is_whole_table else multilingual.read_unigrams(source, rules)
        if unigrams is None:
            return Subwords(source, rules, _folded(*_cached_table(source, width), rules))
        names = sample.choose(unigrams.scores, multilingual.MOST_PIECES)
        table = multilingual.read_table(source, unigrams, names)
    table = multilingual.narrowed(names, table, width or min(table.shape[1], DEFAULT_WIDTH))
    pieces = Pieces(names, _halved(table), subwords=True)
    return Subwords(source, sample.rules(filter_symbols, names), pieces)


@contextlib.contextmanager
def _reading_a_model() -> Iterator[None]:
    """Tells a model that is out of reach, which `auto` can do without, from a wrong setting."""
    try:
        yield
    except InputError as error:
        raise _UnreadableError(*error.args) from error


def _cached_table(source: Source, width: int | None) -> tuple[list[str], np.ndarray]:
    if cached := read_cached(source, width):
        return cached["names"].tolist(), cached["vectors"]
    runtime.import_tensorflow_quietly()
    from kmatch.hub.subwords import read_piece_table

    with _reading_a_model():
        names, table = read_piece_table(source)
    vectors = _narrowed(table, width)
    write_cached(source, width, {"names": np.array(names), "vectors": vectors})
    return names, vectors


def _narrowed(table: np.ndarray, width: int | None) -> np.ndarray:
    width = width or min(table.shape[1], DEFAULT_WIDTH)
    # Zeros join the rows, so that a table of one row, or of none, has a centre too.
    padded = np.pad(table, [(0, 1), (0, 0)]).astype(np.float64)
    return _halved(principal_components(padded, width)[:-1])


def _halved(table: np.ndarray) -> np.ndarray:
    # Only directions count, and at this size half precision holds any table.
    return (table / (np.abs(table).max(initial=0) or 1) * 16).astype(np.float16)


def _folded(names: list[str], vectors: np.ndarray, rules: TextRules) -> Pieces:
    """Where several pieces fold to one, that already spelled so wins, or else the first."""
    rows: dict[str, int] = {}
    for row, name in enumerate(names):
        folded = name.translate(rules.table)
        if folded and " " not in folded and (folded == name or folded not in rows):
            rows[folded] = row
    return Pieces(list(rows), vectors[list(rows.values())], subwords=True)
