"""`kmatch inspect`."""

from typing import Any

import kmatch
from kmatch.cli import options, output


@options.sharing(options.labelled_pairs)
def inspect(
    data: options.Data,
    dev: options.Dev = None,
    test: options.Test = None,
    task: options.Task = None,
    as_json: options.Json = False,
    **shared: Any,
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
