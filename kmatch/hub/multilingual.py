"""Vectors for one language, from a model whose Unigram vocabulary covers many."""

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from kmatch.hub.cache import Source, read_cached, write_cached
from kmatch.text.components import principal_components
from kmatch.text.languages import piece_name
from kmatch.text.pieces import CONTINUES
from kmatch.text.rules import TextRules

if TYPE_CHECKING:
    from kmatch.hub.preset import Preset

MOST_PIECES = 40_000
_MOST_EMBEDDED = 16_000
_WORD_START = "▁"
_ENDS = "<s>", "</s>"
_RIDGE = 1e-3


@dataclasses.dataclass(frozen=True)
class UnigramTable:
    """A model's subwords, by their names in a table.

    Attributes:
        ids: Each one's token id.
        scores: Its log probability.
        ends: The ids of the tokens around a text, if they are the usual ones.
    """

    ids: dict[str, int]
    scores: dict[str, float]
    ends: tuple[int, ...]


def read_unigrams(source: Source, rules: TextRules) -> UnigramTable | None:
    """The subwords, folded as text is, or None if the model has another kind of tokenizer."""
    if (cached := read_cached(source, "unigrams")) is None:
        from kmatch.hub import subwords

        files = subwords.open_preset(source)
        model = files.json("tokenizer.json").get("model") or {}
        try:
            listed = model.get("vocab")
            if not isinstance(listed, list):
                return None
            names, scores = [str(name) for name, _ in listed], [float(x) for _, x in listed]
        except (AttributeError, TypeError, ValueError):
            raise files.error("tokenizer.json has no usual vocabulary. Fetch it again.") from None
        joined = " ".join(name.replace(" ", "\0") for name in names).encode()
        cached = {"names": np.frombuffer(joined, np.uint8), "scores": np.array(scores)}
        write_cached(source, "unigrams", cached)
    pieces = cached["names"].tobytes().decode().split(" ")
    ids: dict[str, int] = {}
    # Where several fold to one, as `Hund` and `hund` do, the likeliest wins.
    for number in np.argsort(-cached["scores"], kind="stable").tolist():
        letters = pieces[number].removeprefix(_WORD_START).translate(rules.table)
        ids.setdefault(piece_name(letters, pieces[number].startswith(_WORD_START)), number)
    for unusable in ("", " ", f"{CONTINUES} "):
        ids.pop(unusable, None)
    chances = dict(zip(ids, cached["scores"][list(ids.values())].tolist(), strict=True))
    return UnigramTable(ids, chances, tuple(pieces.index(end) for end in _ENDS if end in pieces))


def read_table(source: Source, unigrams: UnigramTable, names: list[str]) -> np.ndarray:
    """For each of `names`, its input vector and, in a small sentence model, its own embedding.

    The likeliest names come first, since only they go through the transformer.
    """
    from kmatch.hub import subwords

    files = subwords.open_preset(source)
    ids = np.array([unigrams.ids[name] for name in names])
    tables = [subwords.input_table(files, int(ids.max()) + 1)[ids]]
    likely = ids[:_MOST_EMBEDDED]
    if len(unigrams.ends) == len(_ENDS) and subwords.can_embed(files, len(likely)):
        tables.append(_extended(_cached_outputs(source, files, likely, unigrams.ends), tables[0]))
    firsts = [table[: len(likely)] for table in tables]
    spreads = [(first - first.mean(axis=0)).std() for first in firsts]
    return np.hstack([table / spread for table, spread in zip(tables, spreads, strict=True)])


def narrowed(names: list[str], table: np.ndarray, width: int) -> np.ndarray:
    """The principal components of `read_table`'s likeliest rows, all at one spread."""
    is_likely = np.arange(len(names)) < _MOST_EMBEDDED
    table = principal_components(table, width, is_likely.astype(np.float32))
    # Even axes keep topics apart, and a word's longer pieces say more of what it means.
    table /= table[is_likely].std(axis=0) + 1e-3 * table.std()
    return table * np.sqrt([[len(name.removeprefix(CONTINUES))] for name in names])


def _cached_outputs(
    source: Source, files: "Preset", ids: np.ndarray, ends: tuple[int, ...]
) -> np.ndarray:
    """The model's embedding of each subword alone. Each is computed once for all runs."""
    from kmatch.hub import subwords

    known = read_cached(source, "outputs") or {"ids": ids[:0]}
    if len(missing := np.setdiff1d(ids, known["ids"])):
        vectors = subwords.embed_alone(files, missing, *ends).astype(np.float16)
        known = {
            "ids": np.concatenate([known["ids"], missing]),
            "vectors": np.concatenate([known.get("vectors", vectors[:0]), vectors]),
        }
        write_cached(source, "outputs", known)
    order = np.argsort(known["ids"])
    return known["vectors"][order[np.searchsorted(known["ids"], ids, sorter=order)]]


def _extended(outputs: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """The first subwords' outputs, then the others', as a ridge regression estimates them."""
    features = np.pad(inputs / inputs.std(), [(0, 0), (0, 1)], constant_values=1)
    known, others = np.split(features, [len(outputs)])
    gram = known.T @ known + _RIDGE * len(known) * np.eye(known.shape[1], dtype=np.float32)
    outputs = outputs.astype(np.float32)
    return np.concatenate([outputs, others @ np.linalg.solve(gram, known.T @ outputs)])
