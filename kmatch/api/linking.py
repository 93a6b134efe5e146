"""Links the rows of two tables."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kmatch.api import models
from kmatch.errors import InputError
from kmatch.matching import assignment, candidates, job
from kmatch.matching.distinct import DistinctTexts
from kmatch.matching.review import REVIEW_SIZE, Review
from kmatch.tables.formats.dataframe import is_pandas
from kmatch.tables.records import Fields, Records, read_records, two_sides

LINK_COLUMNS = ("left_id", "right_id", "probability")
MAX_LINKS = 20_000_000


def link(
    model: models.ModelSource,
    left: Any,
    right: Any,
    *,
    one_to_one: bool = False,
    threshold: float | None = None,
    review: str | os.PathLike[str] | None = None,
    review_size: int = REVIEW_SIZE,
    columns: str | Sequence[Fields] | None = None,
    **how: Any,
) -> Any:
    """Finds the rows of two tables that stand for the same thing.

    Args:
        model: A run folder, a `.keras` file, an `hf://NAME` reranker or a `Matcher`.
        left: A file, a DataFrame, or a list of texts or dicts.
        right: The other table.
        one_to_one: Gives no row more than one link, by an optimal assignment.
        threshold: The lowest probability of a link. By default, the model's own.
        review: A `.csv` file to write the least certain pairs to, for labelling.
        review_size: How many pairs that file gets.
        columns: Each table's fields, as in `"name+brand,title"`. By default, those that the
            model was trained on, or else a guess.
        **how: `encoding`, `separator`, `header` and `skip_bad_rows`, as for `kmatch.data.read`.

    Returns:
        A dict of `left_id`, `right_id` and `probability` for each link, in the order of `left`.
        Ids are strings, and rows with no id column are numbered from 1. If either table is a
        DataFrame so is the result, and its ids keep their type.

    Example:
        >>> kmatch.link("runs/products", "shop.csv", "market.csv", one_to_one=True)
        [{'left_id': '17', 'right_id': '904', 'probability': 0.98}, ...]
    """
    to_review = None if review is None else Review(review, review_size)
    links = find_links(model, left, right, one_to_one, threshold, columns, **how)
    if to_review:
        links.write_review(to_review)
    if not (is_pandas(left) or is_pandas(right)):
        return [dict(zip(LINK_COLUMNS, row, strict=True)) for row in links.rows()]
    import pandas

    found = (
        _own_ids(left, links.left)[links.pairs[:, 0]],
        _own_ids(right, links.right)[links.pairs[:, 1]],
        links.probabilities.astype(float).round(6),
    )
    return pandas.DataFrame(dict(zip(LINK_COLUMNS, found, strict=True)))


@dataclasses.dataclass(frozen=True)
class Links:
    """The accepted `[n, 2]` pairs of rows, and all the candidates that they were chosen from."""

    left: Records
    right: Records
    threshold: float
    pairs: np.ndarray
    probabilities: np.ndarray
    candidates: np.ndarray
    candidate_probabilities: np.ndarray

    def rows(self) -> Iterator[tuple[str, str, float]]:
        """Each link, under `LINK_COLUMNS`."""
        for (one, other), probability in zip(self.pairs, self.probabilities, strict=True):
            yield self.left.ids[one], self.right.ids[other], job.rounded(probability)

    def write_review(self, review: Review) -> None:
        """Writes the least certain candidates."""
        review.write(
            self.left, self.right, self.candidates, self.candidate_probabilities, self.threshold
        )


def find_links(
    model: models.ModelSource,
    left: Any,
    right: Any,
    one_to_one: bool,
    threshold: float | None,
    columns: str | Sequence[Fields] | None,
    **how: Any,
) -> Links:
    """Reads two tables, and links them. The arguments are `link`'s."""
    job.check_threshold(threshold)
    opened = models.open_model(model)
    sides, (fields1, fields2) = opened.fields, two_sides(columns)
    left = read_records(left, fields1, preferred=sides, side="left", **how)
    right = read_records(right, fields2 or fields1, preferred=sides[::-1], side="right", **how)
    first, second = DistinctTexts(left.texts), DistinctTexts(right.texts)
    opened = opened.for_texts(first.texts + second.texts)
    threshold = opened.threshold("link") if threshold is None else threshold
    found = candidates.between(opened.encode, first.texts, second.texts)
    rows, others, scores = found.rows, found.columns, opened.probabilities(found, "link")

    if one_to_one:
        sizes = _assigned(first.counts, second.counts, rows, others, scores, threshold)
    else:
        sizes = (scores >= threshold) * first.counts[rows] * second.counts[others]
    if sizes.sum() > MAX_LINKS:
        raise InputError(
            f"{left.source} and {right.source} repeat texts so often that they have "
            f"{sizes.sum():,} links, and the limit is {MAX_LINKS:,}. Use --one-to-one or remove "
            "the repeats."
        )
    edges = np.repeat(np.arange(len(sizes)), sizes)
    if one_to_one:
        copies = _earlier_equals(rows[edges]), _earlier_equals(others[edges])
    else:
        copies = np.divmod(_earlier_equals(edges), second.counts[others[edges]])
    pairs = np.stack([first.row(rows[edges], copies[0]), second.row(others[edges], copies[1])], 1)
    order = np.lexsort((pairs[:, 1], -scores[edges], pairs[:, 0]))
    scored = np.stack([first.row(rows), second.row(others)], 1)
    return Links(left, right, threshold, pairs[order], scores[edges][order], scored, scores)


def _assigned(
    counts1: np.ndarray,
    counts2: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    probabilities: np.ndarray,
    threshold: float,
) -> np.ndarray:
    """How many links each pair of texts gets, where each copy of a text may have one."""
    from scipy import optimize, sparse

    shape, is_open = (len(counts1) + len(counts2),) * 2, probabilities >= threshold
    ends = np.stack([rows, columns + len(counts1)])
    counts = np.concatenate([counts1, counts2])
    graph = sparse.coo_array((np.ones(is_open.sum(), bool), tuple(ends[:, is_open])), shape=shape)
    _, parts = sparse.csgraph.connected_components(graph, directed=False)
    has_copies = is_open & np.isin(parts[rows], parts[counts > 1])

    sizes, plain = np.zeros(len(rows), np.int64), is_open & ~has_copies
    sizes[plain] = assignment.one_to_one(
        rows[plain], columns[plain], probabilities[plain], threshold
    )
    if edges := int(has_copies.sum()):
        # With copies it is a transportation problem, whose best solution is in whole numbers.
        places = ends[:, has_copies].ravel(), np.tile(np.arange(edges), 2)
        uses = sparse.coo_array((np.ones(2 * edges), places), shape=(len(counts), edges))
        gains = probabilities[has_copies] - threshold + 1e-4
        sizes[has_copies] = optimize.linprog(-gains, uses, counts, method="highs-ds").x.round()
    return sizes


def _earlier_equals(values: np.ndarray) -> np.ndarray:
    """For each value, how many equal ones stand before it."""
    order = np.argsort(values, kind="stable")
    counts = np.empty(len(values), np.int64)
    counts[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return counts


def _own_ids(source: Any, table: Records) -> Any:
    """The ids as a DataFrame has them, so that the links can be merged with it."""
    if table.id_column is None:
        return np.array(table.ids, np.int64)
    if not is_pandas(source):
        return np.array(table.ids, object)
    names = [str(name) for name in source.columns]
    is_column = table.id_column in names
    return (source.iloc[:, names.index(table.id_column)] if is_column else source.index).array
