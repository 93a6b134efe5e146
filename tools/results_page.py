"""Fills results.md.jinja with tables and figures from docs/results/*.json."""

import json
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2
import results_collections
import results_defaults
from results_claims import CLAIMS, Claim
from results_conditions import CONDITIONS, WORTHWHILE
from results_studies import ROOT, STUDIES

from kmatch.report import findings
from kmatch.report.comparison import spread, verdict_of

RESULTS = ROOT / "docs" / "results"
PAGE = ROOT / "docs" / "results.md"
_NOT_RUN = "not run yet"


def render() -> str:
    """The page."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    template = environment.get_template("results.md.jinja")
    return template.render(
        claims=claims(),
        conditions=conditions(),
        titles={name: each.title for name, each in CONDITIONS.items()},
        defaults=results_defaults.table(),
        jobs=results_collections.lines,
        macro_f1=macro_f1,
        table=table,
    )


def claims() -> str:
    """The table of the papers' claims."""
    titles = ["Claim", "Data", "Against", "Published gain", "Ours (95% interval)", "Verdict"]
    return _table(titles, map(_claim_row, CLAIMS))


def _claim_row(claim: Claim) -> list[str]:
    metric, entry = STUDIES[claim.study].metrics[0], _entry(claim.study, claim.arm)
    is_ranking = metric in findings.RANKING_METRICS
    published = f"{claim.published:+.3f}" if is_ranking else f"{100 * claim.published:+.1f}"
    cells = [claim.text, f"[{claim.study}](#{claim.study})", claim.against, published]
    found = None
    if entry and entry["compared_with"] == claim.against:
        found = entry["test"][metric]["gain"]
    elif entry:
        found = entry.get("other_gains", {}).get(claim.against)
    if not found:
        return [*cells, _NOT_RUN, ""]
    low, high = found["interval"]
    is_short = high < claim.published if claim.published > 0 else low > claim.published
    is_less = is_short and claim.against != "control"
    return [*cells, findings.gain(found), _verdict(found) + "; less than published" * is_less]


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
    text = f"{findings.gain(found)}, {_verdict(found)}"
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
    lines = [
        _table([titles[key] for key in shown], ([row.get(k, "") for k in shown] for row in rows))
    ]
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
        sides = zip(*entry["information"], strict=True)
        row["information"] = " / ".join(f"{statistics.fmean(side):z.2f}" for side in sides)
    return row


def _published(figures: Any, metrics: Sequence[str]) -> Iterable[str]:
    for metric in filter(figures.__contains__, metrics):
        is_ranking = metric in findings.RANKING_METRICS
        yield format(figures[metric], ".4f" if is_ranking else ".2%")


def _verdict(gain: dict[str, Any]) -> str:
    return verdict_of(gain) + " (fragile)" * gain["fragile"]


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *rest = (f"| {' | '.join(cells)} |" for cells in (titles, *rows))
    return "\n".join([first, "|---" * len(titles) + "|", *rest])


def _entry(study: str, arm: str) -> dict[str, Any] | None:
    if arm not in STUDIES[study].arms:
        raise KeyError(f"{study} has no arm {arm}.")
    return (_read(study) or {}).get("arms", {}).get(arm)


def _read(study: str) -> dict[str, Any] | None:
    path = RESULTS / f"{study}.json"
    return json.loads(path.read_bytes()) if path.exists() else None
