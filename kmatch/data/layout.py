"""Opens a file of pairs: which table, which columns, and in what shape."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from kmatch.data.columns import Columns, choose_columns, used_columns
from kmatch.data.label_column import warn_of_unused
from kmatch.data.model_columns import find_sides, models_columns
from kmatch.data.shapes import Shape, by_role, find_shape, labelled_lists, multiple_choice
from kmatch.data.shapes.shape import holds_lists
from kmatch.errors import InputError
from kmatch.tables.cell_text import ListCell
from kmatch.tables.formats.grid import Row
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.table import Table, open_tables


class Layout(NamedTuple):
    """A table, its own columns for each role, and its shape if a row is not one pair."""

    table: Table
    columns: Columns
    shape: Shape | None = None

    def places(self) -> Columns:
        """Where each role is in `rows`."""
        if self.shape is None:
            return self.columns
        label: Columns = {"label": (2,)} if self.shape.has_labels else {}
        return {"text1": (0,), "text2": (1,), **label, "group": (3,)}

    def rows(self, keeps_others: bool = False) -> Iterator[Row]:
        """A new pass over the pairs. `keeps_others` is as for `Shape.rows`."""
        if self.shape:
            return self.shape.rows(self.table, keeps_others)
        rows = self.table.rows(max(used_columns(self.columns)) + 1)
        return rows if self.table.grid.names is None else map(self._without_lists, rows)

    def _without_lists(self, row: Row) -> Row:
        if ListCell in map(type, row[1]):
            for places in self.columns.values():
                if len(places) == 1 and isinstance(row[1][places[0]], ListCell):
                    return row[0], f"column {self.table.listed(places)} holds a list, not one value"
        return row


def open_layout(path: Any, options: ReadOptions, texts_only: bool = False) -> Layout:
    """Reads the first sheet that holds pairs. With `texts_only`, labels are not looked for."""
    wanted = [*options.fields.text1, *options.fields.text2] if options.fields else options.columns
    tables, errors = open_tables(path, options, wanted), []
    for table in tables:
        try:
            layout = _layout(table, options, texts_only)
        except InputError as error:
            errors.append(error)
            continue
        table.check_other_sheets(tables)
        return layout
    raise errors[0]


def _layout(table: Table, options: ReadOptions, texts_only: bool) -> Layout:
    # A DataFrame that is scored gets one result for each of its own rows.
    keeps_rows = texts_only and table.source is None
    found = None if options.columns else find_shape(table)
    fields = options.fields
    own = fields and find_sides(table, fields)
    if (
        found
        and fields
        and (fields.is_record or {*sum(own or (), ())} - used_columns(found.columns))
    ):
        found = None  # The shape would leave out a field that the model reads.
    shape = None if keeps_rows else found
    if shape is None:
        if fields:
            columns = models_columns(table, fields, texts_only)
        else:
            columns = choose_columns(table, options.columns, texts_only)
        roles = {role: places for role, places in columns.items() if len(places) == 1}
        lists = [role for role, (place,) in roles.items() if holds_lists(table, place)]
        if "text2" in lists and "text1" in roles.keys() - lists and not keeps_rows:
            picks_one = "label" in roles.keys() - lists and not any(
                cell.startswith("[") for cell in table.columns[roles["label"][0]]
            )
            shape = (multiple_choice if picks_one else labelled_lists).of_columns(table, columns)
        elif lists:
            raise InputError(
                f"{table.name}: column {table.listed(roles[lists[0]])} holds lists, where a pair "
                "needs one value. Join or unpack each list, or choose others with --columns."
            )
    layout = Layout(table, shape.columns if shape else columns, shape)
    if not (options.columns or own) and (found or not texts_only):
        has_label = texts_only or "label" in layout.places()
        if not has_label:
            by_role.refuse_negatives(table)
        warn_of_unused(table, used_columns(layout.columns), has_label)
    return layout
