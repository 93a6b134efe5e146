"""Fills results.md.jinja with tables and figures from docs/results/*.json."""

import json
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2
import results_collections
import results_defaults
from results_studies import ROOT, STUDIES

from kmatch.report import findings
from kmatch.report.comparison import spread, verdict_of

RESULTS = ROOT / "docs" / "results"
PAGE = ROOT / "docs" / "results.md"
_NOT_RUN = "not run yet"


def render() -> str:
    """The page. Its template has `table`, `figure`, `gain`, `defaults`, `jobs` and `results`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    results = {name: _read(name) for name in STUDIES}
    template = environment.get_template("results.md.jinja")
    defaults, jobs = results_defaults.table(), results_collections.lines
    return template.render(
        defaults=defaults, jobs=jobs, table=table, figure=figure, gain=gain, results=results
    )


def figure(study: str, arm: str, metric: str | None = None, split: str = "test") -> str:
    """`85.3% ± 0.4`, for the study's first metric unless one is named."""
    metric = metric or STUDIES[study].metrics[0]
    if not (entry := _entry(study, arm)):
        return _NOT_RUN
    return spread(entry[split][metric]["mean"], entry[split][metric]["sd"], metric)


def gain(study: str, arm: str, metric: str | None = None, split: str = "test") -> str:
    """`+1.2 (+0.3 to +2.1), better`: the arm against what it is compared with."""
    metric = metric or STUDIES[study].metrics[0]
    if not (entry := _entry(study, arm)) or not (found := entry[split][metric]["gain"]):
        return _NOT_RUN
    text = f"{findings.gain(found)}, {verdict_of(found)}"
    if found["fragile"]:
        text += " (fragile)"
    if found["seeds"] < len(entry["seeds"]):
        text += f", on {findings.counted(found['seeds'], 'seed')}"
    return text


def table(study: str) -> str:
    """A study's arms beside the published figures and the baseline, and the command for gaps."""
    metrics, result = STUDIES[study].metrics, _read(study)
    rows = [_row(study, arm) for arm in STUDIES[study].arms]
    if baseline := result and result["baselines"].get("tfidf"):
        cells = {
            split: " / ".join(findings.figure(baseline[split][each], each) for each in metrics)
            for split in ("dev", "test")
        }
        rows.append({"arm": "*TF-IDF baseline*", **cells})
    names = " / ".join(findings.METRIC_NAMES[each] for each in metrics)
    titles = {
        "arm": "Arm",
        "seeds": "Seeds",
        "dev": "Dev",
        "test": f"Test {names}",
        "published": "Published",
        "against": "Against",
        "gain": "Gain (95% interval)",
        "information": "Nats",
    }
    shown = [key for key in titles if any(row.get(key) for row in rows)]
    lines = [_line(row.get(key, "") for key in shown) for row in (titles, *rows)]
    lines.insert(1, "|---" * len(shown) + "|")
    entries = [_entry(study, arm) for arm in STUDIES[study].arms]
    if any(not entry or len(entry["seeds"]) < STUDIES[study].seeds for entry in entries):
        lines += ["", f"The runs that are missing: `python tools/results.py run --only {study}`."]
    return "\n".join(lines)


def _row(study: str, arm: str) -> dict[str, str]:
    metrics, published = STUDIES[study].metrics, STUDIES[study].arms[arm].published
    row = {"arm": arm, "published": " / ".join(_published(published, metrics))}
    if not (entry := _entry(study, arm)):
        return {**row, "test": _NOT_RUN}
    seeds, planned = len(entry["seeds"]), STUDIES[study].seeds
    row["seeds"] = "**one**" if seeds == 1 else str(seeds)
    if seeds < planned:
        row["seeds"] += f" of {planned}"
    for split in ("dev", "test"):
        row[split] = " / ".join(figure(study, arm, each, split) for each in metrics)
    if entry["compared_with"]:
        row["against"] = entry["compared_with"]
        row["gain"] = " / ".join(gain(study, arm, each) for each in metrics)
    if None not in entry["information"]:
        row["information"] = f"{statistics.fmean(entry['information']):z.2f}"
    return row


def _published(figures: Any, metrics: Sequence[str]) -> Iterable[str]:
    for metric in filter(figures.__contains__, metrics):
        is_ranking = metric in findings.RANKING_METRICS
        yield format(figures[metric], ".4f" if is_ranking else ".2%")


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _entry(study: str, arm: str) -> dict[str, Any] | None:
    if arm not in STUDIES[study].arms:
        raise KeyError(f"{study} has no arm {arm}.")
    return (_read(study) or {}).get("arms", {}).get(arm)


def _read(study: str) -> dict[str, Any] | None:
    path = RESULTS / f"{study}.json"
    return json.loads(path.read_bytes()) if path.exists() else None
