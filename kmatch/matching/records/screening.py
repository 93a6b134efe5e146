"""Screening: in a large job, drops the hopeless candidates before their fields are compared.

A sample of the candidates is compared in full. From it, a regression learns to foretell a pair's
log odds by what costs next to nothing: the records' cosine, and which of their values are equal.
"""

import functools

import numpy as np
from scipy import special

from kmatch.matching.records import parallel
from kmatch.matching.records.comparing import Comparer
from kmatch.matching.records.model import MatchModel

MANY_CANDIDATES = 500_000

_SAMPLE, _PAIRS_AT_ONCE = 60_000, 262_144
# Of the sample's pairs above these log odds (less, for a low threshold), this share may be dropped.
_PLAUSIBLE, _LOST = -1.5, 0.002
# If there are fewer of those than this, the best others stand in for them.
_FEWEST_PLAUSIBLE = 500
# A link may win by having no better rival, so each record keeps this many whatever their odds.
_RIVALS = 2


def worth_comparing(
    comparer: Comparer, model: MatchModel, pairs: np.ndarray, cosines: np.ndarray, threshold: float
) -> np.ndarray:
    """Whether each candidate might reach `threshold`. `cosines` are those of their trigrams."""
    step = len(pairs) // _SAMPLE + 1
    scores = model.scores(comparer(pairs[::step]))
    plausible = min(
        _PLAUSIBLE + special.logit(np.clip(threshold, 1e-6, 0.5)),
        np.sort(scores)[-_FEWEST_PLAUSIBLE:][0],
    )
    clues = _Clues(comparer)
    # Beyond the range in which pairs are dropped or kept, the exact odds do not matter.
    wanted = np.clip(scores, plausible - 6, plausible + 4)
    with parallel.one_blas_thread():
        weights = np.linalg.lstsq(clues(pairs[::step], cosines[::step]).T.astype(float), wanted)[0]

    parts = [(pairs[part], cosines[part]) for part in parallel.slices(len(pairs), _PAIRS_AT_ONCE)]
    foretell = functools.partial(_foretold, clues, weights.astype(np.float32))
    foretold = np.concatenate(parallel.map_parts(foretell, parts))
    is_kept = foretold >= np.quantile(foretold[::step][scores >= plausible], _LOST)
    if comparer.data.has_two_tables:
        for records in pairs.T:
            is_kept |= _are_among_best(records, foretold)
    return is_kept


class _Clues:
    """`[clues, pairs]` numbers that take only look-ups."""

    def __init__(self, comparer: Comparer) -> None:
        fields, around = comparer.data.fields, comparer.around
        self._codes = np.stack([field.codes for field in fields], axis=1, dtype=np.int32)
        rarities = [np.log(len(x.codes) / x.counts[x.codes]) * (x.codes > 0) for x in fields]
        self._facts: np.ndarray = np.stack(
            [around.best, around.crowding, *rarities], axis=1, dtype=np.float32
        )

    def __call__(self, pairs: np.ndarray, cosines: np.ndarray) -> np.ndarray:
        codes, other_codes = (self._codes.take(side, axis=0).T for side in pairs.T)
        facts, other_facts = (self._facts.take(side, axis=0).T for side in pairs.T)
        is_equal, is_filled = codes == other_codes, (codes > 0) & (other_codes > 0)
        of_whole = [np.ones_like(cosines), cosines, cosines**2, *(facts[:2] + other_facts[:2])]
        of_fields = [is_equal * facts[2:], is_equal & is_filled, ~is_equal & is_filled]
        return np.vstack([*of_whole, *of_fields], dtype=np.float32)


def _foretold(clues: _Clues, weights: np.ndarray, part: tuple[np.ndarray, ...]) -> np.ndarray:
    # Not by `@`, whose last digits depend on the machine's threads.
    return np.einsum("i,ij->j", weights, clues(*part))


def _are_among_best(records: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Whether each pair is among the `_RIVALS` best of its record."""
    is_taken = np.zeros(len(scores), bool)
    for _ in range(_RIVALS):
        best = np.full(records.max() + 1, -np.inf, scores.dtype)
        np.maximum.at(best, records[~is_taken], scores[~is_taken])
        is_taken |= scores == best[records]
    return is_taken
