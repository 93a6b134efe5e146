"""`kmatch.dedupe`."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from kmatch.api import models
from kmatch.api.frames import Frame, computed, in_partitions_like, with_columns
from kmatch.api.record_jobs import JobOptions, Location, Result, model_and_tables, run_job
from kmatch.data.previous import CLUSTER, CONFIDENCE
from kmatch.matching.records import dask_workers, parallel
from kmatch.matching.records.review_file import REVIEW_SIZE
from kmatch.matching.records.solution import Clustering
from kmatch.matching.records.summary import JobSummary
from kmatch.tables.column_names import beside
from kmatch.tables.formats.dataframe import is_frame
from kmatch.tables.records import Fields, Records
from kmatch.tables.writing import write_records


def dedupe(
    *sources: Any,
    model: "models.ModelSource | None" = None,
    table: Any = None,
    out: Location | None = None,
    previous: Any = None,
    golden: Location | None = None,
    report: Location | None = None,
    labels: Any = None,
    must_agree: str | Sequence[str] | None = None,
    threshold: float | None = None,
    truth: Any = None,
    review: Location | None = None,
    review_size: int = REVIEW_SIZE,
    columns: Fields = None,
    scheduler: "dask_workers.Scheduler | None" = None,
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
) -> "Result[dict[str, Any]] | Frame":
    """Gives each row of a table a cluster, which its duplicates share. It needs no labels.

    Args:
        *sources: `table`, or `model, table`.
        model: A run folder, a `.keras` file, an `hf://NAME` reranker or a loaded model.
        table: A file, a DataFrame, or a list of texts or dicts.
        out: A `.csv`, `.tsv`, `.jsonl`, `.parquet` or `.xlsx` file to write the result to.
        previous: An earlier result, whose cluster ids are kept. It may be the same file as `out`.
        golden: A file to write one record for each cluster to, with each column's most usual value.
        report: An `.html` file to write a page about the result to.
        labels: Pairs of ids, with or without a label column, or a list of such files. Each pair
            ends as it is labelled.
        must_agree: Columns in which the rows of a cluster never have different values.
        threshold: The probability from which rows count as duplicates, 0.5 by default.
        truth: All the true pairs of ids, or each id with its `entity`, to score the result by.
        review: A `.csv` file to write the pairs to whose labels would help most.
        review_size: How many pairs that file gets.
        columns: The fields to compare, as in `"name+brand"`. By default, those that the model
            was trained on, or else all.
        scheduler: A Dask client, or a scheduler's address, whose workers then do the work. A
            `.parquet` `out` is then a folder of parts.
        skip_bad_rows: Leaves out rows with the wrong number of cells.
        encoding: The file's encoding. By default it is detected, as are the next two.
        separator: What stands between its cells.
        header: Whether its first row names the columns.

    Returns:
        The rows in their order, each with `cluster`, a number from 1, and `cluster_probability`,
        how surely it belongs there. A pandas, polars, Arrow or Dask table gives one of its kind,
        with the summary in `attrs["summary"]`, or as JSON in Arrow's metadata. Anything else gives
        dicts whose cells are strings.

    Example:
        >>> kmatch.dedupe(["Sony PS-LX350H", "Bose 161", "sony pslx350h"])
        [{'text': 'Sony PS-LX350H', 'cluster_probability': 1.0, 'cluster': 1}, ...]
    """
    model, (table,) = model_and_tables(sources, model, {"table": table})
    options = JobOptions.given_in(locals())
    given, table = table, computed(table, scheduler)
    found = find_clusters(table, options)
    if is_frame(table):
        return in_partitions_like([given], with_columns(table, found.added, found.summary))
    names = [*beside(found.table.columns, list(found.added)), *found.added]
    rows = zip(found.table.cells, *found.added.values(), strict=True)
    return Result((dict(zip(names, [*x, *more], strict=True)) for x, *more in rows), found.summary)


@dataclasses.dataclass(frozen=True)
class Clusters:
    """A table, and the columns that `dedupe` adds to it."""

    table: Records
    added: dict[str, list[Any]]
    summary: JobSummary


def find_clusters(table: Any, options: JobOptions) -> Clusters:
    """Deduplicates a table, and writes the files that `options` name."""
    solved = run_job([table], options, [CONFIDENCE, CLUSTER])
    solution, ids = solved.solution, solved.cluster_ids
    assert isinstance(solution, Clustering) and ids is not None
    added = {CONFIDENCE: solution.confidence.round(4).tolist(), CLUSTER: ids.tolist()}
    if options.out is not None:
        with parallel.stage("Writing", solved.job.is_large):
            write_records(options.out, solved.job.tables[0], added, in_parts=options.writes_parts)
    return Clusters(solved.job.tables[0], added, solved.summary)
