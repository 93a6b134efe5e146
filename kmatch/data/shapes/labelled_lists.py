"""A query with a list of candidates, and a list of their labels."""

from collections.abc import Iterable

from kmatch.data.shapes.shape import (
    BadRow,
    Shape,
    as_list,
    holds_lists,
    plain_texts,
    query_and_group,
    texts_in,
)
from kmatch.tables import column_names
from kmatch.tables.cell_text import cell_text
from kmatch.tables.record_names import is_id_name
from kmatch.tables.table import Table


def find(table: Table) -> Shape | None:
    """One list of texts, if it has a list of labels or is all that the query could go with."""
    lists = [place for place in range(len(table.names)) if holds_lists(table, place)]
    lists = [place for place in lists if not is_id_name(table.names[place])]
    labels = [place for place in lists if names_labels(table.keys[place])]
    texts = [place for place in lists if place not in labels]
    if not labels and len(texts) == 2:
        labels = [place for place in texts if not {'"', "'"} & set(table.columns[place][0])]
        texts = [place for place in texts if place not in labels]
    if len(texts) != 1 or not (labels or len(plain_texts(table)) == 1):
        return None
    if labels[1:]:
        raise table.unclear(labels, "the labels")
    if not (columns := query_and_group(table, lists)):
        return None
    columns |= {"text2": (texts[0],)} | ({"label": (labels[0],)} if labels else {})
    return of_columns(table, columns)


def of_columns(table: Table, columns: dict[str, tuple[int, ...]]) -> Shape:
    """Reads `text2`, and `label` if there is one, as lists."""

    def candidates(cells: list[str]) -> Iterable[tuple[str, str]]:
        if not (texts := texts_in(table, cells, columns["text2"][0])):
            raise BadRow(f"column {table.listed(columns['text2'])} holds an empty list")
        if "label" not in columns:
            return ((text, "") for text in texts)
        labels = as_list(cells[columns["label"][0]].strip()) or []
        if len(labels) != len(texts) or any(isinstance(each, list | dict) for each in labels):
            raise BadRow(f"column {table.listed(columns['label'])} lacks one label for each text")
        return zip(texts, (cell_text(label).strip() for label in labels), strict=True)

    return Shape("lists of candidates", columns, candidates, has_labels="label" in columns)


def names_labels(key: str) -> bool:
    singular = key.removesuffix("s")
    return singular in column_names.ANY_LABEL or column_names.is_score_name(singular)
