"""`kmatch.index`, `kmatch.load_index`, `kmatch.add` and `kmatch.remove`."""

import functools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypedDict

from kmatch import console, runtime
from kmatch.api import models
from kmatch.errors import InputError
from kmatch.matching.first_stage import FirstStage
from kmatch.matching.search.embedder import Embedder
from kmatch.matching.search.index import Index
from kmatch.matching.search.models import Pretrained, SearchModel, Trained
from kmatch.matching.search.new_rows import first_rows, more_rows, read_fields
from kmatch.matching.trained_model import TrainedModel
from kmatch.store import index as index_file
from kmatch.store import names
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.records import Fields, read_records
from kmatch.text.languages import Sample
from kmatch.text.vectors import AUTO, is_model_folder, is_on_hub

_SHOWN_IDS = 5


class IndexChange(TypedDict):
    """How many rows `kmatch.add` or `kmatch.remove` added, replaced and removed, and now leaves."""

    added: int
    replaced: int
    removed: int
    rows: int


def index(
    *sources: Any,
    model: "models.ModelSource | None" = None,
    table: Any = None,
    out: str | os.PathLike[str] | None = None,
    columns: Fields = None,
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
) -> Index:
    """Prepares a table for searching. It needs no model.

    Args:
        *sources: `table`, or `model, table`, or `model, table, out`.
        model: A run folder, a `.keras` file, a loaded model, or as `hf://NAME` or a folder a
            sentence-embedding model or a reranker.
        table: A file, a DataFrame, or a list of texts or dicts.
        out: A file to save the index in, with its rows and its model.
        columns: The fields to search, as in `"title+body"`. By default, those that the model was
            trained on, or else a guess. Results carry all the columns.
        skip_bad_rows: Leaves out rows with the wrong number of cells.
        encoding: The file's encoding. By default it is detected, as are the next two.
        separator: What stands between its cells.
        header: Whether its first row names the columns.

    Example:
        >>> faq = kmatch.index("faq.csv", out="faq.index")
        >>> faq.search("I lost my card")[0]["row"]["answer"]
    """
    model, table, out = _arguments(sources, model, table, out)
    if out is not None:
        index_file.check_destination(Path(out).expanduser())
    trained = None if model is None or _is_embedder(model) else models.open_model(model)
    options = ReadOptions(
        skip_bad_rows=skip_bad_rows, encoding=encoding, separator=separator, header=header
    )
    rows = [
        first_rows(*read_fields(table, columns, trained.fields[::-1] if trained else (), options))
    ]
    if trained:
        opened: SearchModel = Trained(trained).with_stage(trained.load_first_stage(rows[0].texts))
    else:
        opened = _pretrained(model, rows[0].texts)
    built = Index.build(opened, rows.pop())  # No name here holds the rows, so it can free them.
    if out is not None:
        built.save(out)
    return built


def load_index(path: str | os.PathLike[str]) -> Index:
    """Loads an index that `kmatch.index` or `kmatch index` saved. It needs no other file."""
    path = Path(path).expanduser()
    with console.progress("Loading the index"):
        stored = index_file.read(path)
        return Index.from_stored(_stored_model(stored, path), stored, path)


def add(
    index: str | os.PathLike[str],
    table: Any,
    *,
    columns: Fields = None,
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
) -> IndexChange:
    """Adds rows to an index's file, and encodes no others. A row whose id is there replaces it.

    Args:
        index: The file.
        table: A file, a DataFrame, or a list of texts or dicts. If the index's rows have no column
            of ids, the new ones are numbered on from the last.
        columns: The fields to search. By default, those of the index.
        skip_bad_rows: Leaves out rows with the wrong number of cells.
        encoding: The table's encoding. By default it is detected, as are the next two.
        separator: What stands between its cells.
        header: Whether its first row names the columns.
    """
    path = Path(index).expanduser()
    index_file.check_source(path)
    with index_file.locked(path):
        old = load_index(path)
        records = read_records(
            table,
            columns,
            preferred=[old.corpus.rows.schema.fields],
            every_field=False,
            skip_bad_rows=skip_bad_rows,
            encoding=encoding,
            separator=separator,
            header=header,
        )
        rows = more_rows(old.corpus.rows.schema, records)
        new = old.adding(rows)
        new.write(path)
    was_there, is_there = (each.corpus.rows.has(rows.ids) for each in (old, new))
    return IndexChange(
        added=int(sum(is_there & ~was_there)),
        replaced=int(sum(is_there & was_there)),
        removed=int(sum(was_there & ~is_there)),
        rows=len(new),
    )


def remove(index: str | os.PathLike[str], ids: str | int | Iterable[str | int]) -> IndexChange:
    """Removes rows from an index's file, with their text. If an id is not there, nothing changes.

    Args:
        index: The file.
        ids: One row's id, or several.
    """
    wanted = [str(each).strip() for each in ([ids] if isinstance(ids, str | int) else ids)]
    path = Path(index).expanduser()
    index_file.check_source(path)
    with index_file.locked(path):
        old = load_index(path)
        are_there = old.corpus.rows.has(wanted)
        if unknown := [f'"{x[:80]}"' for x, has in zip(wanted, are_there, strict=True) if not has]:
            listed = ", ".join(unknown[:_SHOWN_IDS]) + ", ..." * (len(unknown) > _SHOWN_IDS)
            raise InputError(f"{path}: has no row with the id {listed}. Nothing was removed.")
        new = old.without(wanted)
        new.write(path)
    return IndexChange(added=0, replaced=0, removed=len(old) - len(new), rows=len(new))


def _arguments(sources: Sequence[Any], model: Any, table: Any, out: Any) -> tuple[Any, Any, Any]:
    """The model, the table and the file, from those that were given by position and by name."""
    given = {"model": model, "table": table, "out": out}
    missing = [name for name, value in given.items() if value is None]
    if len(sources) == 1 and table is None:
        missing = ["table"]
    given.update(zip(missing, sources, strict=False))
    if len(sources) > len(missing) or given["table"] is None:
        raise InputError("Give one table, after a run if you have one.")
    if isinstance(given["table"], str | os.PathLike) and Path(given["table"]).suffix == ".index":
        raise InputError(f"{given['table']}: stands where the table goes. Name it with --out.")
    return given["model"], given["table"], given["out"]


def _is_embedder(model: Any) -> bool:
    """Whether it is a pretrained model that has no head for scoring pairs."""
    if not (isinstance(model, str | os.PathLike) and (is_on_hub(model) or is_model_folder(model))):
        return False
    with runtime.explaining_missing_packages():
        from kmatch.hub.preset import Preset

    kinds = Preset(model).json("config.json").get("architectures") or ()
    return not any(str(kind).endswith("ForSequenceClassification") for kind in kinds)


def _pretrained(embedder: Any, texts: Sequence[str]) -> Pretrained:
    if embedder is None:
        from kmatch.hub.pretrained import subwords_for

        try:
            _, rules, pieces = subwords_for(texts, AUTO)
        except runtime.NotInstalledError:
            console.warn(
                "The pretrained vectors take TensorFlow to work out, so this index matches by "
                "spelling alone, which is less accurate. One that the full kmatch builds also "
                "knows meanings, and is searched and served without TensorFlow too."
            )
            rules, pieces = Sample(texts).rules(), None
        return Pretrained(FirstStage.untrained(rules, pieces))
    runtime.import_tensorflow_quietly()
    from kmatch.exporting.embedder import embedder_of

    return Pretrained(FirstStage.untrained(Sample(texts).rules(), None), embedder_of(embedder))


def _stored_model(stored: index_file.StoredIndex, path: Path) -> SearchModel:
    files = stored.model_files
    if stored.is_trained:
        load_reranker = functools.partial(models.reranker_of_index, files, path)
        return Trained(TrainedModel.from_stored(stored.first_stage, load_reranker))
    try:
        embedder = Embedder(files) if names.EMBEDDER in files else None
    except MemoryError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no narrower class.
        raise InputError(
            f"{path}: its embedder is damaged ({error!s:.120}). {index_file.REMEDY}"
        ) from error
    return Pretrained(FirstStage.from_stored(stored.first_stage), embedder)
