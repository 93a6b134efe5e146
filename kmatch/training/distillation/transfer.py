"""Gathers the pairs that a student learns from: its own, and those that only a teacher scores."""

import functools
import os
from typing import Any

import numpy as np

from kmatch import console
from kmatch.data import Pairs, Splits
from kmatch.data.negatives import pair_ids, text_ids
from kmatch.data.reading import PairStream
from kmatch.errors import InputError
from kmatch.tables.field_names import FieldNames
from kmatch.text.words import WORD
from kmatch.training.defaults import is_for_ranking, task_of
from kmatch.training.distillation.mining import mine
from kmatch.training.distillation.queries import with_made_up_queries
from kmatch.training.settings import Settings

_NONE = Pairs([], [])
# With this share of its `text1` unseen in training, held-out data measures new queries.
_KEPT_APART = 0.9


def with_transfer(train: Pairs, data: Splits, settings: Settings) -> Pairs:
    """The labelled rows of `train`, then all transfer pairs. No seed has a say in them.

    `train` is what a run with no teacher would learn from. Dev and test pairs are kept out.
    """
    if train.negatives:
        console.note("With a teacher, the negatives are drawn once, so that it scores them once.")
    fixed = train.for_epoch(0, 0).replace(teacher_logits=None)
    has_label = task_of(data, settings).targets(fixed) >= 0
    kept = set(train.groups or ())
    unanswered = [row for row, group in enumerate(data.train.groups or ()) if group not in kept]
    sources = {
        "with no label": _texts(fixed.take(~has_label)) + _texts(data.unlabelled or _NONE),
        "from groups with no right answer": _texts(data.train.take(unanswered)),
        "given": _given(settings.transfer, data.train.fields),
        "mined": _mined(data, settings.mine),
    }
    labelled, transfer = fixed.take(has_label), sum(sources.values(), _NONE)
    if not transfer:
        return labelled
    held, worded = _words(_texts(data.dev) + _texts(data.test or _NONE)), _words(transfer)
    held_out, repeated = _is_among(worded, held), _repeats(transfer, labelled)
    asked = _asks_held_out_query(worded, _words(data.train), held) & ~held_out
    counts = ", ".join(f"{len(pairs):,} {name}" for name, pairs in sources.items() if pairs)
    reasons = {
        "in dev or test data, in either order": held_out,
        "with a text1 that is held out": asked,
        "repeated": repeated & ~held_out & ~asked,
    }
    left_out = "; ".join(f"{rows.sum():,} {why}" for why, rows in reasons.items() if rows.any())
    console.caution(
        f"Transfer pairs: {counts}.{f' Left out: {left_out}.' if left_out else ''}",
        applies=bool(left_out),
    )
    return labelled + transfer.take(~(held_out | asked | repeated))


def _texts(pairs: Pairs) -> Pairs:
    return Pairs(pairs.texts1, pairs.texts2)


def _given(transfer: str | os.PathLike[str] | Pairs | None, fields: FieldNames | None) -> Pairs:
    if transfer is None:
        return _NONE
    if isinstance(transfer, Pairs):
        if transfer.labels is not None:
            console.note("The labels of the transfer pairs are ignored: the teacher scores them.")
        return _texts(transfer)
    return read_transfer(transfer, fields=fields)


def read_transfer(path: str | os.PathLike[str], columns: str | None = None, **how: Any) -> Pairs:
    """The texts of a file of pairs."""
    rows = [row[:2] for row in PairStream(path, columns=columns, **how)]
    whole = [row for row in rows if all(row)]
    if not whole:
        raise InputError(f"{path}: no row has both texts.")
    empty = f" Left out: {len(rows) - len(whole):,} with an empty text." * (len(whole) < len(rows))
    console.caution(
        f"{path}: any labels are ignored, since the teacher scores its pairs.{empty}",
        applies=bool(empty),
    )
    return Pairs(*zip(*whole, strict=True))


def _mined(data: Splits, per_pair: float) -> Pairs:
    wanted = round(per_pair * len(data.train))
    mined = (with_made_up_queries if _has_candidates(data) else mine)(data.train, wanted)
    if len(mined) < wanted:
        console.note(f"The training texts give only {len(mined):,} of {wanted:,} new pairs.")
    return mined


def _has_candidates(data: Splits) -> bool:
    """Whether the data ranks, and its queries come with wrong answers as well as right ones."""
    train = data.train
    return is_for_ranking(data) and not train.negatives and len(train) >= 2 * len(set(train.texts1))


def _words(pairs: Pairs) -> Pairs:
    """The pairs as bare words, since a held-out pair less its "?" still gives it away."""

    @functools.cache
    def bare(text: str) -> str:
        return " ".join(WORD.findall(text)) or text

    return Pairs(list(map(bare, pairs.texts1)), list(map(bare, pairs.texts2)))


def _is_among(pairs: Pairs, others: Pairs) -> np.ndarray:
    """Which pairs `others` has too, in either order."""
    ids1, ids2, *theirs = text_ids(pairs.texts1, pairs.texts2, others.texts1, others.texts2)
    return np.isin(pair_ids(ids1, ids2), pair_ids(*theirs))


def _repeats(transfer: Pairs, labelled: Pairs) -> np.ndarray:
    """Which transfer pairs repeat a labelled or an earlier one."""
    learned = _texts(labelled) + transfer
    ids1, ids2 = text_ids(learned.texts1, learned.texts2)
    repeated = np.ones(len(learned), bool)
    repeated[np.unique(ids1 << 32 | ids2, return_index=True)[1]] = False
    return repeated[len(labelled) :]


def _asks_held_out_query(transfer: Pairs, train: Pairs, held_out: Pairs) -> np.ndarray:
    """Which transfer pairs have a `text1` that the split keeps away from training."""
    ours, trained, held = text_ids(transfer.texts1, train.texts1, held_out.texts1)
    unseen = np.setdiff1d(held, trained)
    return np.isin(ours, unseen) & (len(unseen) >= _KEPT_APART * len(np.unique(held)))
