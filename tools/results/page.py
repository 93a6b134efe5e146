"""Fills the pages' templates with tables and figures from records/*.json."""

import json
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2

from kmatch.report import findings
from kmatch.report.comparison import spread
from tools.results import alignments, assisted, defaults, documents, jobs, whole_tables
from tools.results.claims import CLAIMS, Claim
from tools.results.conditions import CONDITIONS, WORTHWHILE
from tools.results.studies import RECORDS, ROOT, STUDIES, SWEEP

PAGES = [ROOT / "docs" / name for name in ("results.md", "claims.md")]
_NOT_RUN = "not run yet"


def render(page: Path) -> str:
    """One of `PAGES`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    template = environment.get_template(f"{page.name}.jinja")
    return template.render(
        claims=claims(),
        conditions=conditions(),
        titles={name: each.title for name, each in CONDITIONS.items()},
        defaults=defaults.table(),
        assisted=assisted.table(),
        documents=documents.lines,
        intents=jobs.intent_line,
        jobs=jobs.lines,
        tables=whole_tables,
        macro_f1=macro_f1,
        table=table,
        figure=figure,
        gain=gain,
        has_alignments=alignments.PICTURE.exists(),
        nats=nats,
        baseline=baseline,
        sweep=SWEEP,
    )


def claims() -> str:
    """The table of the papers' claims."""
    titles = ["Claim", "The paper's gain", "Ours (95% interval)", "Verdict", "Study"]
    return _table(titles, map(_claim_row, CLAIMS))


def _claim_row(claim: Claim) -> list[str]:
    metric, entry = STUDIES[claim.study].metric, _entry(claim.study, claim.arm)
    is_ranking = metric in findings.RANKING_METRICS
    published = f"{claim.published:+.3f}" if is_ranking else f"{100 * claim.published:+.1f}"
    found = None
    if entry and entry["compared_with"] == claim.against:
        found = entry["test"][metric]["gain"]
    elif entry:
        found = entry.get("other_gains", {}).get(claim.against)
    ours = [findings.gain(found), claim.verdict(found)] if found else [_NOT_RUN, ""]
    return [claim.text, published, *ours, f"[{claim.study}](#{claim.study})"]


def conditions() -> str:
    """The table of each method in each condition."""
    titles = ["Condition", "Best on dev", "Test accuracy", "Against its control"]
    titles += ["Tuned", "Against tuned", "Helps"]
    return _table(titles, (row for name in CONDITIONS for row in _condition_rows(name)))


def _condition_rows(name: str) -> Iterable[list[str]]:
    record = _read(f"conditions/{name}")
    for method in CONDITIONS[name].methods:
        if not record:
            yield [name, method, _NOT_RUN, "", "", "", ""]
            continue
        arms, gains = (record["methods"][method][key] for key in ("arms", "gains"))
        runs = record["test"][arms["best"]]
        accuracy = spread(statistics.fmean(runs), statistics.stdev(runs), "accuracy")
        control, tuned = (f"{findings.gain(x)}, {_verdict(x)}" for x in gains.values())
        helps = all(
            x["verdict"] == "better" and x["difference"] >= WORTHWHILE for x in gains.values()
        )
        best = f"{method} {arms['best']}"
        yield [name, best, accuracy, control, arms["tuned"], tuned, "**yes**" if helps else "no"]


def macro_f1(condition: str, arm: str) -> str:
    """An arm's on test data, which shows whether its accuracy came at some class's expense."""
    if not (record := _read(f"conditions/{condition}")):
        return _NOT_RUN
    runs = record["test_macro_f1"][arm]
    return spread(statistics.fmean(runs), statistics.stdev(runs), "macro_f1")


def figure(study: str, arm: str) -> str:
    """`85.3% ± 0.4`: the arm's figure on test data."""
    metric = STUDIES[study].metric
    if not (entry := _entry(study, arm)):
        return _NOT_RUN
    return spread(entry["test"][metric]["mean"], entry["test"][metric]["sd"], metric)


def gain(study: str, arm: str, split: str = "test") -> str:
    """`+1.2 (+0.3 to +2.1)`: the arm against what it is compared with."""
    entry = _entry(study, arm)
    found = entry and entry[split][STUDIES[study].metric]["gain"]
    return findings.gain(found) if found else _NOT_RUN


def table(study: str, but_not_in: str | None = None) -> str:
    """The gain of each arm that has a control, and the command for any runs that are missing."""
    left_out = STUDIES[but_not_in].arms if but_not_in else ()
    entries = {arm: _entry(study, arm) for arm in STUDIES[study].arms if arm not in left_out}
    rows = [
        _row(study, arm, entry)
        for arm, entry in entries.items()
        if entry and entry["test"][STUDIES[study].metric]["gain"]
    ]
    titles = ["Arm", "Against", "Seeds", "Gain on dev", "Gain on test", "Verdict", "Nats"]
    lines = [_table(titles, rows)]
    if any(not entry or len(entry["seeds"]) < STUDIES[study].seeds for entry in entries.values()):
        lines += ["", f"The runs that are missing: `python -m tools.results run --only {study}`."]
    return "\n".join(lines)


def _row(study: str, arm: str, entry: dict[str, Any]) -> list[str]:
    found = entry["test"][STUDIES[study].metric]["gain"]
    gains = [gain(study, arm, split) for split in ("dev", "test")]
    cells = [arm, entry["compared_with"], str(found["seeds"]), *gains]
    return [*cells, _verdict(found), nats(study, arm)]


def nats(study: str, arm: str) -> str:
    """`0.74 / 0.75`: TIM's estimate for each side, or nothing for an arm without TIM."""
    if not (entry := _entry(study, arm)):
        return _NOT_RUN
    if None in entry["information"]:
        return ""
    sides = zip(*entry["information"], strict=True)
    return " / ".join(f"{statistics.fmean(side):z.2f}" for side in sides)


def baseline(study: str, name: str) -> str:
    """A baseline's figure on test data."""
    metric, record = STUDIES[study].metric, _read(study)
    return (
        findings.figure(record["baselines"][name]["test"][metric], metric) if record else _NOT_RUN
    )


def _verdict(gain: dict[str, Any]) -> str:
    return gain["verdict"] + " (fragile)" * gain["fragile"]


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *rest = (f"| {' | '.join(cells)} |" for cells in (titles, *rows))
    return "\n".join([first, "|---" * len(titles) + "|", *rest])


def _entry(study: str, arm: str) -> dict[str, Any] | None:
    if arm not in STUDIES[study].arms:
        raise KeyError(f"{study} has no arm {arm}.")
    return (_read(study) or {}).get("arms", {}).get(arm)


def _read(study: str) -> dict[str, Any] | None:
    path = RECORDS / f"{study}.json"
    return json.loads(path.read_bytes()) if path.exists() else None
