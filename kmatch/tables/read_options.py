"""What a user can say about a file, so that it need not be detected."""

import codecs
from collections.abc import Sequence

from kmatch.errors import InputError, one_of
from kmatch.tables.field_names import FieldNames

COLUMNS_FLAG = "--columns TEXT1,TEXT2[,LABEL[,GROUP]]"

# Text, or a sequence in which a side may itself be a sequence of fields.
ColumnChoice = str | Sequence[str | int | Sequence[str | int] | None] | None

_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "bar": "|", "pipe": "|"}


class ReadOptions:
    """The arguments of `read`, checked. `columns` holds names or numbers, and may be empty.

    If it is, any `fields` of a trained model are read in place of a guess.
    """

    def __init__(
        self,
        columns: ColumnChoice = None,
        skip_bad_rows: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        header: bool | None = None,
        keep_labels: str | Sequence[str] = (),
        fields: FieldNames | None = None,
    ) -> None:
        self.fields = fields if columns is None else None
        self.columns = [] if columns is None else _listed(columns)
        if columns is not None and not (2 <= len(self.columns) <= 4 and all(self.columns[:2])):
            raise InputError(f"{columns!r} is not two to four columns: write {COLUMNS_FLAG}.")
        self.skip_bad_rows, self.keep_labels = skip_bad_rows, _listed(keep_labels or ())
        self.header = one_of("header", header, (True, False, None))
        self.separator = separator and _SEPARATORS.get(separator.lower(), separator)
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(f'--separator takes one character, or "tab", not {separator!r}.')
        try:
            "a".encode(encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise InputError(
                f"--encoding takes a name such as utf-8, cp1252 or shift_jis, not {encoding!r}."
            ) from None
        self.encoding = encoding and codecs.lookup(encoding).name


def _listed(given: str | Sequence[object]) -> list[str]:
    parts = given.split(",") if isinstance(given, str) else given
    return [
        "+".join(map(str, part)) if isinstance(part, list | tuple) else str(part).strip()
        for part in ("" if part is None else part for part in parts)
    ]
