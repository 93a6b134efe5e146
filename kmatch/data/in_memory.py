"""Finds the texts in what a program passes: columns, rows, frames, arrays and datasets."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from kmatch import console
from kmatch.data.pairs import Pairs
from kmatch.data.reading import PairStream
from kmatch.errors import InputError
from kmatch.tables import column_names
from kmatch.tables.cell_text import is_null
from kmatch.tables.field_names import FieldNames
from kmatch.tables.formats.dataframe import is_frame, open_frame
from kmatch.tables.read_options import ColumnChoice

_FORMS = (
    "Pairs, a DataFrame, a dict of columns, (texts1, texts2), a list of pairs, an array of shape "
    "[n, 2], a tf.data.Dataset or a PyDataset"
)
_AMBIGUOUS = (
    "x could be two pairs or two columns. For columns, pass a tuple: `(texts1, texts2)`. For "
    "pairs, pass `np.array(pairs)` or `tuple(zip(*pairs))`."
)
_ENDLESS = -1  # tf.data's cardinality of a dataset that repeats.


def has_text_keys(x: Any) -> bool:
    return isinstance(x, Mapping) and {"text1", "text2"} <= set(x)


def framed(x: Any, needs_label: bool = False, fields: FieldNames | None = None) -> Any:
    """A dict whose columns have yet to be chosen as a DataFrame; anything else as it is."""
    if not isinstance(x, Mapping):
        return x
    has_other_label = needs_label and "label" not in x and any(map(_names_label, x))
    has_fields = fields and not fields.are_whole_texts and fields.in_pairs(list(map(str, x)))
    if has_text_keys(x) and not (has_other_label or has_fields):
        return x
    try:
        import pandas
    except ImportError:
        raise InputError("Name the dict's columns text1, text2 and label.") from None
    columns = {name: np.asarray(column, object) for name, column in x.items()}
    if (
        len({each.shape for each in columns.values()}) != 1
        or next(iter(columns.values())).ndim != 1
    ):
        raise InputError("A dict needs a list for each column, all of one length.")
    return pandas.DataFrame({name: list(map(_decoded, each)) for name, each in columns.items()})


def two_columns(x: Any) -> tuple[Any, Any]:
    """The first texts and the second, from columns, a list of pairs, or an array or tensor."""
    if has_text_keys(x):
        return x["text1"], x["text2"]
    if hasattr(x, "shape"):
        if len(x.shape) != 2 or x.shape[1] != 2:
            raise InputError(f"An array of pairs has shape [n, 2], not {list(x.shape)}.")
        return x[:, 0], x[:, 1]
    if isinstance(x, list) and len(x) != 2:
        for row, pair in enumerate(x, 1):
            if not _is_pair(pair):
                raise InputError(f"x, row {row}: {pair!r:.80} is not a pair of texts.")
        return [pair[0] for pair in x], [pair[1] for pair in x]
    # A list of two arrays is how Keras takes two inputs, and so is not in doubt.
    if isinstance(x, list) and all(_is_pair(each) and not hasattr(each, "shape") for each in x):
        raise InputError(_AMBIGUOUS)
    if isinstance(x, tuple | list) and len(x) == 2:
        return x[0], x[1]
    found = f"a tuple of {len(x):,}" if isinstance(x, tuple) else type(x).__name__
    raise InputError(f"x must be {_FORMS}, not {found}.")


def texts_to_score(x: Any, fields: FieldNames | None = None) -> Pairs:
    """A pair for every row. A missing text is read as an empty one, with a warning."""
    if isinstance(x := framed(x, fields=fields), Pairs):
        if fields:
            fields.check_same(x.fields)
        return x
    if is_frame(x):
        pairs = frame_texts(x, fields)
        missing = _rows_with_gaps(x, pairs)
    else:
        (texts1, gaps1), (texts2, gaps2) = map(_filled, two_columns(x))
        pairs, missing = Pairs(texts1, texts2), sorted({*gaps1, *gaps2})
    if missing:
        console.warn(
            f"{len(missing):,} of {len(pairs):,} pairs have a missing text, the first at row "
            f"{missing[0] + 1:,}. It is scored as an empty text."
        )
    return pairs


def _rows_with_gaps(frame: Any, pairs: Pairs) -> list[int]:
    """The rows in which a text is empty and a value is missing."""
    values = open_frame(frame).values
    if values is None or all(pairs.texts1 + pairs.texts2):
        return []
    gaps = (number - 1 for number, row in values() if any(map(is_null, row)))
    return [row for row in gaps if not (pairs.texts1[row] and pairs.texts2[row])]


def frame_texts(
    frame: Any, fields: FieldNames | None = None, columns: ColumnChoice = None
) -> Pairs:
    """The texts of every row of a DataFrame, whatever its label and even if it is blank."""
    stream = PairStream(frame, fields=fields, columns=columns)
    rows = [row[:2] for row in stream]
    if len(rows) < len(frame):  # The reader skips blank rows.
        for number, cells in open_frame(frame).rows():
            if not "".join(cells).strip():
                rows.insert(number - 1, ("", ""))
    if len(rows) != len(frame):
        raise InputError("The DataFrame's rows are not one pair each. Pass two columns of text.")
    return Pairs([row[0] for row in rows], [row[1] for row in rows], fields=stream.fields)


def split_batch(batch: Any) -> tuple[Any, Any, Any]:
    """A dataset's batch as `(x, y, sample_weight)`. Its two columns need not be nested."""
    if not isinstance(batch, tuple):
        return batch, None, None
    if _is_column(batch[0]):
        batch = batch[:2], *batch[2:]
    padded = [*batch, None, None]
    return padded[0], padded[1], padded[2]


def all_texts(x: Any) -> list[str]:
    """Every first text, then every second, of anything that `Matcher.fit` takes."""
    parts = [_unlabelled(each) for each in _batches(x)]
    sides = [part.texts1 for part in parts] + [part.texts2 for part in parts]
    return [text for side in sides for text in side]


def _unlabelled(x: Any) -> Pairs:
    if is_frame(x := framed(x)):
        rows = list(PairStream(x))
        return Pairs([row[0] for row in rows], [row[1] for row in rows])
    return x if isinstance(x, Pairs) else Pairs(*two_columns(x))


def _batches(x: Any) -> Iterator[Any]:
    """The `x` of each batch. Datasets are known by their methods, so this needs no TensorFlow."""
    batches: Iterable[Any]
    if hasattr(x, "as_numpy_iterator"):
        is_endless = x.cardinality() == _ENDLESS
        batches = (x.batch(1024) if has_scalars(x.element_spec) else x).as_numpy_iterator()
    elif hasattr(x, "on_epoch_end"):
        is_endless = x.num_batches is None
        batches = (x[number] for number in range(x.num_batches or 0))
    else:
        return iter([x])
    if is_endless:
        raise InputError("The dataset never ends, so its words cannot be counted. Pass one epoch.")
    return (split_batch(batch)[0] for batch in batches)


def has_scalars(spec: Any) -> bool:
    """Whether a dataset's `element_spec` is of single pairs, and not of batches."""
    if isinstance(spec, tuple | Mapping):
        return any(map(has_scalars, spec.values() if isinstance(spec, Mapping) else spec))
    return bool(spec.shape.rank == 0)


def _names_label(name: Any) -> bool:
    key = column_names.name_key(str(name))
    return key in column_names.ANY_LABEL or column_names.is_score_name(key)


def _is_pair(row: Any) -> bool:
    return isinstance(row, list | tuple | np.ndarray) and len(row) == 2


def _is_column(value: Any) -> bool:
    if is_frame(value) or isinstance(value, Mapping | Pairs):
        return False
    cells = np.asarray(value, object)
    is_flat = cells.ndim == 1 or (cells.shape[1:] == (1,) and hasattr(value, "shape"))
    return is_flat and all(isinstance(cell, str | bytes) for cell in cells.ravel()[:1])


def _filled(column: Any) -> tuple[Any, list[int]]:
    """A column with its missing texts made empty, and their rows."""
    if not isinstance(column, list | tuple) and getattr(column, "ndim", None) != 1:
        return column, []  # `Pairs` reads it, or says what is wrong.
    cells = np.asarray(column, object).tolist() if hasattr(column, "ndim") else column
    gaps = [row for row, cell in enumerate(cells) if is_null(cell)]
    return ["" if is_null(cell) else cell for cell in cells] if gaps else cells, gaps


def _decoded(cell: Any) -> Any:
    return Pairs([cell], [""]).texts1[0] if isinstance(cell, bytes) else cell
