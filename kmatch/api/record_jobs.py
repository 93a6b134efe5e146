"""What `link` and `dedupe` share: from the user's files and options to a solved job."""

import dataclasses
import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, Self, TypeAlias, TypeVar

import numpy as np

from kmatch import console
from kmatch.api import models
from kmatch.api.page_files import check_page, write_page
from kmatch.data.id_pairs import REVIEW_COLUMNS, read_labelled_pairs
from kmatch.data.previous import read_previous
from kmatch.data.truth import read_truth
from kmatch.errors import InputError
from kmatch.matching.records import dask_workers, memory, parallel
from kmatch.matching.records.golden import GOLDEN_COLUMNS, write_golden
from kmatch.matching.records.job import Guidance, Job
from kmatch.matching.records.lasting_ids import lasting_ids
from kmatch.matching.records.review_file import REVIEW_SIZE, ReviewFile
from kmatch.matching.records.rules import Labels
from kmatch.matching.records.solution import Clustering, Solution
from kmatch.matching.records.summary import JobSummary, summarise
from kmatch.matching.records.trained import start_and_evidence
from kmatch.matching.review.pages import result_page
from kmatch.matching.review.row_view import RowView
from kmatch.matching.trained_model import TrainedModel
from kmatch.store import labels as stored_labels
from kmatch.store import names, runs
from kmatch.tables.output_paths import check_output, format_of, is_same_file
from kmatch.tables.records import Fields, Records, read_records, share_a_key, two_sides
from kmatch.training.own_files import check_file

Location: TypeAlias = str | os.PathLike[str]
Row = TypeVar("Row")


class Result(list[Row], Generic[Row]):
    """The rows that `link` or `dedupe` returns: a list, which also has a `summary`."""

    def __init__(self, rows: Iterable[Row], summary: JobSummary) -> None:
        super().__init__(rows)
        self.summary = summary


@dataclasses.dataclass(frozen=True)
class JobOptions:
    """The options of `link` and `dedupe`, which describe them."""

    model: "models.ModelSource | None" = None
    out: Location | None = None
    report: Location | None = None
    golden: Location | None = None
    previous: Any = None
    labels: Any = None
    must_agree: str | Sequence[str] | None = None
    threshold: float | None = None
    truth: Any = None
    review: Location | None = None
    review_size: int = REVIEW_SIZE
    columns: str | Sequence[Fields] | None = None
    one_to_one: bool = False
    scheduler: "dask_workers.Scheduler | None" = None
    skip_bad_rows: bool = False
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None

    @classmethod
    def given_in(cls, arguments: Mapping[str, Any]) -> Self:
        """The options among a call's `locals()`."""
        names = {field.name for field in dataclasses.fields(cls)}
        return cls(**{name: arguments[name] for name in names & arguments.keys()})

    @property
    def writes_parts(self) -> bool:
        """Whether `out` is a folder of Parquet files, as a cluster's other jobs would write."""
        is_parquet = self.out is not None and format_of(self.out) == "parquet"
        return is_parquet and self.scheduler is not None

    @property
    def label_sources(self) -> list[Any]:
        """`labels` may be one source or a list of them, and a list of pairs is one source."""
        if self.labels is None:
            return []
        is_list = isinstance(self.labels, list | tuple)
        is_many = is_list and not any(isinstance(x, list | tuple | dict) for x in self.labels)
        return list(self.labels) if is_many else [self.labels]


@dataclasses.dataclass(frozen=True)
class SolvedJob:
    """A job with its result. `cluster_ids` has each row's, if the job is to deduplicate."""

    job: Job
    solution: Solution
    summary: JobSummary
    cluster_ids: np.ndarray | None = None


def model_and_tables(
    sources: Sequence[Any], model: Any, named: dict[str, Any]
) -> tuple[Any, list[Any]]:
    """Tells the optional model from the tables that follow it, or that were given by name."""
    missing = [name for name, table in named.items() if table is None]
    if model is None and len(sources) == len(missing) + 1:
        model, *sources = sources
    if len(sources) != len(missing):
        wanted = "one table" if len(named) == 1 else "two tables"
        raise InputError(f"Give {wanted}, after a run if you have one.")
    return model, list((named | dict(zip(missing, sources, strict=True))).values())


def model_and_either(sources: Sequence[Any], model: Any) -> tuple[Any, list[Any]]:
    """The same for a command that takes one table or two."""
    if model is None and len(sources) > 1 and models.is_model(sources[0]):
        model, *sources = sources
    if len(sources) not in (1, 2):
        raise InputError("Give one table or two, after a run if you have one.")
    return model, list(sources)


def run_job(tables: Sequence[Any], options: JobOptions, out_columns: Sequence[str]) -> SolvedJob:
    """Checks the files that will be written, solves the job, and writes all but `out`."""
    _check_outputs(tables, options, out_columns)
    review = None if options.review is None else ReviewFile(options.review, options.review_size)
    with dask_workers.connected(options.scheduler) as workers:
        job = open_job(tables, options)
        labels = read_labels(job, options.label_sources, options.skip_bad_rows)
        entities = None if options.truth is None else read_truth(options.truth, job.tables)
        previous = None
        if options.previous is not None:
            previous = read_previous(options.previous, job.tables[0])
        with parallel.on(workers):
            solution = job.solve(labels)

    with parallel.stage("Deciding", job.is_large):
        summary = summarise(job, solution, labels, entities)
    cluster_ids = solution.clusters if isinstance(solution, Clustering) else None
    if cluster_ids is not None and previous:
        cluster_ids, changes = lasting_ids(cluster_ids, previous)
        summary = dataclasses.replace(summary, changes=changes)

    if review:
        review.write(job, solution)
    if cluster_ids is not None and options.golden is not None:
        write_golden(options.golden, job.tables[0], solution.data, cluster_ids)
        console.note(f"Wrote one record for each cluster to {options.golden}.")
    if options.report is not None:
        write_page(options.report, result_page(RowView(job), solution, summary, cluster_ids))
    return SolvedJob(job, solution, summary, cluster_ids)


def open_job(tables: Sequence[Any], options: JobOptions) -> Job:
    """Reads one table to deduplicate, or two to link."""
    if options.one_to_one and len(tables) == 1:
        raise InputError("--one-to-one is for linking two tables, and one was given.")
    model = None if options.model is None else models.open_model(options.model)
    sides = model.fields if model else ()
    how: dict[str, Any] = {
        "skip_bad_rows": options.skip_bad_rows,
        "encoding": options.encoding,
        "separator": options.separator,
        "header": options.header,
    }
    columns: Any = options.columns
    with parallel.stage("Reading", shown=True):
        if len(tables) == 1:
            records = [read_records(tables[0], columns, preferred=sides, **how)]
        else:
            left, right = two_sides(columns)
            records = [
                read_records(tables[0], left, preferred=sides, side="left", **how),
                read_records(tables[1], right or left, preferred=sides[::-1], side="right", **how),
            ]
            if columns is None and model is None and share_a_key(*records):
                records = [table.comparing_its_ids() for table in records]
    must_agree = options.must_agree or ()
    return Job(
        *records,
        one_to_one=options.one_to_one,
        threshold=options.threshold,
        must_agree=[must_agree] if isinstance(must_agree, str) else must_agree,
        guidance=_guidance(model, records) if model else None,
        screens=True,
    )


def read_labels(job: Job, sources: Sequence[Any], skip_bad_rows: bool = False) -> Labels:
    """Pairs of ids, as pairs of the job's rows."""
    if not sources:
        return Labels()
    left, right = (*job.tables, None)[:2]
    assert left is not None
    pairs, are_matches = read_labelled_pairs(sources, left, right, skip_bad_rows=skip_bad_rows)
    return Labels.of(pairs + np.array([0, len(left) if right else 0]), are_matches)


def _guidance(model: TrainedModel, tables: Sequence[Records]) -> Guidance:
    start, evidence = start_and_evidence(model, "dedupe" if len(tables) == 1 else "link")
    if model.folder and (stored := stored_labels.read(model.folder)):
        return Guidance(start, evidence, *memory.recall(stored, tables))
    return Guidance(start, evidence)


def _check_outputs(tables: Sequence[Any], options: JobOptions, columns: Sequence[str]) -> None:
    inputs = [*tables, *options.label_sources, options.truth]
    outputs = {f"--{x}": getattr(options, x) for x in ("out", "review", "golden", "report")}
    named = [(flag, path) for flag, path in outputs.items() if path is not None]
    for (flag, path), (other_flag, other) in itertools.combinations(named, 2):
        if is_same_file(path, other):
            raise InputError(f"{path}: cannot be both {flag} and {other_flag}. Give each a name.")
    if options.out is not None:
        out = Path(options.out).expanduser()
        for flag, path in named if options.writes_parts else ():
            if out.resolve() in Path(path).expanduser().resolve().parents:
                raise InputError(f"{path}: is in {out}, which is replaced whole. Move {flag}.")
        check_file(out, may_be_folder=format_of(out) == "parquet")
        check_output(
            out, columns, [*inputs, *_training_file(options.model, out)], options.writes_parts
        )
    if options.review is not None:
        check_file(Path(options.review).expanduser())
        check_output(options.review, REVIEW_COLUMNS, inputs)
    if options.golden is not None:
        check_output(options.golden, GOLDEN_COLUMNS, [*inputs, options.previous])
        check_file(Path(options.golden).expanduser())
    if options.report is not None:
        check_page(options.report, "--report")


def _training_file(model: Any, out: Path) -> list[Path]:
    """`out`, if it has the name of the file that a run learned from, which may be earlier links."""
    if not isinstance(model, str | os.PathLike):
        return []
    report = runs.read_if_whole(Path(model).expanduser() / names.REPORT)
    return [out] if out.exists() and report.get("data", {}).get("name") == out.name else []
