"""`kmatch dedupe`."""

from collections import Counter

from kmatch.cli import collection_options as shared
from kmatch.cli import options, output


def dedupe(
    run: options.Run,
    file: shared.Table,
    out: shared.Out,
    threshold: shared.Threshold = None,
    review: shared.ReviewFile = None,
    review_size: shared.ReviewSize = 100,
    columns: shared.Fields = None,
    skip_bad_rows: shared.SkipBadRows = False,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    as_json: options.Json = False,
) -> None:
    """Group the duplicates in a table.

    Writes the table with a cluster column, whose number duplicates share.
    """
    from kmatch.api.deduplicating import CLUSTER, find_clusters
    from kmatch.matching.review import Review
    from kmatch.tables.writing import write_records

    shared.check_outputs(out, [CLUSTER], review, [file, *shared.training_files(run, out)])
    to_review = None if review is None else Review(review, review_size)
    found = find_clusters(
        run,
        options.or_stdin(file),
        threshold,
        columns,
        skip_bad_rows=skip_bad_rows,
        encoding=encoding,
        separator=separator,
        header=header,
    )
    write_records(out, found.table, {CLUSTER: found.clusters.tolist()})
    if to_review:
        found.write_review(to_review)
    rows, sizes = len(found.table), Counter(found.clusters.tolist()).values()
    if as_json:
        counts = {"rows": rows, "clusters": len(sizes), "largest_cluster": max(sizes)}
        output.print_json({"path": str(out), **counts, "threshold": float(found.threshold)})
    else:
        output.say(
            f"Wrote {output.counted(rows, 'row')} in {output.counted(len(sizes), 'cluster')} to "
            f"{out}, at a threshold of {found.threshold:.3g}. The largest cluster has "
            f"{output.counted(max(sizes), 'row')}."
        )
