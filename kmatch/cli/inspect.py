"""`kmatch inspect`."""

import kmatch
from kmatch.cli import options, output


def inspect(
    data: options.Data,
    dev: options.Dev = None,
    test: options.Test = None,
    columns: options.Columns = None,
    skip_bad_rows: options.SkipBadRows = False,
    task: options.Task = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    keep_labels: options.KeepLabels = None,
    as_json: options.Json = False,
) -> None:
    """Show how data is read: columns, labels, lengths, splits, leakage.

    Given a run, a .keras file or an export, show its labels, threshold, figures and fingerprint.
    """
    summary = kmatch.inspect(**options.keywords(locals()))
    from kmatch.cli import summaries

    if as_json:
        output.print_json(summary)
    elif "kind" in summary:
        summaries.print_model(summary)
    else:
        summaries.print_data(summary)
