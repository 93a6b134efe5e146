"""`kmatch link`."""

from typing import Annotated

import typer

from kmatch.cli import collection_options as shared
from kmatch.cli import options, output


def link(
    run: options.Run,
    left: Annotated[str, typer.Argument(metavar="LEFT", help="A table, or one text a line.")],
    right: Annotated[str, typer.Argument(metavar="RIGHT", help="The other table.")],
    out: shared.Out,
    one_to_one: Annotated[
        bool, typer.Option("--one-to-one", help="Give no row more than one link.")
    ] = False,
    threshold: shared.Threshold = None,
    review: shared.ReviewFile = None,
    review_size: shared.ReviewSize = 100,
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="LEFT_FIELDS[,RIGHT_FIELDS]",
            help="Each table's columns of text, as in name+brand,title. By default, those that "
            "the model was trained on.",
        ),
    ] = None,
    skip_bad_rows: shared.SkipBadRows = False,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    as_json: options.Json = False,
) -> None:
    """Find the rows of two tables that stand for the same thing.

    Writes left_id, right_id and probability for each link.
    """
    from kmatch.api.linking import LINK_COLUMNS, find_links
    from kmatch.matching.review import Review
    from kmatch.tables.writing import write_table

    shared.check_outputs(out, LINK_COLUMNS, review, [left, right, *shared.training_files(run, out)])
    to_review = None if review is None else Review(review, review_size)
    links = find_links(
        run,
        options.or_stdin(left),
        options.or_stdin(right),
        one_to_one,
        threshold,
        columns,
        skip_bad_rows=skip_bad_rows,
        encoding=encoding,
        separator=separator,
        header=header,
    )
    write_table(out, LINK_COLUMNS, links.rows(), links.left.separator)
    if to_review:
        links.write_review(to_review)
    summary = {
        "path": str(out),
        "links": len(links.pairs),
        "left_unlinked": len(links.left) - len(set(links.pairs[:, 0].tolist())),
        "right_unlinked": len(links.right) - len(set(links.pairs[:, 1].tolist())),
        "threshold": float(links.threshold),
    }
    if as_json:
        output.print_json(summary)
    else:
        output.say(
            f"Wrote {output.counted(len(links.pairs), 'link')} to {out}, at a threshold of "
            f"{links.threshold:.3g}. Rows with no link: {summary['left_unlinked']:,} of "
            f"{len(links.left):,} on the left, {summary['right_unlinked']:,} of "
            f"{len(links.right):,} on the right."
        )
