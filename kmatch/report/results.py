"""The keys of what `train`, `compare`, `evaluate` and `calibrate` return, for editors to show.

`docs/report.md` and `docs/comparing.md` say what each holds, and when it is there.
"""

from typing import Any, Literal, TypedDict


class Against(TypedDict):
    """A model's gain over an older one."""

    name: str
    metric: str
    new: float
    old: float
    difference: float
    interval: list[float]
    outcome: Literal["better", "worse", "unclear"]
    left_out_rows: int
    no_record: list[str]


class Figures(TypedDict, total=False):
    """A model's figures on some labelled pairs."""

    rows: int
    accuracy: float
    macro_f1: float
    f1: float
    precision: float
    recall: float
    log_loss: float
    map: float
    mrr: float
    ndcg: float
    spearman: float
    pearson: float
    mae: float
    intervals: dict[str, list[float]]
    resampled_by: str
    groups: dict[str, int]
    per_class: dict[str, dict[str, float]]
    confusion: list[list[int]]
    calibration: Any
    precision_recall: Any
    scatter: list[list[float]]
    worst_errors: list[dict[str, Any]]
    scores_all_equal: bool
    unlabelled_rows: int
    cut_rows: int
    cut_rate: float
    unknown_rate: float | None
    second_stage_share: float
    trained_rows: int
    calibrated_rows: int
    against: Against


class Report(TypedDict, total=False):
    """A run's `report.json`."""

    format_version: int
    data: dict[str, Any]
    labels: list[str]
    positive_label: str | None
    scale: list[float] | None
    headline: dict[str, str]
    settings: dict[str, Any]
    training: dict[str, Any]
    dev: Figures
    test: Figures
    baselines: dict[str, Any]
    best_baseline: str
    verdicts: dict[str, Any]
    teacher: dict[str, Any]
    assist: dict[str, Any]
    calibrated: dict[str, Any]
    collection: dict[str, Any]
    leakage: dict[str, dict[str, int]]


class Comparison(TypedDict, total=False):
    """A comparison's `comparison.json`."""

    format_version: int
    data: dict[str, Any]
    headline: dict[str, str]
    best_on_dev: str
    margin: float
    seeds: int
    looks: list[int]
    confidence: float
    arms: dict[str, dict[str, Any]]
    baselines: dict[str, Any]
    leakage: dict[str, dict[str, int]]
    cautions: list[str]
