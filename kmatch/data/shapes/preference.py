"""A prompt, two responses, and a column that says which won."""

from kmatch.data.labels import MATCH, NO_MATCH
from kmatch.data.shapes.shape import BadRow, Shape, filled, plain_texts, query_and_group
from kmatch.tables.cell_values import is_number
from kmatch.tables.column_names import name_key, twins
from kmatch.tables.table import Table

_WINNER = (
    frozenset({"winner", "preferred", "preference", "choice", "chosen", "better", "best"}),
    frozenset({"betterresponseid"}),
)
_TIES = ("tie", "draw", "both", "neither", "equal")


def find(table: Table) -> Shape | None:
    """The winner is the match."""
    texts = plain_texts(table)
    sides = [twin for twin in twins(table.keys) if set(twin[1:]) <= set(texts)]
    sides = [twin for twin in sides if twin[0] not in ("model", "system")]
    if len(sides) != 1:
        return None
    stem, *places = sides[0]
    winner = table.by_name(range(len(table.keys)), _WINNER, "the winner")
    if winner is None or not (columns := query_and_group(table, [*places, winner])):
        return None
    marks = [table.keys[place].replace(stem, "", 1) for place in places]
    spellings = {
        spelling: side
        for side, (place, mark) in enumerate(zip(places, marks, strict=True))
        for spelling in (mark, table.keys[place], f"model{mark}")
    }

    def candidates(cells: list[str]) -> list[tuple[str, str]]:
        cell = filled(table, cells, winner)
        said = cell if is_number(cell) else name_key(cell)  # A key would drop the sign of -1.
        if said.startswith(_TIES):
            return []
        if said not in spellings:
            raise BadRow(f"column {table.listed([winner])} is not {', '.join(marks)} or tie")
        return [
            (filled(table, cells, place), MATCH if side == spellings[said] else NO_MATCH)
            for side, place in enumerate(places)
        ]

    return Shape("preferences", columns | {"text2": (*places,), "winner": (winner,)}, candidates)
