"""What the cells of a column of clusters, such as intents, mean."""

from kmatch.tables.cell_values import is_missing, is_number, label_key

_NO_ANSWER = frozenset({"oos", "none", "out_of_scope", "no_answer", "off_topic"})


def means_no_answer(cell: str) -> bool:
    """Whether its row is an example of what should get no answer."""
    return label_key(cell) in _NO_ANSWER


def means_no_cluster(cell: str) -> bool:
    """Clustering tools give -1 to the rows that are in no cluster."""
    return is_missing(cell) or cell.strip() == "-1"


def names_cluster(cell: str) -> bool:
    """Whether the rows that share this cell belong together."""
    return not (means_no_cluster(cell) or means_no_answer(cell))


def cluster_key(cell: str) -> str:
    """A name is the same in any letter case. In a code such as `a7Xq`, case matters."""
    is_code = any(map(str.isdigit, cell)) and " " not in cell and not is_number(cell)
    return cell if is_code else label_key(cell)
