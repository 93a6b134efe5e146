"""From whatever the user has to train, dev and test splits."""

import functools
import os
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kmatch import console, datasets
from kmatch.data import label_kinds, shuffled_splitting, splitting
from kmatch.data.file_reading import Reading
from kmatch.data.labels import guess_positive_label
from kmatch.data.pairs import Pairs, Splits, check_negatives
from kmatch.data.reading import read_unquoted, read_with_unlabelled
from kmatch.errors import InputError, one_of
from kmatch.tables.field_names import FieldNames
from kmatch.tables.formats.input_file import parquet_parts
from kmatch.tables.read_options import ColumnChoice, ReadOptions

Found = dict[str, Pairs | None]
Splitter = Callable[[Pairs, float, int, int], list[np.ndarray]]

_DOCSTRINGS = "docstrings"
_WITHOUT_PUBLIC_TEST = ("mrpc", "rte", "wnli")
_SPLIT_WORDS = {
    "train": {"train", "training"},
    "dev": {"dev", "val", "valid", "validation", "development", "trial"},
    "test": {"test", "testing"},
}
_DATA_FILE = re.compile(r"\.(csv|tsv|tab|txt|json|jsonl|ndjson|xlsx|parquet)(\.gz)?$")
_FEW_DEV_ROWS = 20


def load(
    source: Any,
    *,
    dev: Any = None,
    test: Any = None,
    columns: ColumnChoice = None,
    negatives: str = "random",
    skip_bad_rows: bool = False,
    seed: int = 0,
    task: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    keep_labels: str | Sequence[str] = (),
    fields: FieldNames | None = None,
) -> Splits:
    """Loads train, dev and test splits, making those that are missing.

    One file is split 80/10/10, class by class, with no pair, swapped pair or group on two sides.

    Args:
        source: A data set's name, a folder of train, dev and test files, one file, a `Pairs` or a
            pandas DataFrame.
        dev: A file, `Pairs` or DataFrame to make choices on. Without one, part of the training
            data is held out.
        test: Likewise, for the final figure. It is held out only when `dev` is too.
        columns: `"TEXT1,TEXT2[,LABEL[,GROUP]]"`, by name or number from 1, to override the guess.
            `+` joins the fields of a record: `"name_a+brand_a,name_b+brand_b,label"`.
        negatives: `"random"` or `"hard"`: how data that holds only matches gets its other class.
        skip_bad_rows: Leaves out rows with an empty text or the wrong number of cells, where the
            default is to stop.
        seed: Decides the split and the negatives of dev and test. Named sets never vary.
        task: `"classes"` or `"score"`. By default, labels are classes unless they are clearly
            scores, as fractions and ratings are.
        encoding: Such as `"cp1252"`. By default it is detected.
        separator: The character between the cells of a text file. By default it is detected.
        header: Whether the file has a row of column names. By default it is detected.
        keep_labels: Classes whose names would otherwise mean "no label", such as `["NA"]`.
        fields: A model's `fields`, to read the columns that it was trained on.

    Example:
        >>> data = kmatch.data.load("docstrings")
        >>> data.labels
        ('0', '1')
    """
    check_negatives(negatives)
    one_of("task", task, (*label_kinds.TASKS, None))
    options = ReadOptions(columns, skip_bad_rows, encoding, separator, header, keep_labels, fields)
    unlabelled: dict[str, Pairs | None] = {}
    readings: dict[str, Reading] = {}

    def get(part: Any, split: str = "train") -> Pairs:
        if not isinstance(part, Pairs):
            part, unlabelled[split], readings[split] = read_with_unlabelled(part, options)
            if split == "train" and columns is None:  # The other splits get the same fields.
                options.fields = part.fields
            return part.replace(negatives=negatives) if part.negatives else part
        if part.labels is None or (part.negatives and negatives == "hard"):
            return part.replace(negatives=negatives)
        return part

    sources = {"dev": dev, "test": test}
    given = {split: part for split, part in sources.items() if part is not None}
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    name = "pairs" if path is None else path.absolute().name
    share, makes_test = 0.1, False
    found: Found
    if is_named := source_is_named(source):
        seed = 0
        if source == _DOCSTRINGS:
            from kmatch.datasets import docstrings

            corpus = Pairs(*docstrings.read(), negatives="random", source=_DOCSTRINGS)
            found, share, makes_test = {"train": get(corpus)}, 0.15, True
            console.note(
                "Using the built-in corpus: the docstrings of this Python's standard library, "
                "each first paragraph against the rest."
            )
        else:
            found = _named_set(source, given)
    elif path is not None and _holds_splits(path):
        found = _folder(path, get, given)
    elif path is not None and not path.exists() and not path.suffix:
        names = ", ".join(sorted([_DOCSTRINGS, *datasets.NAMES]))
        raise InputError(f"{source}: no such file or folder, and not a named set ({names}).")
    else:
        found, makes_test = {"train": get(source)}, True

    found |= {split: get(part, split) for split, part in given.items()}
    train, reading = found["train"], readings.get("train")
    assert train is not None
    if not train:
        raise InputError(f"{train.source or 'The data'}: has no rows.")
    column = reading.columns.get("label", "") if reading else ""
    are_scores = (task or label_kinds.choose_task(train, column)) == "score"
    split = functools.partial(
        _split,
        train if are_scores else _as_matches_if_one_class(train, negatives),
        {split: pairs for split in ("dev", "test") if (pairs := found.get(split)) is not None},
        share=share,
        makes_test=makes_test,
        seed=seed,
        is_task_given=task is not None,
        about=(name, unlabelled.get("train"), reading),
    )
    splitter: Splitter = functools.partial(splitting.split_rows, are_scores=are_scores)
    splits = split(shuffled_splitting.split_rows if is_named else splitter, are_scores)
    if task != "score":
        as_then = functools.partial(split, shuffled_splitting.split_rows, False)
        vars(splits)["_split_as_first_release"] = as_then
    if splits.train.negatives:
        console.caution(
            f"Every row is a match, so {splits.train.negatives} negatives are drawn: "
            "afresh each epoch for training, once for dev and test.",
            # Reading a file with no labels has said so already.
            applies=not (is_named or (reading and train.negatives)),
        )
    elif negatives == "hard":
        console.note("No negatives are drawn, since the data has labels of its own.")
    return splits


def _split(
    train: Pairs,
    given: dict[str, Pairs],
    splitter: Splitter,
    are_scores: bool,
    *,
    share: float,
    makes_test: bool,
    seed: int,
    is_task_given: bool,
    about: tuple[str, Pairs | None, Reading | None],
) -> Splits:
    """Checks the labels of the `given` splits, and holds out those that are missing."""
    labels = () if are_scores else label_kinds.checked_classes(train, is_task_given)
    if are_scores:
        label_kinds.check_scores(train)
    held_out = {name: _with_labels_of(train, labels, pairs, seed) for name, pairs in given.items()}
    if "dev" not in held_out:
        parts = 2 if makes_test and "test" not in held_out else 1
        train, carved = _carve(train, splitter(train, share, parts, seed), parts, seed)
        held_out |= carved
        if are_scores:
            label_kinds.check_scores(train)
    return Splits(train, held_out["dev"], held_out.get("test"), labels, *about)


def stands_for_splits(source: str | os.PathLike[str]) -> bool:
    """Whether `source` is a folder or a data set's name, and not one file."""
    path = Path(source).expanduser()
    return source_is_named(source) or _holds_splits(path) or not (path.exists() or path.suffix)


def source_is_named(source: Any) -> bool:
    """Whether `source` names a data set. A file or a folder of splits by that name comes first."""
    if not isinstance(source, str) or source not in (_DOCSTRINGS, *datasets.NAMES):
        return False
    path = Path(source)
    return not (path.is_file() or (path.is_dir() and _files_for("train", path)))


def _holds_splits(path: Path) -> bool:
    """Whether it is a folder, other than that of one Parquet table's parts."""
    return path.is_dir() and bool(_files_for("train", path) or not parquet_parts(path))


def _named_set(name: str, given: Collection[str]) -> Found:
    def fetch(split: str) -> Pairs | None:
        folder = os.environ.get("KMATCH_DATA")
        if folder and (path := Path(folder, name, f"{split}.tsv.gz").expanduser()).is_file():
            return read_unquoted(path)
        fetched = datasets.fetch(name, split)
        return None if fetched is None else read_unquoted(fetched)

    if name not in _WITHOUT_PUBLIC_TEST:
        return {split: fetch(split) for split in _SPLIT_WORDS if split not in given}
    if "test" in given:
        return {"train": fetch("train"), "dev": fetch("dev")}
    console.note(f"{name} has no public test labels, so its official dev split is the test split.")
    return {"train": fetch("train"), "test": fetch("dev")}


def _folder(folder: Path, get: Callable[[Path, str], Pairs], given: Collection[str]) -> Found:
    found: Found = {}
    for split in _SPLIT_WORDS:
        files = [] if split in given else _files_for(split, folder)
        if len(files) > 1:
            raise InputError(
                f"{folder}: {' and '.join(file.name for file in files)} could each be the {split} "
                "split. Name the training file itself, and the others with --dev and --test."
            )
        if split == "train" and not files:
            raise InputError(f"{folder}: has no training file, such as train.csv.")
        found[split] = get(files[0], split) if files else None
    train, test = found["train"], found["test"]
    if train and test and test.negatives and len(train.label_counts()) > 1:
        console.caution(f"{test.source} has no labels, so it is not used.")
        found["test"] = None
    return found


def _files_for(split: str, folder: Path) -> list[Path]:
    files = {
        path: re.findall(r"[a-z]+", _DATA_FILE.sub("", path.name.lower()))
        for path in sorted(folder.iterdir())
        if _DATA_FILE.search(path.name.lower()) and not path.name.startswith((".", "~$"))
    }
    fitting = [path for path, words in files.items() if _SPLIT_WORDS[split].intersection(words)]
    return [path for path in fitting if len(files[path]) == 1] or fitting


def _as_matches_if_one_class(train: Pairs, negatives: str) -> Pairs:
    names = list(train.label_counts())
    if train.negatives or len(names) != 1 or None in (train.labels or ()):
        return train
    if guess_positive_label([names[0], "?"]) != names[0]:
        return train
    return train.replace(labels=None, negatives=negatives)


def _with_labels_of(train: Pairs, labels: tuple[str, ...], pairs: Pairs, seed: int) -> Pairs:
    """A given dev or test set, with its negatives drawn and its labels spelled as in training."""
    if not pairs:
        raise InputError(f"{pairs.source or 'A dev or test set'}: has no rows.")
    if pairs.negatives:
        if not train.negatives:
            raise InputError(
                f"{pairs.source or 'A dev or test set'}: has no labels, though the training data "
                "has. Add a label column, or name it with --columns TEXT1,TEXT2,LABEL."
            )
        return pairs.for_epoch(0, seed)
    if not labels:
        pairs.scores()  # Names the line of any that is not a number.
        return pairs
    names: Sequence[str] = labels
    if train.negatives:
        own = list(pairs.label_counts())
        if positive := guess_positive_label(own):
            names = sorted(own, key=lambda name: name == positive)
        elif len(own) == 1 and guess_positive_label([own[0], "?"]) == own[0]:
            return pairs.replace(labels=None, negatives=train.negatives).for_epoch(0, seed)
    ids = pairs.label_ids(names).tolist()
    return pairs.replace(labels=[labels[place] if place >= 0 else None for place in ids])


def _carve(
    pairs: Pairs, rows_by_split: list[np.ndarray], parts: int, seed: int
) -> tuple[Pairs, dict[str, Pairs]]:
    train_rows, *held_out = rows_by_split
    carved = {
        split: _with_negatives(pairs, rows, seed)
        for split, rows in zip(("dev", "test"), held_out, strict=False)
    }
    sizes = " and ".join(
        f"{len(rows):,} for {split}" for split, rows in zip(carved, held_out, strict=True)
    )
    console.note(f"Of {len(pairs):,} rows, held out {sizes}.")
    if len(held_out) < parts:
        console.caution("That leaves too few for a test split.")
    if len(carved["dev"]) < _FEW_DEV_ROWS:
        console.note("So few rows give figures that mean little: aim for 1,000 pairs or more.")
    return pairs.take(train_rows), carved


def _with_negatives(pairs: Pairs, rows: np.ndarray, seed: int) -> Pairs:
    try:
        return pairs.take(rows).for_epoch(0, seed)
    except InputError:
        console.caution(
            "Too few matches are held out to draw negatives among: drawing from all rows."
        )
        return pairs.for_epoch(0, seed).take(np.stack([2 * rows, 2 * rows + 1], axis=1).ravel())
