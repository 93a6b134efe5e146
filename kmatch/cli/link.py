"""`kmatch link`."""

from typing import Annotated

import typer

from kmatch.cli import collection_options, options, output
from kmatch.cli import record_options as shared


def link(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="[RUN] LEFT RIGHT",
            help="Two tables, or files of one text a line. A trained run may come first.",
        ),
    ],
    out: shared.Out,
    report: shared.Report = None,
    one_to_one: shared.OneToOne = False,
    labels: shared.Labels = None,
    must_agree: shared.MustAgree = None,
    threshold: shared.Threshold = None,
    truth: shared.Truth = None,
    review: shared.ReviewFile = None,
    review_size: shared.ReviewSize = 100,
    columns: shared.Columns = None,
    skip_bad_rows: collection_options.SkipBadRows = False,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    as_json: options.Json = False,
) -> None:
    """Find the rows of two tables that stand for the same thing.

    It needs no labels. Writes left_id, right_id and probability for each link.
    """
    run, tables = shared.run_and_tables(sources, 2)
    from kmatch.api.linking import find_links
    from kmatch.api.record_jobs import JobOptions

    job = JobOptions(
        model=run,
        out=out,
        report=report,
        labels=labels,
        must_agree=must_agree,
        threshold=threshold,
        truth=truth,
        review=review,
        review_size=review_size,
        columns=columns,
        one_to_one=one_to_one,
        skip_bad_rows=skip_bad_rows,
        encoding=encoding,
        separator=separator,
        header=header,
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
    shared.print_result(counts, words, found.summary, as_json)
