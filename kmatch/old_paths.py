"""Keeps the import paths of release 0.1.0 working. Nothing is imported until it is asked for."""

import functools
import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import wrapt

_MOVED_MODULES = {
    "kmatch.data.delimited": "kmatch.data.formats.delimited",
    "kmatch.data.grid": "kmatch.data.formats.grid",
    "kmatch.data.json_records": "kmatch.data.formats.json_records",
    "kmatch.data.source": "kmatch.data.formats.input_file",
    "kmatch.evaluation.alignment_image": "kmatch.report.alignment_image",
    "kmatch.evaluation.charts": "kmatch.report.charts",
    "kmatch.evaluation.comparison": "kmatch.report.comparison",
    "kmatch.evaluation.findings": "kmatch.report.findings",
    "kmatch.evaluation.pages": "kmatch.report.pages",
    "kmatch.evaluation.printing": "kmatch.report.printing",
    "kmatch.evaluation.report": "kmatch.report.run_report",
    "kmatch.evaluation.terminal": "kmatch.report.terminal",
    "kmatch.head": "kmatch.layers.head",
    "kmatch.inputs": "kmatch.model.inputs",
    "kmatch.layers.weight_norm": "kmatch.layers.dense",
    "kmatch.loading": "kmatch.model.loading",
    "kmatch.matcher": "kmatch.model.matcher",
    "kmatch.network": "kmatch.model.network",
    "kmatch.part": "kmatch.layers.part",
    "kmatch.text.feed": "kmatch.model.feed",
    "kmatch.text.wordpiece_preprocessor": "kmatch.text.subword_preprocessor",
    "kmatch.training.score_cache": "kmatch.training.distillation.score_cache",
    "kmatch.training.scoring": "kmatch.model.scoring",
    "kmatch.training.search": "kmatch.training.tuning",
    "kmatch.training.step": "kmatch.model.step",
    "kmatch.training.teacher": "kmatch.training.distillation.teacher_model",
    "kmatch.training.teaching": "kmatch.training.distillation.soft_labels",
    "kmatch.training.transfer": "kmatch.training.distillation.transfer",
    "kmatch.words": "kmatch.data.words",
}
# Names that were renamed or left their module, under that module's present path.
_MOVED_NAMES = {
    "kmatch.console.plain_errors": "kmatch.console.command_line",
    "kmatch.data.formats.input_file.Source": "kmatch.data.formats.input_file.InputFile",
    "kmatch.data.formats.json_records.is_json": "kmatch.data.formats.json_records.recognises",
    "kmatch.evaluation.explanation.print_explanation": "kmatch.report.terminal.print_explanation",
    "kmatch.evaluation.explanation.write_explanation": (
        "kmatch.report.explanation.write_explanation"
    ),
    "kmatch.hub.reranker.read_reranker": "kmatch.encoders.bert.read_reranker",
    "kmatch.hub.settings.read_sentence_settings": (
        "kmatch.hub.sentence_model.read_sentence_settings"
    ),
    "kmatch.hub.settings.read_tokenizer": "kmatch.hub.tokenizers.read_tokenizer",
    "kmatch.model.feed.Feed": "kmatch.model.feed.PairBatches",
    "kmatch.model.feed.Feeder": "kmatch.model.feed.Collator",
    "kmatch.serving.export.FORMAT_VERSION": "kmatch.serving.metadata.FORMAT_VERSION",
    "kmatch.serving.export.docker_command": "kmatch.serving.saved_model.serve_command",
    "kmatch.model.inputs.as_texts": "kmatch.data.in_memory.texts_to_score",
    "kmatch.model.inputs.from_dataset": "kmatch.model.datasets.from_dataset",
    "kmatch.model.inputs.is_prepared": "kmatch.model.datasets.is_prepared",
    "kmatch.model.step.Tally": "kmatch.model.metrics.Tally",
    "kmatch.text.subword_preprocessor.WordPiecePreprocessor": (
        "kmatch.text.subword_preprocessor.SubwordPreprocessor"
    ),
    "kmatch.text.vocabulary.build_vocabulary": "kmatch.encoders.word_vocabulary.build_vocabulary",
}


def install() -> None:
    """Makes the old paths resolve, in `import` statements and as attributes."""
    sys.meta_path.append(_MovedModuleImporter())
    owners = {path.rpartition(".")[0] for path in _MOVED_MODULES | _MOVED_NAMES}
    for owner in owners - {"kmatch"}:  # It has a `__getattr__` of its own.
        wrapt.register_post_import_hook(_forward_attributes, owner)


def find_attribute(module: str, name: str) -> Any:
    """What `module.name` used to be."""
    path = f"{module}.{name}"
    if path in _MOVED_MODULES:
        return importlib.import_module(path)
    if path in _MOVED_NAMES:
        home, _, new_name = _MOVED_NAMES[path].rpartition(".")
        return getattr(importlib.import_module(home), new_name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def _forward_attributes(module: ModuleType) -> None:
    vars(module)["__getattr__"] = functools.partial(find_attribute, module.__name__)


class _MovedModuleImporter(MetaPathFinder, Loader):
    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if fullname in _MOVED_MODULES else None

    def exec_module(self, module: ModuleType) -> None:
        # `import` returns what it then finds here, so both paths give one module object.
        sys.modules[module.__name__] = importlib.import_module(_MOVED_MODULES[module.__name__])
