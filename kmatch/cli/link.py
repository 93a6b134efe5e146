"""`kmatch link`."""

from typing import Annotated, Any

import typer

from kmatch.cli import options, output, record_options


@options.sharing(record_options.reporting, record_options.deciding)
def link(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="[RUN] LEFT RIGHT",
            help="Two tables, or files of one text a line. A trained run may come first.",
        ),
    ],
    out: record_options.Out,
    one_to_one: record_options.OneToOne = False,
    columns: record_options.Columns = None,
    scheduler: record_options.Scheduler = None,
    as_json: options.Json = False,
    **shared: Any,
) -> None:
    """Find the rows of two tables that stand for the same thing.

    It needs no labels. Writes left_id, right_id and probability for each link.
    """
    run, tables = record_options.run_and_tables(sources, 2)
    from kmatch.api.linking import find_links
    from kmatch.api.record_jobs import JobOptions

    job = JobOptions(
        model=run, out=out, one_to_one=one_to_one, columns=columns, scheduler=scheduler, **shared
    )
    found = find_links(tables, job)
    counts = {
        "path": str(out),
        "links": len(found.pairs),
        "left_unlinked": len(found.left) - len(set(found.pairs[:, 0].tolist())),
        "right_unlinked": len(found.right) - len(set(found.pairs[:, 1].tolist())),
    }
    words = (
        f"Wrote {output.counted(len(found.pairs), 'link')} to {out}. Rows with no link: "
        f"{counts['left_unlinked']:,} of {len(found.left):,} on the left, "
        f"{counts['right_unlinked']:,} of {len(found.right):,} on the right."
    )
    record_options.print_result(counts, words, found.summary, as_json)
