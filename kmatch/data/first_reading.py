"""Finds the flags that read a file as kmatch 0.1 did, for a run that 0.1 stored."""

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import Any

from kmatch import console
from kmatch.data.columns import choose_texts
from kmatch.data.description import Reading
from kmatch.data.label_column import find_label
from kmatch.data.pairs import Splits
from kmatch.errors import InputError
from kmatch.tables import column_names
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.table import open_tables

# A name that means the same in `--columns` and between a shell's double quotes.
_PLAIN_NAME = re.compile(r"[\w .#-]+")


def way_to_resume(data: Splits, is_stored: Callable[[Splits], bool]) -> str:
    """Why `data` are not those that a run of 0.1 stored, and what to do. A flag is tried first."""
    if data.reading and data._load_again:
        with console.silenced():
            for flag, arguments in _other_readings(data.reading):
                with contextlib.suppress(InputError):
                    if is_stored(data._load_again(**arguments).as_first_release()):
                        return (
                            "The file is unchanged, but kmatch 0.1 read it another way. To go on "
                            f"as the run began, add {flag}. To use today's reading, choose another "
                            "folder."
                        )
    return (
        "If you changed neither them nor the options, kmatch 0.1 read them another way, as it did "
        "lists and mixed spellings of a label. Name the columns that it read with --columns, "
        "finish the run with 0.1, or choose another folder."
    )


def _other_readings(reading: Reading) -> Iterator[tuple[str, dict[str, Any]]]:
    """0.1 read one column a side, and missed some labels and headers that are found today."""
    with contextlib.suppress(InputError):
        options = ReadOptions(None, False, reading.encoding, reading.separator, reading.header)
        table = open_tables(reading.source, options, ())[0]
        texts = choose_texts(table)
        rest = [place for place in range(len(table.names)) if place not in texts]
        group = table.by_name(rest, column_names.GROUP, "the group")
        names: dict[int | None, str] = {None: ""}
        for place, name in enumerate(table.names):
            names[place] = name if _PLAIN_NAME.fullmatch(name) else str(place + 1)
        labels: list[int | None] = [None]
        with contextlib.suppress(InputError):
            labels.insert(0, find_label(table, [place for place in rest if place != group]))
        for label in dict.fromkeys(labels):
            columns = ",".join(names[place] for place in (*texts, label, group)).rstrip(",")
            yield f'--columns "{columns}"', {"columns": columns}
    yield "--no-header" if reading.header else "--header", {"header": not reading.header}
