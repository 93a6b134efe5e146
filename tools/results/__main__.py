"""Trains the studies, records their figures, and writes docs/results.md and docs/claims.md."""

import fnmatch
import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

import typer

import kmatch
from kmatch import atomic, console
from kmatch.comparison.arms import Arm, plan
from kmatch.comparison.rule import Rule
from kmatch.comparison.run import finished_run
from kmatch.comparison.summary import FinishedRun, gain_over, summarise
from kmatch.store import names
from tools.results import (
    alignments,
    assisted,
    chart,
    defaults,
    documents,
    jobs,
    search,
    whole_tables,
)
from tools.results.claims import CLAIMS
from tools.results.conditions import CONDITIONS
from tools.results.page import PAGES, render
from tools.results.studies import PAPER_STUDIES, RECORDS, RUNS, STUDIES, Study, arm_folder, runs

Only = Annotated[str, typer.Option(metavar="PATTERN", help="The studies, as in 'sick-*'.")]
Root = Annotated[Path, typer.Option("--runs", help="The folder of the studies' runs.")]

app = typer.Typer(
    help=__doc__, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
)


@app.command()
def papers(root: Root = RUNS) -> None:
    """Train whatever the sections on the papers still lack, and write the page."""
    for name in PAPER_STUDIES:
        run(name, root)
    train_conditions("*", root)
    draw_alignments(root)
    write_pages()


@app.command()
def run(only: Only = "*", root: Root = RUNS) -> None:
    """Train what is missing, and write records/STUDY.json."""
    for name in _chosen(only):
        study = STUDIES[name]
        arms = {arm: study.settings(arm, root) for arm in study.arms}
        for arm in arms:
            _link(root / name / arm, arm_folder(name, arm, root))
        if study.against_first:  # `compare` would add the controls.
            for each in runs(root, name):
                kmatch.train(each.load(), each.folder, each.settings())
        else:
            kmatch.compare(study.load(), root / name, arms, seeds=study.seeds)
        _record(name, root)


@app.command("conditions")
def train_conditions(only: Only = "*", root: Root = RUNS) -> None:
    """Search on dev and confirm on test, and write records/conditions/CONDITION.json."""
    for name in _chosen(only, CONDITIONS):
        record = search.carry_out(name, root / "conditions")
        _write(RECORDS / "conditions" / f"{name}.json", record, root)


@app.command("alignments")
def draw_alignments(root: Root = RUNS) -> None:
    """Draw a wikiqa question's alignment with and without TIM, in docs/images/."""
    alignments.draw(root)


@app.command("defaults")
def train_defaults(only: Only = "*", root: Root = RUNS) -> None:
    """Train the default model on each data set, and write records/defaults/SET.json."""
    for row in _chosen(only, defaults.ROWS):
        defaults.train(row, root / "defaults")


@app.command("assisted")
def train_assisted(only: Only = "*", root: Root = RUNS) -> None:
    """Train with --assist auto on each data set, and write records/assisted/SET.json."""
    for name in _chosen(only, assisted.SETS):
        assisted.train(name, root)


@app.command("collections")
def train_collections(only: Only = "*", root: Root = RUNS) -> None:
    """Train on known matches, do each job, and write records/collections/JOB.json."""
    for row in _chosen(only, jobs.ROWS):
        jobs.train(row, root / "collections")


@app.command("documents")
def search_documents() -> None:
    """Search cranfield with no run, and write records/collections/cranfield.json."""
    documents.measure()


@app.command("tables")
def match_tables(
    only: Only = "*",
    splink: Annotated[str | None, typer.Option(help="A Python that has splink and pandas.")] = None,
) -> None:
    """Link and deduplicate each set with no run, and write records/tables/sets.json."""
    for name in _chosen(only, whole_tables.SETS):
        whole_tables.measure(name, splink)


@app.command()
def collect(only: Only = "*", root: Root = RUNS) -> None:
    """Write records/STUDY.json from the runs that are finished. Trains nothing."""
    for name in _chosen(only):
        _record(name, root)


@app.command("page")
def write_pages() -> None:
    """Write both pages, and the README's picture, from records/."""
    for page in PAGES:
        atomic.write_text(page, render(page))
    chart.write(defaults.RESULTS, assisted.RESULTS)


def _chosen(pattern: str, among: Collection[str] = STUDIES) -> list[str]:
    if not (found := fnmatch.filter(among, pattern)):
        raise kmatch.InputError(f"{pattern} matches none of {', '.join(among)}.")
    return found


def _link(folder: Path, shared: Path) -> None:
    if folder != shared and not folder.exists():
        for each in (shared, folder.parent):
            each.mkdir(parents=True, exist_ok=True)
        folder.unlink(missing_ok=True)
        folder.symlink_to(os.path.relpath(shared, folder.parent), target_is_directory=True)


def _record(name: str, root: Path) -> None:
    study = STUDIES[name]
    found: dict[str, dict[int, FinishedRun]] = {}
    for each in runs(root, name):
        if (each.folder / names.REPORT).exists() and (
            finished := finished_run(each.load(), each.folder, each.settings())
        ):
            found.setdefault(each.arm, {})[each.seed] = finished
    done = sum(map(len, found.values()))
    console.note(f"{name}: {done} of {len(study.arms) * study.seeds} runs are finished.")
    path = RECORDS / f"{name}.json"
    recorded = json.loads(path.read_bytes())["arms"].values() if path.exists() else ()
    if done < sum(len(arm["seeds"]) for arm in recorded):
        console.note(f"Keeping {path.name}, which has more. Delete it to record these.")
        return
    if not found:
        return
    arms = _planned(study, root)
    rule = Rule(study.seeds, earlier_looks=study.earlier_looks)
    result = summarise(arms, found, next(arm for arm in study.arms if arm in found), rule)
    for arm, entry in result["arms"].items():
        reports = [each.report for each in found[arm].values()]
        del entry["seconds"]  # Runs share the machine, so their times say nothing.
        entry["best_epochs"] = [report["training"]["best_epoch"] for report in reports]
        entry["information"] = [_information(report["training"]) for report in reports]
    for claim in (claim for claim in CLAIMS if claim.study == name and claim.arm in found):
        entry, theirs = result["arms"][claim.arm], found.get(claim.against, {})
        if claim.against != entry["compared_with"]:
            gain = gain_over(found[claim.arm], theirs, "test", study.metric, rule)
            entry.setdefault("other_gains", {})[claim.against] = gain
    _write(path, result, root)


def _planned(study: Study, root: Path) -> dict[str, Arm]:
    given = {arm: study.settings(arm, root) for arm in study.arms}
    if not study.against_first:
        return plan(given)
    first = next(iter(given))
    return {arm: Arm(each, None if arm == first else first) for arm, each in given.items()}


def _write(path: Path, record: dict[str, Any], root: Path) -> None:
    atomic.write_text(path, json.dumps(_portable(record, root), indent=1) + "\n")


def _information(training: dict[str, Any]) -> list[float] | None:
    """TIM's estimate in nats for each side, in the epoch that was kept."""
    kept = next(row for row in training["history"] if row["epoch"] == training["best_epoch"])
    return [kept[key] for key in sorted(kept) if key.startswith("information_")] or None


def _portable(value: Any, root: Path) -> Any:
    """The value with fewer digits, and none of this machine's folders."""
    if isinstance(value, dict):
        return {key: _portable(each, root) for key, each in value.items()}
    if isinstance(value, list):
        return [_portable(each, root) for each in value]
    if isinstance(value, str) and (path := Path(value)).is_absolute():
        return path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
    return float(f"{value:.6g}") if isinstance(value, float) else value


if __name__ == "__main__":
    with console.command_line():
        app()
