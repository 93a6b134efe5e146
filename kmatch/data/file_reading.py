"""The record of how a file was read."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Reading:
    """How a file was read. `dataclasses.asdict` makes it JSON.

    Attributes:
        columns: The column that fills each of `text1`, `text2`, `label` and `group`, if any does.
            A record's columns are joined by `+`. A shape has roles of its own, such as `negative`.
        fields: The columns of `text1` and of `text2`, in the order that they are joined.
        left_out: For each reason, `{"rows": how many, "first_line": where}`.
        shape: What a row holds, if not one pair.
    """

    source: str
    format: str
    gzipped: bool
    encoding: str | None
    header: bool
    columns: dict[str, str]
    unused_columns: list[str]
    left_out: dict[str, dict[str, int]]
    separator: str | None = None
    quoted: bool | None = None
    sheet: str | None = None
    fields: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    shape: str | None = None
