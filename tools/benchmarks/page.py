"""Puts the benchmark's record into docs/speed.md, its plot and the README."""

import json
import math
import re
from pathlib import Path
from statistics import median
from typing import Any

from kmatch import atomic
from tools.results.chart import BLUE, GREY, ROOT, dot, svg, text

RECORD = Path(__file__).with_name("speed.json")
NAMES = {
    "lite": "kmatch-lite",
    "saved_model": "SavedModel",
    "tinybert": "TinyBERT-L2",
    "minilm": "MiniLM-L6",
}
_WAYS = {"predict": "In bulk", "one_by_one": "One pair at a time"}
_SLOT = re.compile(r"(<!-- Start of the speeds.*?-->\n).*?(<!-- End of the speeds)", re.DOTALL)
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 700, 36, 290

Record = dict[str, Any]


def write(record: Record, root: Path = ROOT) -> str:
    """Rewrites the three files, and returns the figures as the manual has them."""
    atomic.write_text(root / "docs" / "images" / "speed.svg", plot(record))
    for name, words in (("docs/speed.md", figures(record)), ("README.md", headline(record))):
        page = (root / name).read_text("utf-8")
        atomic.write_text(root / name, _SLOT.sub(rf"\1\n{words}\n\n\2", page))
    return figures(record)


def figures(record: Record) -> str:
    """The table of speeds, and the time to start."""
    ratios = [f"Against {NAMES[peer]}" for peer in ("tinybert", "minilm")]
    rows = [["Data", "Requests", "Cores", *NAMES.values(), *ratios], ["---"] * 2 + ["--:"] * 7]
    order = [case["set"] for case in record["rates"]].index
    for case in sorted(
        record["rates"], key=lambda x: (order(x["set"]), x["function"] != "predict")
    ):
        rates = [f"{_rounded(median(case['rounds'][name])):,}" for name in NAMES]
        times = [f"{_times(_ratio(case, peer))}×" for peer in ("tinybert", "minilm")]
        rows.append([case["set"], _WAYS[case["function"]], str(case["cores"]), *rates, *times])
    ours, theirs = (median(record["start_seconds"][name]) for name in ("lite", "tensorflow"))
    return (
        "\n".join(f"| {' | '.join(row)} |" for row in rows)
        + f"\n\nA new process with kmatch-lite gives its first answer after {ours:.2f} seconds. "
        f"`import tensorflow` alone\ntakes {theirs:.1f} seconds.\n\n"
        f"{_gains(record)}Hardware and versions: {record['machine']}."
    )


def _gains(record: Record) -> str:
    """A paragraph on the last release, if it was timed."""
    gains: dict[str, list[str]] = {}
    for case in record["rates"]:
        if case["cores"] == 1 and "earlier" in case["rounds"]:
            gain = f"{_ratio(case, 'earlier'):.2f}× on {case['set']}"
            gains.setdefault(_WAYS[case["function"]].lower(), []).append(gain)
    ways = "; ".join(f"{way}, {' and '.join(each)}" for way, each in gains.items())
    return f"Against kmatch-lite 0.2 on one core: {ways}.\n\n" if gains else ""


def headline(record: Record) -> str:
    """The README's sentence."""
    case = _case(record, "sick")
    rate = _rounded(median(case["rounds"]["lite"]))
    minilm, tinybert = (_times(_ratio(case, peer)) for peer in ("minilm", "tinybert"))
    return (
        f"On one CPU core, [kmatch-lite](docs/lite.md) scores {rate:,} of SICK's pairs a second. "
        f"That is\n[{minilm} times as fast](docs/speed.md) as a MiniLM-L6 cross-encoder in int8 "
        f"ONNX Runtime, and {tinybert} times as fast as TinyBERT-L2."
    )


def plot(record: Record) -> str:
    """MAP against throughput on wikiqa, in SVG."""
    maps = record["wikiqa_map"]
    rates = {name: median(_case(record, "wikiqa")["rounds"][name]) for name in maps}
    first = math.floor(math.log10(min(rates.values())))
    last = math.log10(3 * max(rates.values()))
    low, high = math.floor(20 * min(maps.values()) - 0.5), math.ceil(20 * max(maps.values()) + 0.2)

    def x_of(rate: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (math.log10(rate) - first) / (last - first), 1)

    def y_of(value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (20 * value - low) / (high - low), 1)

    across = "Pairs a second on one core (log scale)"
    parts = [text(8, 18, "MAP on WikiQA's test questions")]
    parts.append(text((_LEFT + _RIGHT) / 2, _BOTTOM + 42, across, anchor="middle"))
    lines = ""
    for rate in (10**power for power in range(first, math.floor(last) + 1)):
        lines += f"M{x_of(rate)} {_TOP}V{_BOTTOM}"
        parts.append(text(x_of(rate), _BOTTOM + 18, f"{rate:,}", anchor="middle", size=12))
    for value in (step / 20 for step in range(low, high + 1)):
        lines += f"M{_LEFT} {y_of(value)}H{_RIGHT}"
        parts.append(text(_LEFT - 8, y_of(value) + 4, f"{value:.2f}", anchor="end", size=12))
    parts.append(f'<path d="{lines}" stroke="{GREY}" stroke-opacity="0.25"/>')
    for name, value in maps.items():
        x, y, colour = x_of(rates[name]), y_of(value), BLUE if name == "lite" else GREY
        gap, anchor = (-12, "end") if name == "tinybert" else (12, "start")
        label = NAMES[name] + ", int8" * (name != "lite")
        measured = f"{value:.3f} at {_rounded(rates[name]):,}"
        parts += [dot(x, y, colour), text(x + gap, y + 5, label, colour, anchor)]
        parts.append(text(x + gap, y + 21, measured, colour, anchor, 12))
    return svg(parts, _BOTTOM + 52)


def _case(record: Record, name: str) -> Record:
    wanted = name, "predict", 1
    return next(x for x in record["rates"] if (x["set"], x["function"], x["cores"]) == wanted)


def _ratio(case: Record, peer: str) -> float:
    return median(case["rounds"]["lite"]) / median(case["rounds"][peer])


def _rounded(rate: float) -> int:
    return round(float(f"{rate:.3g}"))


def _times(ratio: float) -> str:
    return f"{ratio:.{int(ratio < 10)}f}"


if __name__ == "__main__":
    print(write(json.loads(RECORD.read_bytes())))
