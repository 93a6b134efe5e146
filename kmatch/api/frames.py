"""Results as the kind of table that was given: pandas's, polars's, Arrow's or Dask's."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from kmatch.matching.records import dask_workers
from kmatch.matching.records.summary import JobSummary
from kmatch.tables.column_names import beside
from kmatch.tables.formats.dataframe import is_dask, is_frame, is_pandas, is_polars
from kmatch.tables.records import Records

if TYPE_CHECKING:
    import dask.dataframe
    import pandas
    import polars
    import pyarrow

Frame: TypeAlias = "pandas.DataFrame | polars.DataFrame | pyarrow.Table | dask.dataframe.DataFrame"


def computed(table: Any, scheduler: "dask_workers.Scheduler | None") -> Any:
    """A Dask DataFrame as pandas's, and anything else as it is.

    It is computed just once, since Dask may give the rows in another order the next time.
    """
    if not is_dask(table):
        return table
    with dask_workers.client_of(scheduler) as client:
        return table.compute(scheduler=client)


def in_partitions_like(tables: Sequence[Any], result: Any) -> Frame:
    """A pandas result as Dask's, if any of the tables was."""
    if (like := next(filter(is_dask, tables), None)) is None or not is_pandas(result):
        return result
    import dask.dataframe

    with dask.config.set({"dataframe.convert-string": False}):
        frame = dask.dataframe.from_pandas(result, npartitions=like.npartitions, sort=False)
    frame.attrs = result.attrs
    return frame


def with_columns(frame: Any, added: Mapping[str, list[Any]], summary: JobSummary) -> Frame:
    """A copy of `frame` with more columns. Its own of the same names are renamed."""
    names = list(frame.columns if is_pandas(frame) or is_polars(frame) else frame.schema.names)
    renamed = beside(names, list(added)) if set(added) & set(names) else names
    if is_pandas(frame):
        frame = frame if renamed is names else frame.set_axis(renamed, axis="columns")
        return _with_summary(frame.assign(**added), summary)
    own = frame.get_columns() if is_polars(frame) else frame.columns
    return new_frame(frame, [*renamed, *added], [*own, *added.values()], summary)


def new_frame(like: Any, names: list[str], columns: list[Any], summary: JobSummary) -> Frame:
    """A table of the same library as `like`."""
    if is_pandas(like):
        import pandas

        return _with_summary(pandas.DataFrame(dict(zip(names, columns, strict=True))), summary)
    if is_polars(like):
        import polars

        return _with_summary(polars.DataFrame(dict(zip(names, columns, strict=True))), summary)
    import pyarrow

    metadata = {"summary": json.dumps(dataclasses.asdict(summary))}
    return pyarrow.table(columns, names=names, metadata=metadata)


def own_ids(source: Any, table: Records, positions: np.ndarray, like: Any) -> Any:
    """Some rows' ids with the type that `source` gives them, so that they can be joined to it."""
    if table.id_column is None:
        return np.array(table.ids, np.int64)[positions]
    if not is_frame(source):
        return np.array(table.ids)[positions]
    if is_pandas(source):
        names = [str(name) for name in source.columns]
        is_column = table.id_column in names
        ids = source.iloc[:, names.index(table.id_column)] if is_column else source.index
        ids = ids.array[positions]
    else:
        column = source[table.id_column]
        ids = column.gather(positions) if is_polars(source) else column.take(positions)
    is_same_library = (is_pandas(source), is_polars(source)) == (is_pandas(like), is_polars(like))
    return ids if is_same_library else np.asarray(ids).tolist()


def _with_summary(frame: Any, summary: JobSummary) -> Any:
    frame.attrs = {**getattr(frame, "attrs", {}), "summary": dataclasses.asdict(summary)}
    return frame
