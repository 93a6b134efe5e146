"""Tables whose rows hold a query and several candidates. Each becomes grouped pairs.

A shape is a module with `find(table) -> Shape | None`.
"""

from kmatch.data.shapes import by_role, labelled_lists, multiple_choice, preference
from kmatch.data.shapes.shape import Shape
from kmatch.tables.table import Table

_SHAPES = (by_role, multiple_choice, labelled_lists, preference)


def find_shape(table: Table) -> Shape | None:
    """The first shape that the table has; None if a row is one pair."""
    found = (shape.find(table) for shape in _SHAPES if table.has_header)
    return next(filter(None, found), None)
