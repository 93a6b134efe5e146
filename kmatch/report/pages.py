"""Self-contained HTML pages: no scripts, no requests, and users' text always escaped."""

import functools
import json
from collections.abc import Mapping
from typing import Any

import jinja2

from kmatch.console import printable
from kmatch.evaluation.explanation import Explanation
from kmatch.evaluation.metrics import MATCH_METRICS
from kmatch.report import assist, findings, jobs, records
from kmatch.report.charts import Axis, LogAxis
from kmatch.store import names


def report_page(report: Mapping[str, Any]) -> str:
    split, metric = report["headline"]["split"], report["headline"]["metric"]
    history = report["training"].get("history") or []

    def curves(*keys: str) -> dict[str, list[tuple[float, float]]]:
        points = {
            key: [(row["epoch"], row[key]) for row in history if row.get(key) is not None]
            for key in keys
        }
        return {key.replace("_", " "): line for key, line in points.items() if line}

    return render(
        names.REPORT_PAGE,
        report=report,
        split=split,
        metric=metric,
        entry=report[split],
        match_metrics=[key for key in MATCH_METRICS if key in report[split]],
        learning=[curves(f"dev_{metric}"), curves("loss", "dev_loss", "dev_log_loss")],
    )


def explanation_page(explanation: Explanation) -> str:
    return render("explanation.html", explanation=explanation)


def render(template: str, **values: Any) -> str:
    """A page from `templates/`, with every value escaped."""
    page = printable(_environment().get_template(template).render(values))
    return page.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair.


def _setting(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kmatch.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(assist=assist, findings=findings, jobs=jobs, records=records)
    environment.globals.update(axis=Axis.covering, log_axis=LogAxis.covering)
    environment.filters.update(
        figure=findings.figure,
        span=findings.span,
        percent="{:.1%}".format,
        commas="{:,}".format,
        setting=_setting,
    )
    return environment
