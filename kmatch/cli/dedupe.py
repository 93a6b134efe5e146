"""`kmatch dedupe`."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from kmatch.cli import options, output, record_options


@options.sharing(record_options.reporting, record_options.deciding)
def dedupe(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="[RUN] FILE",
            help="A table, or one text a line; - for standard input. A trained run may come first.",
        ),
    ],
    out: record_options.Out,
    previous: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An earlier --out, whose cluster ids are kept."),
    ] = None,
    golden: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write one merged record for each cluster."),
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="FIELDS",
            help="The columns to compare, joined with +. By default, those that the run was "
            "trained on, or else all.",
        ),
    ] = None,
    scheduler: record_options.Scheduler = None,
    as_json: options.Json = False,
    **shared: Any,
) -> None:
    """Group the duplicates in a table.

    It needs no labels. Writes the table with a cluster column, whose number duplicates share.
    """
    run, (table,) = record_options.run_and_tables(sources, 1)
    from kmatch.api.deduplicating import CLUSTER, find_clusters
    from kmatch.api.record_jobs import JobOptions

    job = JobOptions(
        model=run,
        out=out,
        previous=previous,
        golden=golden,
        columns=columns,
        scheduler=scheduler,
        **shared,
    )
    found = find_clusters(table, job)
    rows, sizes = len(found.table), Counter(found.added[CLUSTER]).values()
    counts = {"path": str(out), "rows": rows, "clusters": len(sizes), "largest_cluster": max(sizes)}
    words = (
        f"Wrote {output.counted(rows, 'row')} in {output.counted(len(sizes), 'cluster')} to {out}. "
        f"The largest cluster has {output.counted(max(sizes), 'row')}."
    )
    record_options.print_result(counts, words, found.summary, as_json)
