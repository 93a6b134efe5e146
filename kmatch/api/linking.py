"""`kmatch.link`."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

import numpy as np

from kmatch.api import models
from kmatch.api.frames import Frame, computed, in_partitions_like, new_frame, own_ids
from kmatch.api.record_jobs import JobOptions, Location, Result, model_and_tables, run_job
from kmatch.matching.records import dask_workers, parallel
from kmatch.matching.records.review_file import REVIEW_SIZE
from kmatch.matching.records.solution import Linking
from kmatch.matching.records.summary import JobSummary
from kmatch.tables.formats.dataframe import is_frame
from kmatch.tables.output_paths import format_of
from kmatch.tables.records import Fields, Records
from kmatch.tables.writing import write_table

LINK_COLUMNS = ("left_id", "right_id", "probability")


class Link(TypedDict):
    """Two rows that stand for the same thing. A table with no ids has its rows numbered from 1."""

    left_id: str
    right_id: str
    probability: float


def link(
    *sources: Any,
    model: "models.ModelSource | None" = None,
    left: Any = None,
    right: Any = None,
    out: Location | None = None,
    report: Location | None = None,
    one_to_one: bool = False,
    labels: Any = None,
    must_agree: str | Sequence[str] | None = None,
    threshold: float | None = None,
    truth: Any = None,
    review: Location | None = None,
    review_size: int = REVIEW_SIZE,
    columns: str | Sequence[Fields] | None = None,
    scheduler: "dask_workers.Scheduler | None" = None,
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
) -> "Result[Link] | Frame":
    """Finds the rows of two tables that stand for the same thing. It needs no model and no labels.

    Args:
        *sources: `left, right`, or `model, left, right`.
        model: A run folder, a `.keras` file, an `hf://NAME` reranker or a loaded model.
        left: A file, a DataFrame, or a list of texts or dicts.
        right: The other table.
        out: A `.csv`, `.tsv`, `.jsonl`, `.parquet` or `.xlsx` file to write the links to.
        report: An `.html` file to write a page about the result to.
        one_to_one: Gives no row more than one link.
        labels: Pairs of ids, with or without a label column, or a list of such files. Each pair
            ends as it is labelled.
        must_agree: Columns in which linked rows never have different values.
        threshold: The lowest probability of a link, 0.5 by default.
        truth: All the true pairs of ids, to score the result by.
        review: A `.csv` file to write the pairs to whose labels would help most.
        review_size: How many pairs that file gets.
        columns: Each table's fields, as in `"name+brand,title"`. By default, those that the
            model was trained on, or else all.
        scheduler: A Dask client, or a scheduler's address, whose workers then do the work. A
            `.parquet` `out` is then a folder of parts.
        skip_bad_rows: Leaves out rows with the wrong number of cells.
        encoding: The files' encoding. By default it is detected, as are the next two.
        separator: What stands between their cells.
        header: Whether their first rows name the columns.

    Returns:
        The links, in the order of `left`. If either table is pandas's, polars's, Arrow's or Dask's,
        so is the result: its ids keep their type, and the summary is where `dedupe` has it.

    Example:
        >>> kmatch.link("shop.csv", "market.csv", one_to_one=True)
        [{'left_id': '17', 'right_id': '904', 'probability': 0.98}, ...]
    """
    model, tables = model_and_tables(sources, model, {"left": left, "right": right})
    options = JobOptions.given_in(locals())
    given, tables = tables, [computed(table, scheduler) for table in tables]
    found = find_links(tables, options)
    if (like := next(filter(is_frame, tables), None)) is not None:
        sides = zip(tables, (found.left, found.right), found.pairs.T, strict=True)
        values = [*(own_ids(*side, like) for side in sides), found.probabilities]
        return in_partitions_like(given, new_frame(like, list(LINK_COLUMNS), values, found.summary))
    links = (Link(left_id=one, right_id=other, probability=p) for one, other, p in found.rows())
    return Result(links, found.summary)


@dataclasses.dataclass(frozen=True)
class Links:
    """`[n, 2]` positions in the left and the right table, and the probability of each pair."""

    left: Records
    right: Records
    pairs: np.ndarray
    probabilities: np.ndarray
    summary: JobSummary

    def rows(self, typed: bool = False) -> Iterator[tuple[Any, Any, float]]:
        """Each link, under `LINK_COLUMNS`. Its ids are text, or else `typed` as in their tables."""
        left, right = (x.typed_ids() if typed else x.ids for x in (self.left, self.right))
        columns = *self.pairs.T.tolist(), self.probabilities.tolist()
        for one, other, probability in zip(*columns, strict=True):
            yield left[one], right[other], probability


def find_links(tables: Sequence[Any], options: JobOptions) -> Links:
    """Links two tables, and writes the files that `options` name."""
    solved = run_job(tables, options, LINK_COLUMNS)
    solution, (left, right) = solved.solution, solved.job.tables
    assert isinstance(solution, Linking)
    pairs = solution.links - [0, len(left)]
    found = Links(left, right, pairs, solution.probabilities.round(6), solved.summary)
    if options.out is not None:
        with parallel.stage("Writing", solved.job.is_large):
            rows = found.rows(typed=format_of(options.out) == "parquet")
            types = [*(table.arrow_type(table.id_column) for table in (left, right)), "float64"]
            write_table(
                options.out, LINK_COLUMNS, rows, left.separator, types, options.writes_parts
            )
    return found
