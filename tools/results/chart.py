"""The README's picture: the default model beside the best cheap baseline, and with `--assist`."""

import json
import statistics
from pathlib import Path
from typing import NamedTuple

from kmatch import atomic
from kmatch.report import findings
from tools.results.assisted import mean

ROOT = Path(__file__).parents[2]
JOBS = {
    "sick": ("SICK", "Entailment"),
    "wikiqa": ("WikiQA", "Ranking answers"),
    "news": ("News", "Titles and articles"),
    "abt_buy": ("Abt-Buy", "Product records"),
    "amazon_google": ("Amazon-Google", "Product records"),
}
# Middle tones, which can be read on a white page and on a dark one.
GREY, BLUE, ORANGE = "#747d88", "#2f7fe8", "#d9730d"
_WIDTH, _LEFT, _RIGHT, _TOP, _ROW_HEIGHT = 720, 200, 655, 70, 48


class Row(NamedTuple):
    """One data set's mean over seeds, the higher of its baselines, and any assisted mean."""

    name: str
    job: str
    metric: str
    ours: float
    baseline: float
    assisted: float | None


def write(results: Path, assisted_results: Path, root: Path = ROOT) -> None:
    """Redraws the picture, with the sets that `results` has."""
    paths = (results / f"{name}.json" for name in JOBS)
    rows = [_row(path, mean(path.stem, assisted_results)) for path in paths if path.exists()]
    atomic.write_text(root / "docs" / "images" / "defaults.svg", chart(rows))


def chart(rows: list[Row]) -> str:
    """A dot plot in SVG. Dots, unlike bars, need no axis that starts at zero."""
    lowest = int(10 * min((min(row.ours, row.baseline) for row in rows), default=0))
    bottom = _TOP + _ROW_HEIGHT * len(rows) - 16

    def x_of(value: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (10 * value - lowest) / max(10 - lowest, 1), 1)

    parts = [dot(_LEFT, 18, GREY), text(_LEFT + 12, 23, "Best cheap baseline")]
    parts += [dot(_LEFT + 180, 18, BLUE), text(_LEFT + 192, 23, "kmatch, no flags", BLUE)]
    parts += [dot(_LEFT + 340, 18, ORANGE), text(_LEFT + 352, 23, "--assist auto", ORANGE)]
    for tenth in range(lowest, 11):
        x = x_of(tenth / 10)
        parts.append(f'<path d="M{x} 40V{bottom}" stroke="{GREY}" stroke-opacity="0.25"/>')
        parts.append(text(x, bottom + 16, f"{tenth / 10:.1f}", anchor="middle", size=12))
    for number, row in enumerate(rows):
        y = _TOP + _ROW_HEIGHT * number
        parts.append(text(8, y - 2, row.name, size=15))
        parts.append(text(8, y + 13, f"{row.job}, {findings.METRIC_NAMES[row.metric]}", size=12))
        line = f"M{x_of(row.baseline)} {y}H{x_of(row.ours)}"
        parts.append(f'<path d="{line}" stroke="{GREY}" stroke-width="2"/>')
        ours_is_right = row.ours >= row.baseline
        for value, colour in ((row.baseline, GREY), (row.ours, BLUE)):
            gap, anchor = (11, "start") if (colour == BLUE) == ours_is_right else (-11, "end")
            parts.append(dot(x_of(value), y, colour))
            figure = findings.figure(value, row.metric)
            parts.append(text(x_of(value) + gap, y + 5, figure, colour, anchor))
        if row.assisted is not None:  # Its figure goes above, as it may be level with the other.
            x, figure = x_of(row.assisted), findings.figure(row.assisted, row.metric)
            parts += [dot(x, y - 14, ORANGE), text(x + 11, y - 9, figure, ORANGE)]
    return svg(parts, bottom + 24)


def svg(parts: list[str], height: int) -> str:
    size = f'width="{_WIDTH}" height="{height}" viewBox="0 0 {_WIDTH} {height}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">'
    return "\n".join([start, *parts, "</svg>\n"])


def _row(path: Path, assisted: float | None) -> Row:
    record = json.loads(path.read_bytes())
    ours, baseline = statistics.fmean(record["figures"]), max(record["baselines"].values())
    return Row(*JOBS[path.stem], record["metric"], ours, baseline, assisted)


def dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="{7 if colour == BLUE else 5}" fill="{colour}"/>'


def text(
    x: float, y: float, words: str, colour: str = GREY, anchor: str = "start", size: int = 14
) -> str:
    style = f'fill="{colour}" font-size="{size}" text-anchor="{anchor}"'
    return f'<text x="{x:g}" y="{y}" {style}>{words}</text>'
