"""What the two recipes share: the published settings, and how a run ends."""

import tomllib
from pathlib import Path
from typing import Any

import kmatch

PAPER_HELP = "The published model, objective and schedule. Downloads GloVe (2 GB) or bert-base."
_PUBLISHED = tomllib.loads(Path(__file__).with_name("published.toml").read_text())
_UNREACHED = 10**7


def paper_settings(encoder: str, dataset: str) -> dict[str, Any]:
    """The arguments of `kmatch.Settings` that the papers used."""
    own = _PUBLISHED[encoder]
    tables = _PUBLISHED[own.get("schedule_of", encoder)]
    if dataset == "all" or dataset not in tables:
        known = ", ".join(name for name in tables if name != "all")
        raise kmatch.InputError(f"The papers have {encoder} on {known}, not on {dataset}.")
    layers = [tables["all"], tables[dataset]] if own is tables else [own["all"]]
    options = {k: v for layer in layers for k, v in layer.get("encoder_options", {}).items()}
    settings = {**tables["all"], **tables[dataset], "encoder_options": options}
    settings.pop("weights", None)
    # The papers stop no run early, and cut no batch short.
    return settings | {"patience": _UNREACHED, "batch_tokens": _UNREACHED}


def run_folder(name: str, seed: int | None, paper: bool, **unusual: Any) -> Path:
    """A folder under `runs/`, named also for each of the `unusual` values that is given."""
    details = "".join(f"-{key}{value}" for key, value in given(**unusual).items())
    ending = ("-paper" if paper else "") + ("" if seed is None else f"-seed{seed}")
    return Path("runs", f"{name}{details}{ending}")


def paper_weights(encoder: str, dataset: str) -> list[float] | None:
    """RMIB's a1, a2 and a3, where they are published."""
    return _PUBLISHED[encoder].get(dataset, {}).get("weights") if dataset != "all" else None


def given(**flags: Any) -> dict[str, Any]:
    """The flags that the user set."""
    return {name: value for name, value in flags.items() if value is not None}


def train_and_export(
    data: kmatch.data.Splits, settings: kmatch.Settings, out: Path, export: Path
) -> None:
    """Trains, prints the report, exports the best model and says where everything is."""
    report = kmatch.train(data, out, settings)
    if not kmatch.is_chief():
        return
    kmatch.print_report(report)
    version = kmatch.export(out, export)
    print(f"Report: {out / 'report.html'}")
    print(f"Logs:   tensorboard --logdir {out / 'logs'}")
    print(f"Export: {version}")
