"""Which pretrained transformer to borrow from."""

from typing import NamedTuple

import numpy as np

from kmatch import console
from kmatch.data import Pairs, Splits
from kmatch.errors import InputError
from kmatch.hub.pretrained import DEFAULT_VECTORS, MULTILINGUAL_VECTORS, is_english
from kmatch.inference.gate import margins
from kmatch.training.assist.joining import DevSet
from kmatch.training.defaults import is_for_ranking
from kmatch.training.distillation.teacher_model import Teacher

ENTAILMENT = "hf://cross-encoder/nli-MiniLM2-L6-H768"
SIMILARITY = "hf://cross-encoder/stsb-distilroberta-base"
RELEVANCE = "hf://cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL_RELEVANCE = "hf://cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
# A try-out reads the least sure dev pairs, where an assistant matters: fewer if they are long.
_TRIED_PAIRS, _TRIED_CHARACTERS = (100, 400), 60_000


class Choice(NamedTuple):
    """The `best` candidate, if any gained, and each one's fall in log loss in its try-out."""

    best: Teacher | None
    gains: dict[str, float]


def candidates_for(data: Splits) -> list[str]:
    """The few models that could suit the task and the language."""
    if not is_english([*data.train.texts1, *data.train.texts2]):
        return [MULTILINGUAL_VECTORS, MULTILINGUAL_RELEVANCE]
    if any("entail" in label.casefold() for label in data.labels):
        return [ENTAILMENT]
    if is_for_ranking(data):
        return [RELEVANCE, DEFAULT_VECTORS]
    alike = [SIMILARITY, RELEVANCE, DEFAULT_VECTORS]
    return [ENTAILMENT, *alike] if data.labels else alike


def try_out(names: list[str], dev: DevSet) -> Choice:
    """Finds which of the models adds most to the small one. Those out of reach are passed over."""
    sample, found, gains = dev.take(_least_sure(dev)), {}, {}
    for name in names:
        console.note(f"Trying {name} on {len(sample.pairs):,} dev pairs.")
        try:
            found[name] = Teacher(name)
            with console.silenced():
                logits = assistant_logits(found[name], sample.pairs, dev.symmetric)
        except InputError as error:
            console.warn(str(error))
            continue
        gains[name] = float(sample.held_out_gains(logits).mean())
        found[name].free()
    if not gains:
        raise InputError(
            "No assistant could be loaded. Try again, or give --assist a copy of one's folder. "
            "Either goes on from the small model, which is kept."
        )
    best = max(gains, key=gains.__getitem__)
    return Choice(found[best] if gains[best] > 0 else None, gains)


def assistant_logits(assistant: Teacher, pairs: Pairs, symmetric: bool) -> np.ndarray:
    """Its logits, as a mean over both orders of each pair if the model is `symmetric`."""
    logits = assistant.logits(pairs)
    if symmetric:
        return (logits + assistant.logits(Pairs(pairs.texts2, pairs.texts1))) / 2
    return logits


def _least_sure(dev: DevSet) -> np.ndarray:
    rows = np.argsort(margins(dev.own), kind="stable")[: _TRIED_PAIRS[1]]
    sizes = np.cumsum([len(dev.pairs.texts1[row]) + len(dev.pairs.texts2[row]) for row in rows])
    return rows[: max(int(np.searchsorted(sizes, _TRIED_CHARACTERS)), _TRIED_PAIRS[0])]
