"""The rows of one or two tables, which of them are one thing, and which are held out."""

import dataclasses
import functools
import hashlib
import json

import numpy as np
from scipy.sparse import coo_array, csgraph

from kmatch import console
from kmatch.data import Pairs, splitting
from kmatch.data.known_matches import KnownMatches
from kmatch.errors import InputError
from kmatch.matching.distinct import DistinctTexts
from kmatch.training.trained_pairs import are_among

TRAIN, DEV, TEST = range(3)
PARTS = {"dev": DEV, "test": TEST}

FEWEST_MATCHES = 10
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.15, 1000
# Clusters of this many rows are topics or intents. What is new later is a text, not a cluster.
_LARGE_CLUSTER = 10


@dataclasses.dataclass(frozen=True, eq=False)
class Entities:
    """Distinct texts: the left table's, then the right's.

    Attributes:
        texts: Each row's text.
        is_right: Whether it is in the right table. All false if there is one table.
        numbers: Its entity, which rows share if known matches connect them.
        parts: Its split: `TRAIN`, `DEV` or `TEST`.
        non_matches: `[n, 2]` rows that the user said do not match, the earlier first.
    """

    texts: list[str]
    is_right: np.ndarray
    numbers: np.ndarray
    parts: np.ndarray
    non_matches: np.ndarray

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def has_two_tables(self) -> bool:
        """Whether matches run between two tables."""
        return bool(self.is_right.any())

    @functools.cached_property
    def is_known(self) -> np.ndarray:
        """Whether each row has a known match."""
        return np.bincount(self.numbers)[self.numbers] > 1

    @property
    def is_one_to_one(self) -> bool:
        """Whether nearly all known rows have just one partner, in the other table."""
        sizes = np.bincount(self.numbers)[self.numbers][self.is_known]
        return self.has_two_tables and bool(np.mean(sizes == 2) >= 0.9)

    def known_in(self, *parts: int) -> np.ndarray:
        """Whether each row has a known match, and lies in one of these splits."""
        return self.is_known & np.isin(self.parts, parts)

    def are_refuted(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Whether the user said that each pair does not match."""
        keys = np.minimum(rows, others) << 32 | np.maximum(rows, others)
        return np.isin(keys, self.non_matches[:, 0] << 32 | self.non_matches[:, 1])

    def take(self, rows: np.ndarray) -> "Entities":
        """The ascending `rows` alone."""
        pairs = self.non_matches[np.isin(self.non_matches, rows).all(axis=1)]
        return Entities(
            [self.texts[row] for row in rows.tolist()],
            self.is_right[rows],
            self.numbers[rows],
            self.parts[rows],
            np.searchsorted(rows, pairs),
        )

    def pairs(self, rows: np.ndarray, others: np.ndarray) -> Pairs:
        """These pairs of rows, labelled."""
        sides = ([self.texts[row] for row in side.tolist()] for side in (rows, others))
        return Pairs(*sides, (self.numbers[rows] == self.numbers[others]).astype(int))  # type: ignore[call-arg]

    def fingerprint(self) -> str:
        """A hash of all of it."""
        digest = hashlib.sha256(json.dumps(self.texts).encode())
        for array in (self.is_right, self.numbers, self.parts, self.non_matches):
            digest.update(array.astype("<i8").tobytes())
        return digest.hexdigest()


def split_by_entity(known: KnownMatches, seed: int, trained_on: np.ndarray) -> Entities:
    """Splits the rows. An entity with a match among the keys `trained_on` stays in training."""
    texts, is_right, matches, non_matches = _distinct_rows(known)
    graph = coo_array((np.ones(len(matches), bool), tuple(matches.T)), shape=(len(texts),) * 2)
    numbers = csgraph.connected_components(graph, directed=False)[1].astype(np.int64)
    if contradicted := int(np.sum(is_same := np.equal(*numbers[non_matches].T))):
        console.caution(
            f"{known.source}: {contradicted:,} pairs are labelled as no match, but other matches "
            "connect them. They count as matches."
        )
    entities = Entities(texts, is_right, numbers, 0 * numbers, non_matches[~is_same])
    sizes = np.bincount(numbers)
    _check(known, len(matches), sizes)

    is_by_row = np.median(sizes[numbers][entities.is_known]) >= _LARGE_CLUSTER
    units = np.arange(len(texts)) if is_by_row else numbers
    lots = splitting.lots_of(splitting.text_hashes(texts), units, seed)
    may_hold_out = np.zeros(len(lots), bool)
    may_hold_out[units[entities.is_known]] = True
    if is_by_row:
        # Each cluster keeps a row to be found, and the side that is searched stays whole.
        may_hold_out[np.unique(numbers, return_index=True)[1]] &= entities.has_two_tables
        larger_side = is_right[entities.is_known].mean() > 0.5
        may_hold_out &= is_right == larger_side
    was_seen = are_among(entities.pairs(*matches.T), trained_on)
    may_hold_out[units[matches[was_seen]]] = False
    order = np.flatnonzero(may_hold_out)[np.argsort(lots[may_hold_out], kind="stable")]
    if len(order) < 2:
        raise InputError(
            f"{known.source}: too few matches are new to the model of --init to hold any out. Add "
            "matches, or train without --init."
        )
    total = len(np.unique(units[entities.is_known]))
    count = min(max(round(_HELD_OUT_SHARE * total), 1), _MOST_HELD_OUT, len(order) // 2)
    parts = np.full(len(lots), TRAIN)
    # From opposite ends, so that more matches move no row from one of the two to the other.
    parts[order[:count]], parts[order[-count:]] = DEV, TEST
    unit = "rows that have a match" if is_by_row else "groups of matching rows"
    console.note(
        f"Of {total:,} {unit}, held out {count:,} for dev and {count:,} for test."
        + " The clusters are large, so each is in every split." * bool(is_by_row)
    )
    return dataclasses.replace(entities, parts=parts[units])


def _distinct_rows(known: KnownMatches) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    """Texts, sides, matches and non-matches, with each table's equal texts as one row."""
    tables = [known.left, *filter(None, [known.right])]
    distinct = [DistinctTexts(table.texts) for table in tables]
    offset = len(distinct[0].texts) * (len(tables) - 1)
    places = distinct[0].groups, distinct[-1].groups + offset
    matches = known.matches
    if known.clusters is not None:
        # A text that is in two clusters would join them, so its first row speaks for it.
        rows = distinct[0].row(np.arange(len(distinct[0].texts)))
        _, firsts, inverse = np.unique(known.clusters[rows], return_index=True, return_inverse=True)
        matches = np.c_[rows[firsts[inverse]], rows]
        has_text = distinct[0].rows
        if moved := np.sum(known.clusters[has_text] != known.clusters[rows[places[0][has_text]]]):
            console.caution(
                f"{known.source}: {moved:,} rows repeat a text of another cluster and are left out."
            )

    def renumbered(pairs: np.ndarray) -> np.ndarray:
        found = np.sort(np.c_[places[0][pairs[:, 0]], places[1][pairs[:, 1]]], axis=1)
        return np.unique(found[found[:, 0] != found[:, 1]], axis=0)

    texts = [text for each in distinct for text in each.texts]
    is_right = np.arange(len(texts)) >= len(distinct[0].texts)
    return texts, is_right, renumbered(matches), renumbered(known.non_matches)


def _check(known: KnownMatches, matches: int, sizes: np.ndarray) -> None:
    if matches < FEWEST_MATCHES:
        raise InputError(
            f"{known.source}: training takes at least {FEWEST_MATCHES} matches between different "
            f"texts, and it has {matches}. Fifty or more work far better."
        )
    groups = sizes[sizes > 1]
    if len(groups) < 2 or (len(groups) < 3 and groups.max() < _LARGE_CLUSTER):
        raise InputError(
            f"{known.source}: its matches join all their rows into {len(groups)} group"
            f"{'s' * (len(groups) > 1)}, which leaves nothing to tell apart."
        )
    if known.clusters is None and groups.max() > max(_LARGE_CLUSTER, groups.sum() / 3):
        console.caution(
            f"{known.source}: matches chain {groups.max():,} rows into one group, and all its "
            "pairs count as matches. If they are not, train on a file of labelled pairs."
        )
