"""Reads single texts: a line each, or one column of a table."""

import os
from typing import Any

from kmatch import console
from kmatch.data.shapes.shape import plain_texts
from kmatch.errors import InputError
from kmatch.tables.field_names import FieldNames
from kmatch.tables.formats.input_file import InputFile
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.record_names import is_id_name
from kmatch.tables.record_text import record_text
from kmatch.tables.single_texts import holds_lines, open_texts_tables
from kmatch.tables.table import Table, open_tables

_NAMES = (frozenset({"text", "candidate", "passage", "document", "sentence"}),)


def read_candidates(path: Any, column: str | None = None, **how: Any) -> dict[int, str]:
    """Each text by its line. `column` may join fields with `+`; `how` is as for `read`."""
    options = ReadOptions(**how)
    fields = options.fields
    wanted = [column] if column else fields.unmarked[1] if fields else []
    if isinstance(path, str | os.PathLike):
        file = InputFile(path, options.encoding, options.separator)
        if not column and holds_lines(file, options):
            return {number: text for number, line in file.lines() if (text := line.strip())}
        table = open_texts_tables(file, options, wanted)[0]
    else:
        table = open_tables(path, options, wanted)[0]
    places = table.find_fields(column) if column else _candidate_columns(table, fields)
    texts = {}
    for line, cells in table.rows(max(places) + 1 if table.has_header else len(table.names)):
        if isinstance(cells, str):
            raise InputError(f"{table.where(line)}: {cells}.")
        if text := record_text([cells[place] for place in places]):
            texts[line] = text
        else:
            table.leave_out(line, "no text")
    table.check_computed(places)
    headerless = "" if table.has_header else ", with no header (if it has one: --header)"
    console.note(f"{table.name}: the candidates are in {table.listed(places)}{headerless}.")
    table.note_left_out()
    return texts


def _candidate_columns(table: Table, fields: FieldNames | None) -> tuple[int, ...]:
    """The fields that the model reads on its second side, or else the one column of text."""
    if fields and table.has_header and (places := fields.in_records(table.names, 1)):
        return places
    is_whole_text = len(table.names) == 1 or "text" in table.keys
    if not fields or len(fields.text2) == 1 or is_whole_text:
        return (_text_column(table),)
    raise InputError(
        f"{table.name}: the model reads the columns {'+'.join(fields.unmarked[1])}, and this has "
        f"{table.listed(range(len(table.names)))}. Say which stand for them with --columns."
    )


def _text_column(table: Table) -> int:
    not_ids = [place for place, name in enumerate(table.names) if not is_id_name(name)]
    if not (texts := plain_texts(table) or not_ids):
        raise InputError(f"{table.name}: holds ids and no text. Name a column with --columns NAME.")
    if (named := table.by_name(texts, _NAMES, "the candidates")) is not None:
        return named
    for fits in (table.is_varied, table.is_wordy):
        texts = [place for place in texts if table.columns[place] and fits(place)] or texts
    if len(texts) > 1:
        raise InputError(
            f"{table.name}: any of {table.listed(texts)} could hold the candidates. Choose with "
            "--columns NAME, or join several with +."
        )
    return texts[0]
