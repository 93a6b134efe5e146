"""Groups the duplicates in one table."""

import dataclasses
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from kmatch.api import models
from kmatch.matching import candidates, clustering, job
from kmatch.matching.distinct import DistinctTexts
from kmatch.matching.review import REVIEW_SIZE, Review
from kmatch.tables.column_names import beside
from kmatch.tables.formats.dataframe import is_pandas
from kmatch.tables.records import Fields, Records, read_records

CLUSTER = "cluster"


def dedupe(
    model: models.ModelSource,
    table: Any,
    *,
    threshold: float | None = None,
    review: str | os.PathLike[str] | None = None,
    review_size: int = REVIEW_SIZE,
    columns: Fields = None,
    **how: Any,
) -> Any:
    """Gives each row of a table a cluster, which its duplicates share.

    Args:
        model: A run folder, a `.keras` file, an `hf://NAME` reranker or a `Matcher`.
        table: A file, a DataFrame, or a list of texts or dicts.
        threshold: The probability from which rows count as duplicates. By default, the model's.
        review: A `.csv` file to write the least certain pairs to, for labelling.
        review_size: How many pairs that file gets.
        columns: The fields to compare, as in `"name+brand"`. By default, those that the model
            was trained on, or else a guess.
        **how: `encoding`, `separator`, `header` and `skip_bad_rows`, as for `kmatch.data.read`.

    Returns:
        The rows in their order, with `cluster`, a number from 1. A DataFrame gives a DataFrame,
        and anything else a list of dicts whose cells are strings.

    Example:
        >>> kmatch.dedupe("runs/products", ["Sony PS-LX350H", "Bose 161", "sony pslx350h"])
        [{'text': 'Sony PS-LX350H', 'cluster': 1}, {'text': 'Bose 161', 'cluster': 2}, ...]
    """
    to_review = None if review is None else Review(review, review_size)
    found = find_clusters(model, table, threshold, columns, **how)
    if to_review:
        found.write_review(to_review)
    if not is_pandas(table):
        names = found.names()
        return [dict(zip(names, row, strict=True)) for row in found.rows()]
    if CLUSTER in table.columns:
        table = table.set_axis(beside(table.columns, [CLUSTER]), axis="columns")
    return table.assign(**{CLUSTER: found.clusters})


@dataclasses.dataclass(frozen=True)
class Clusters:
    """Each row's cluster, and the `[n, 2]` pairs of rows that were scored."""

    table: Records
    threshold: float
    clusters: np.ndarray
    candidates: np.ndarray
    probabilities: np.ndarray

    def names(self) -> list[str]:
        """The table's columns, and then `cluster`."""
        return [*beside(self.table.columns, [CLUSTER]), CLUSTER]

    def rows(self) -> Iterator[list[Any]]:
        """Each row, under `names`."""
        for cells, cluster in zip(self.table.cells, self.clusters.tolist(), strict=True):
            yield [*cells, cluster]

    def write_review(self, review: Review) -> None:
        """Writes the least certain candidates."""
        review.write(self.table, self.table, self.candidates, self.probabilities, self.threshold)


def find_clusters(
    model: models.ModelSource, table: Any, threshold: float | None, columns: Fields, **how: Any
) -> Clusters:
    """Reads a table, and clusters it. The arguments are `dedupe`'s."""
    job.check_threshold(threshold)
    opened = models.open_model(model)
    table = read_records(table, columns, preferred=opened.fields, **how)
    distinct = DistinctTexts(table.texts)
    opened = opened.for_texts(distinct.texts)
    threshold = opened.threshold("dedupe") if threshold is None else threshold
    found = candidates.within(opened.encode, distinct.texts)
    scores = opened.probabilities(found, "dedupe")
    of_texts = clustering.clusters(
        len(distinct.texts), found.rows, found.columns, scores, threshold
    )

    alone = -1 - np.arange(len(table))
    of_rows = np.where(distinct.groups < 0, alone, of_texts[distinct.groups])
    numbers: dict[int, int] = {}
    clusters = [numbers.setdefault(cluster, len(numbers) + 1) for cluster in of_rows.tolist()]
    scored = np.stack([distinct.row(found.rows), distinct.row(found.columns)], 1)
    return Clusters(table, threshold, np.array(clusters), scored, scores)
