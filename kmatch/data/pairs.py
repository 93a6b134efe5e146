"""Pairs of texts, with their labels and groups."""

import dataclasses
import functools
import hashlib
import json
import numbers
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any, Self

import numpy as np

from kmatch.data.file_reading import Reading
from kmatch.data.labels import MATCH, NO_MATCH, ordered
from kmatch.data.negatives import NegativeSampler
from kmatch.errors import InputError
from kmatch.tables.cell_text import cell_text, is_null
from kmatch.tables.cell_values import is_number, label_key, number, truth
from kmatch.tables.field_names import FieldNames
from kmatch.tables.read_options import ColumnChoice
from kmatch.tables.table import place_name

NEGATIVES = ("random", "hard")
_UNDRAWN = (
    "Pairs whose negatives are still to be drawn cannot {}. Draw them with `for_epoch(0, 0)`, or "
    "if the rows are not matches, use `replace(labels=None, negatives=None)`."
)
# Stands in for the logarithm of zero, which would make a loss NaN.
_LEAST_LOGIT = -1e4


class Pairs:
    """Pairs of texts, with their labels and groups. Immutable.

    Args:
        texts1: The premise, question or title of each pair.
        texts2: The other text of each pair.
        labels: Each pair's class or score, or None for a pair that has none. Numbers and booleans
            become text: `1`, `1.0` and `"1"` are the class `"1"`.
        groups: What ties rows together, such as a question's id. Ranking figures go by group.
        negatives: `"random"` or `"hard"` when every row is a match, so that training has to draw
            pairs that are not. Hard ones share many words with `text1`.
        teacher_logits: For `Distillation`, `[pairs, classes]` logits or log probabilities, in the
            order of the model's labels. A row of NaN means that the pair has none.
        source: The file that errors should name.
        lines: Each pair's line in that file.
        fields: The columns that they were read from. A model that is trained on them keeps these.

    Example:
        >>> pairs = Pairs(["A dog runs."], ["An animal moves."], ["entailment"])
        >>> pairs.label_counts()
        {'entailment': 1}
    """

    texts1: tuple[str, ...]
    texts2: tuple[str, ...]
    labels: tuple[str | None, ...] | None
    groups: tuple[str, ...] | None
    negatives: str | None
    teacher_logits: np.ndarray | None
    source: str | None
    lines: np.ndarray | None
    fields: FieldNames | None

    def __init__(
        self,
        texts1: Iterable[Any],
        texts2: Iterable[Any],
        labels: Iterable[Any] | None = None,
        groups: Iterable[Any] | None = None,
        *,
        negatives: str | None = None,
        teacher_logits: Any = None,
        source: str | None = None,
        lines: Sequence[int] | np.ndarray | None = None,
        fields: FieldNames | None = None,
    ) -> None:
        columns: dict[str, Any] = {
            "texts1": _texts(texts1, "texts1"),
            "texts2": _texts(texts2, "texts2"),
            "labels": None if labels is None else _names(labels, "labels"),
            "groups": None if groups is None else _names(groups, "groups"),
            "teacher_logits": None if teacher_logits is None else _logits(teacher_logits),
            "lines": None if lines is None else np.array(lines, np.int64),
        }
        sizes = {name: len(column) for name, column in columns.items() if column is not None}
        if len(set(sizes.values())) > 1:
            found = ", ".join(f"{name} has {size:,}" for name, size in sizes.items())
            raise InputError(f"Each pair needs one of everything, but {found}.")
        vars(self).update(
            columns, negatives=negatives, source=source and str(source), fields=fields
        )
        if self.lines is not None:
            self.lines.flags.writeable = False
        if self.groups is not None and None in self.groups:
            raise InputError(f"{self.where(self.groups.index(None))}: the group is missing.")
        if negatives is not None:
            check_negatives(negatives)
            if teacher_logits is not None:
                raise InputError(_UNDRAWN.format("have teacher_logits"))
            if set(self.labels or ()) - {MATCH}:
                raise InputError("Negatives are drawn only for pairs with no labels: all matches.")
            vars(self).update(labels=(MATCH,) * len(self))

    @classmethod
    def from_dataframe(cls, frame: Any, columns: ColumnChoice = None) -> Self:
        """Reads a pandas DataFrame, choosing its columns as `kmatch.data.read` does."""
        from kmatch.data.reading import read

        return cls(**read(frame, columns=columns)._fields())

    def __setattr__(self, name: str, value: object) -> None:
        raise dataclasses.FrozenInstanceError(f"Pairs cannot be changed: cannot set {name!r}.")

    def __len__(self) -> int:
        return len(self.texts1)

    def __add__(self, other: "Pairs") -> "Pairs":
        """These rows, then the other's. Groups are kept if both have them."""
        if not isinstance(other, Pairs):
            return NotImplemented
        if self.negatives != other.negatives:
            raise InputError(_UNDRAWN.format("be joined to others"))
        labels = [each.labels or (None,) * len(each) for each in (self, other)]
        logits = [each.teacher_logits for each in (self, other) if each.teacher_logits is not None]
        if len(logits) == 1:
            raise InputError("Only one part has teacher_logits. Join the pairs, then add them.")
        return Pairs(
            self.texts1 + other.texts1,
            self.texts2 + other.texts2,
            None if self.labels is other.labels is None else labels[0] + labels[1],
            None if self.groups is None or other.groups is None else self.groups + other.groups,
            negatives=self.negatives,
            teacher_logits=np.concatenate(logits) if logits else None,
            fields=self.fields or other.fields,
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pairs) and self.fingerprint() == other.fingerprint()

    def __hash__(self) -> int:
        return hash(self.fingerprint())

    def __repr__(self) -> str:
        return f"<Pairs: {len(self):,} rows, labels {self.label_counts()}>"

    def take(self, indices: Iterable[int] | slice) -> "Pairs":
        """The given rows, in the given order. A boolean mask or a slice works too."""
        if not isinstance(indices, slice | np.ndarray):
            indices = list(indices)
        rows = np.arange(len(self))[indices]
        chosen = rows.tolist()
        fields = self._fields()
        for name in ("texts1", "texts2", "labels", "groups"):
            if fields[name] is not None:
                fields[name] = tuple(map(fields[name].__getitem__, chosen))
        if self.teacher_logits is not None:
            fields["teacher_logits"] = self.teacher_logits[rows]
        # Rows of plain lists keep their first numbers, so errors still point at the user's list.
        fields["lines"] = rows + 1 if self.lines is None else self.lines[rows]
        return Pairs(**fields)

    def replace(self, **fields: Any) -> "Pairs":
        """A copy with some of the constructor's arguments changed."""
        return Pairs(**self._fields() | fields)

    def where(self, row: int) -> str:
        """Names row `row` (from 0) for a message: `pairs.csv, line 812`, or `row 3` (from 1)."""
        line = row + 1 if self.lines is None else self.lines[row]
        if self.source is None:
            return f"row {line}"
        return f"{self.source}, {place_name(self.source)} {line}"

    def label_ids(self, names: Sequence[str]) -> np.ndarray:
        """Each label's place in `names`, however it is spelled; -1 for a row with no label."""
        if self.labels is None:
            return np.full(len(self), -1, np.int32)
        exact = {name: place for place, name in enumerate(names)}
        loose = {label_key(name): place for place, name in enumerate(names)}
        # A file may say yes and no where the training data said 1 and 0.
        truths = {truth(name): place for place, name in enumerate(names[:3])}
        truths = truths if truths.keys() == {True, False} and len(names) == 2 else {}
        ids: dict[str | None, int] = {None: -1}
        for label in dict.fromkeys(self.labels):
            if label is None:
                continue
            place = exact.get(label, loose.get(label_key(label), truths.get(truth(label))))
            if place is None:
                raise InputError(
                    f"{self.where(self.labels.index(label))}: "
                    f'label "{label[:80]}" is not one of {", ".join(names)}.'
                )
            ids[label] = place
        return np.fromiter(map(ids.__getitem__, self.labels), np.int32, len(self))

    def scores(self) -> np.ndarray:
        """Each label as a float64; NaN for a row with no label."""
        labels = self.labels or (None,) * len(self)
        values: dict[str | None, float] = {None: np.nan}
        for label in filter(None, dict.fromkeys(labels)):
            if not is_number(label.strip()):
                raise InputError(
                    f'{self.where(labels.index(label))}: score "{label[:80]}" is not a number.'
                )
            values[label] = number(label)
        return np.fromiter(map(values.__getitem__, labels), np.float64, len(self))

    def label_counts(self) -> dict[str, int]:
        """The number of rows in each class, in order of name."""
        counts = Counter(self.labels or ())
        return {name: counts[name] for name in ordered(filter(None, counts))}

    def fingerprint(self) -> str:
        """A hash of the content. Where the pairs came from makes no difference."""
        return self._fingerprint

    def for_epoch(self, epoch: int, seed: int) -> "Pairs":
        """The rows to train on: these, or each match followed by a freshly drawn negative."""
        if self.negatives is None:
            return self
        others = self._sampler.draw(np.random.default_rng([seed % 2**64, epoch]))
        if (others < 0).any():
            raise InputError(
                f"{self.where(int(others.argmin()))}: no negative can be drawn, because this text1 "
                f"matches every text2 of its {len(self):,} rows. Add rows, or a label column."
            )
        doubled = self.take(np.repeat(np.arange(len(self)), 2))
        texts2 = list(doubled.texts2)
        texts2[1::2] = map(self.texts2.__getitem__, others.tolist())
        return doubled.replace(texts2=texts2, labels=(MATCH, NO_MATCH) * len(self), negatives=None)

    def _fields(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @functools.cached_property
    def _sampler(self) -> NegativeSampler:
        return NegativeSampler(self.texts1, self.texts2, hard=self.negatives == "hard")

    @functools.cached_property
    def _fingerprint(self) -> str:
        digest = hashlib.sha256(str(self.negatives).encode())
        for field in (self.texts1, self.texts2, self.labels or (), self.groups or ()):
            digest.update(b"|")
            for start in range(0, len(field), 1024):
                digest.update(json.dumps(field[start : start + 1024]).encode())
        if self.teacher_logits is not None:
            digest.update(self.teacher_logits.tobytes())
        return digest.hexdigest()


@dataclasses.dataclass(frozen=True)
class Splits:
    """Data ready to train on.

    Attributes:
        train: What the model learns from.
        dev: What choices are made on. Negatives, if drawn, are already there and fixed.
        test: What gives the final figure, likewise; None when there is none.
        labels: The names of the classes, in the order of a model's outputs. Empty for scores.
        name: The data set's name, or the file's.
        unlabelled: The training file's rows that have no label. Only a teacher can use them.
        reading: How the training file was read; None for a named set or `Pairs`.
    """

    train: Pairs
    dev: Pairs
    test: Pairs | None
    labels: tuple[str, ...]
    name: str
    unlabelled: Pairs | None = None
    reading: Reading | None = dataclasses.field(default=None, compare=False, repr=False)
    # Not an argument, so that a copy with other rows does not inherit it.
    _split_as_first_release: "Callable[[], Splits] | None" = dataclasses.field(
        default=None, init=False, compare=False, repr=False
    )

    @property
    def task(self) -> str:
        """What the labels are: `"classes"` or `"score"`."""
        return "classes" if self.labels else "score"

    @functools.cached_property
    def scale(self) -> tuple[float, float] | None:
        """The lowest and the highest training score; None for classes."""
        if self.labels:
            return None
        scores = self.train.scores()
        return float(np.nanmin(scores)), float(np.nanmax(scores))

    def as_first_release(self) -> "Splits":
        """The same rows as kmatch 0.1 split them. Only for runs that it stored."""
        return self._split_as_first_release() if self._split_as_first_release else self


def check_negatives(negatives: str) -> None:
    """Refuses an unknown way to draw negatives."""
    if negatives not in NEGATIVES:
        raise InputError(f'negatives is "random" or "hard", not {negatives!r}.')


def _logits(field: Any) -> np.ndarray:
    try:
        logits = np.maximum(np.asarray(field, np.float32), _LEAST_LOGIT)
    except (TypeError, ValueError):
        raise InputError("teacher_logits must be a table of numbers.") from None
    if logits.ndim != 2 or logits.shape[1] < 2:
        raise InputError(f"teacher_logits needs a column a class, but has shape {logits.shape}.")
    if len(bad := np.flatnonzero(~(np.isfinite(logits).all(1) | np.isnan(logits).all(1)))):
        raise InputError(f"teacher_logits, row {bad[0] + 1}: must be all numbers, or all NaN.")
    logits.flags.writeable = False
    return logits


def _values(field: Any, name: str) -> tuple[Any, ...]:
    if hasattr(field, "numpy"):
        field = field.numpy()
    if getattr(field, "ndim", 1) == 2 and field.shape[1] == 1:
        field = np.asarray(field)[:, 0]
    if isinstance(field, str | bytes):
        raise InputError(f"{name} is a single string: put it in a list.")
    if getattr(field, "ndim", 1) != 1:
        raise InputError(f"{name} needs one value a pair, but has shape {tuple(field.shape)}.")
    if isinstance(field, Set | Mapping) or not isinstance(field, Iterable):
        raise InputError(f"{name} has to be a list, not {type(field).__name__}.")
    return tuple(field.tolist() if hasattr(field, "tolist") else field)


def _texts(field: Any, name: str) -> tuple[str, ...]:
    values = _values(field, name)
    if set(map(type, values)) <= {str}:
        return values
    return tuple(_text(value, f"{name}, row {row}") for row, value in enumerate(values, 1))


def _text(value: Any, where: str) -> str:
    if isinstance(value, str):
        return str(value)
    if not isinstance(value, bytes):
        raise InputError(f"{where}: {value!r:.80} is not text.")
    try:
        return value.decode()
    except UnicodeDecodeError:
        raise InputError(f"{where}: the bytes are not UTF-8. Decode them first.") from None


def _names(field: Any, name: str) -> tuple[str | None, ...]:
    values = _values(field, name)
    if set(map(type, values)) <= {str, type(None)} and "" not in values:
        return values
    known: dict[str | None, str | None] = {}
    names = (_name(value, name, row) for row, value in enumerate(values, 1))
    return tuple(known.setdefault(found, found) for found in names)


def _name(value: Any, field: str, row: int) -> str | None:
    if isinstance(value, np.generic):
        value = value.item()
    if is_null(value) or isinstance(value, numbers.Number):
        return cell_text(value) or None
    return _text(value, f"{field}, row {row}") or None
