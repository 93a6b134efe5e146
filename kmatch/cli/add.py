"""`kmatch add`."""

import kmatch
from kmatch.cli import collection_options as shared
from kmatch.cli import options, output


def add(
    index: shared.IndexFile,
    table: shared.Table,
    columns: shared.Fields = None,
    skip_bad_rows: shared.SkipBadRows = False,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    as_json: options.Json = False,
) -> None:
    """Add rows to an index.

    A row whose id is there already replaces it. The other rows are not encoded again.
    """
    change = kmatch.add(
        index,
        options.or_stdin(table),
        columns=columns,
        skip_bad_rows=skip_bad_rows,
        encoding=encoding,
        separator=separator,
        header=header,
    )
    if as_json:
        output.print_json(change)
        return
    emptied = f" Removed {change['removed']:,} whose text is now empty." * bool(change["removed"])
    output.say(
        f"Added {output.counted(change['added'], 'row')} and replaced {change['replaced']:,}."
        f"{emptied} {index} has {output.counted(change['rows'], 'row')}."
    )
