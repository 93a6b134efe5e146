"""Says how a file was read, and what was left out."""

from collections import Counter, defaultdict

from kmatch import console
from kmatch.data.columns import used_columns
from kmatch.data.file_reading import Reading
from kmatch.data.layout import Layout
from kmatch.data.pairs import Pairs
from kmatch.tables.cell_values import is_number
from kmatch.tables.table import Table

_SEPARATORS = {";": "semicolons", "|": "bars"}
_FEW_CLASSES = 20


def describe(layout: Layout) -> Reading:
    """How a table is read, and what its latest pass left out."""
    table, roles, shape = layout
    names = {role: [table.names[place] for place in places] for role, places in roles.items()}
    used = used_columns(roles)
    return Reading(
        source=table.name,
        format=table.grid.format,
        gzipped=bool(table.source and table.source.gzipped),
        encoding=table.source.encoding if table.source else None,
        header=table.has_header,
        columns={role: "+".join(columns) for role, columns in names.items()},
        fields={role: names[role] for role in names if role not in ("label", "group")},
        unused_columns=[name for place, name in enumerate(table.names) if place not in used],
        left_out=table.left_out,
        shape=shape.name if shape else None,
        **table.grid.details,
    )


def summary(reading: Reading) -> str:
    """The format and the columns, in a line."""
    form = reading.format
    if reading.separator in _SEPARATORS:
        form += f" with {_SEPARATORS[reading.separator]}"
    if reading.quoted and reading.separator == "\t":
        form += " with quoted cells"
    form += f' sheet "{reading.sheet}"' if reading.sheet else ""
    form += f", {reading.shape}" if reading.shape else ""
    form += "" if reading.header else ", no header (if it has one: --header)"
    roles = ", ".join(
        role if role == name else f"{role} = {_quoted(reading.fields.get(role, [name]), ' + ')}"
        for role, name in reading.columns.items()
    )
    unused = [name[:40] for name in reading.unused_columns]
    more = f" and {len(unused) - 20:,} more" if unused[20:] else ""
    not_used = f" Not used: {', '.join(unused[:20])}{more}." if unused else ""
    return f"{form}. Columns: {roles}.{not_used}"


def note_merged(table: Table, names: dict[str, str]) -> None:
    """Says which cells were read as another class than they spell."""
    merged = defaultdict(list)
    for cell, name in names.items():
        merged[name].append(cell)
    said = [
        f'{_quoted(cells[:8], ", ")} as "{name[:40]}"'
        for name, cells in merged.items()
        if cells[1:] or (cells != [name] and not is_number(cells[0]))
    ]
    if said and len(merged) <= _FEW_CLASSES:
        console.caution(f"{table.name}: merged labels, reading {'; '.join(said)}.")


def warn_of_odd_labels(pairs: Pairs) -> None:
    """Points at a label that is more likely a slip than a class."""
    counts = Counter(filter(None, pairs.labels or ()))
    if len(counts) > _FEW_CLASSES:
        return
    numeric = sum(count for name, count in counts.items() if is_number(name))
    odd = [
        name
        for name, count in counts.items()
        if (count == 1 or count < len(pairs) / 2000)
        and (len(pairs) >= 15 * len(counts) or (numeric > len(pairs) / 2 and not is_number(name)))
    ]
    for name in odd[:3]:
        console.warn(
            f'{pairs.where((pairs.labels or ()).index(name))}: label "{name[:80]}" is on only '
            f"{counts[name]} of {len(pairs):,} rows. Is it a slip?"
        )


def _quoted(names: list[str] | tuple[str, ...], joiner: str) -> str:
    return joiner.join(f'"{name[:40]}"' for name in names)
