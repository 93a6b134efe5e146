"""`kmatch dedupe`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from kmatch.cli import collection_options, options, output
from kmatch.cli import record_options as shared


def dedupe(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="[RUN] FILE",
            help="A table, or one text a line; - for standard input. A trained run may come first.",
        ),
    ],
    out: shared.Out,
    previous: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An earlier --out, whose cluster ids are kept."),
    ] = None,
    golden: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write one merged record for each cluster."),
    ] = None,
    report: shared.Report = None,
    labels: shared.Labels = None,
    must_agree: shared.MustAgree = None,
    threshold: shared.Threshold = None,
    truth: shared.Truth = None,
    review: shared.ReviewFile = None,
    review_size: shared.ReviewSize = 100,
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="FIELDS",
            help="The columns to compare, joined with +. By default, those that the run was "
            "trained on, or else all.",
        ),
    ] = None,
    skip_bad_rows: collection_options.SkipBadRows = False,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    as_json: options.Json = False,
) -> None:
    """Group the duplicates in a table.

    It needs no labels. Writes the table with a cluster column, whose number duplicates share.
    """
    run, (table,) = shared.run_and_tables(sources, 1)
    from kmatch.api.deduplicating import CLUSTER, find_clusters
    from kmatch.api.record_jobs import JobOptions

    job = JobOptions(
        model=run,
        out=out,
        previous=previous,
        golden=golden,
        report=report,
        labels=labels,
        must_agree=must_agree,
        threshold=threshold,
        truth=truth,
        review=review,
        review_size=review_size,
        columns=columns,
        skip_bad_rows=skip_bad_rows,
        encoding=encoding,
        separator=separator,
        header=header,
    )
    found = find_clusters(table, job)
    rows, sizes = len(found.table), Counter(found.added[CLUSTER]).values()
    counts = {"path": str(out), "rows": rows, "clusters": len(sizes), "largest_cluster": max(sizes)}
    words = (
        f"Wrote {output.counted(rows, 'row')} in {output.counted(len(sizes), 'cluster')} to {out}. "
        f"The largest cluster has {output.counted(max(sizes), 'row')}."
    )
    shared.print_result(counts, words, found.summary, as_json)
