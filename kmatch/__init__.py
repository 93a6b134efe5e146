"""Text matching with Keras 3.

Importing this package does not import Keras or TensorFlow: the names that need them load on use.
"""

import contextlib
import importlib
import os
from types import ModuleType
from typing import TYPE_CHECKING, Any

from kmatch import runtime
from kmatch.errors import InputError, KmatchError, KmatchWarning

if TYPE_CHECKING:
    from kmatch import data, encoders, layers, objectives
    from kmatch.api.deduplicating import dedupe
    from kmatch.api.explaining import explain
    from kmatch.api.indexing import add, index, load_index, remove
    from kmatch.api.inspecting import inspect
    from kmatch.api.linking import link
    from kmatch.api.predicting import predict
    from kmatch.api.ranking import RankedCandidate, rank
    from kmatch.api.scorers import Prediction
    from kmatch.api.search import search
    from kmatch.api.training import compare, train
    from kmatch.console import command_line
    from kmatch.evaluation.explanation import Explanation
    from kmatch.exporting.export import export
    from kmatch.layers.head import Head
    from kmatch.matching.review.explanation import RecordExplanation
    from kmatch.matching.search.figures import SearchFigures
    from kmatch.matching.search.index import Index, SearchResult
    from kmatch.model.loading import load
    from kmatch.model.matcher import Matcher
    from kmatch.report.terminal import print_report
    from kmatch.server.review.command import review
    from kmatch.server.serve import serve
    from kmatch.training.calibrating import calibrate
    from kmatch.training.cluster import is_chief
    from kmatch.training.evaluating import evaluate
    from kmatch.training.settings import Settings
    from kmatch.training.tuning import best_on_dev

__version__ = "0.3.0"
__all__ = [
    "Explanation",
    "Head",
    "Index",
    "InputError",
    "KmatchError",
    "KmatchWarning",
    "Matcher",
    "Prediction",
    "RankedCandidate",
    "RecordExplanation",
    "SearchFigures",
    "SearchResult",
    "Settings",
    "add",
    "best_on_dev",
    "calibrate",
    "command_line",
    "compare",
    "data",
    "dedupe",
    "encoders",
    "evaluate",
    "explain",
    "export",
    "index",
    "inspect",
    "is_chief",
    "layers",
    "link",
    "load",
    "load_index",
    "objectives",
    "predict",
    "print_report",
    "rank",
    "remove",
    "review",
    "search",
    "serve",
    "train",
]

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Otherwise TensorFlow asks a cloud metadata address for credentials.
os.environ.setdefault("NO_GCE_CHECK", "true")
# Otherwise ONNX Runtime reports to Microsoft over the network.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# Otherwise each step hands its memory back, and faulting it in again takes a quarter of the next.
os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
# Otherwise the first tensor takes nearly all of every GPU's memory.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
# oneDNN compiles a kernel for each new shape, and nearly every packed batch has a new one.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

_HOMES = {
    "Explanation": "kmatch.evaluation.explanation",
    "Head": "kmatch.layers.head",
    "Index": "kmatch.matching.search.index",
    "Matcher": "kmatch.model.matcher",
    "Prediction": "kmatch.api.scorers",
    "RankedCandidate": "kmatch.api.ranking",
    "RecordExplanation": "kmatch.matching.review.explanation",
    "SearchFigures": "kmatch.matching.search.figures",
    "SearchResult": "kmatch.matching.search.index",
    "Settings": "kmatch.training.settings",
    "add": "kmatch.api.indexing",
    "best_on_dev": "kmatch.training.tuning",
    "calibrate": "kmatch.training.calibrating",
    "command_line": "kmatch.console",
    "compare": "kmatch.api.training",
    "dedupe": "kmatch.api.deduplicating",
    "evaluate": "kmatch.training.evaluating",
    "explain": "kmatch.api.explaining",
    "export": "kmatch.exporting.export",
    "index": "kmatch.api.indexing",
    "inspect": "kmatch.api.inspecting",
    "is_chief": "kmatch.training.cluster",
    "link": "kmatch.api.linking",
    "load": "kmatch.model.loading",
    "load_index": "kmatch.api.indexing",
    "predict": "kmatch.api.predicting",
    "print_report": "kmatch.report.terminal",
    "rank": "kmatch.api.ranking",
    "remove": "kmatch.api.indexing",
    "review": "kmatch.server.review.command",
    "search": "kmatch.api.search",
    "serve": "kmatch.server.serve",
    "train": "kmatch.api.training",
}


@runtime.explaining_missing_packages()
def __getattr__(name: str) -> Any:
    if name in ("Head", "Matcher", "encoders", "layers", "objectives"):
        runtime.import_tensorflow_quietly()
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    if name in __all__:
        return importlib.import_module(f"kmatch.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


class _ClassOnDemand:
    """Stands in Keras's registry, so that `load_model` works after a bare `import kmatch`."""

    def __init__(self, module: str, name: str) -> None:
        self.module, self.name = module, name

    def from_config(self, config: dict[str, Any]) -> Any:
        return getattr(importlib.import_module(self.module), self.name).from_config(config)


def _register_with(keras: ModuleType) -> None:
    layers = dict.fromkeys(("DIMDiscriminator", "ESIMAttention", "RE2Block"), "kmatch.layers")
    models = {"Matcher": _HOMES["Matcher"], "AssistedMatcher": "kmatch.model.assisted"}
    for name, module in (models | layers).items():
        keras.saving.get_custom_objects().setdefault(f"kmatch>{name}", _ClassOnDemand(module, name))


# TensorFlow brings wrapt, so where it is missing there is no Keras to register with.
with contextlib.suppress(ModuleNotFoundError):
    import wrapt

    wrapt.register_post_import_hook(_register_with, "keras")
