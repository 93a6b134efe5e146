"""`kmatch add`."""

from typing import Any

import kmatch
from kmatch.cli import collection_options, options, output


@options.sharing(collection_options.table_file)
def add(
    index: collection_options.IndexFile,
    table: collection_options.Table,
    columns: collection_options.Fields = None,
    as_json: options.Json = False,
    **shared: Any,
) -> None:
    """Add rows to an index.

    A row whose id is there already replaces it. The other rows are not encoded again.
    """
    change = kmatch.add(index, options.or_stdin(table), columns=columns, **shared)
    if as_json:
        output.print_json(change)
        return
    emptied = f" Removed {change['removed']:,} whose text is now empty." * bool(change["removed"])
    output.say(
        f"Added {output.counted(change['added'], 'row')} and replaced {change['replaced']:,}."
        f"{emptied} {index} has {output.counted(change['rows'], 'row')}."
    )
