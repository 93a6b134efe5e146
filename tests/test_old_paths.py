"""The import paths of release 0.1.0 keep working."""

import importlib
import subprocess
import sys

import pytest

# Each module that has since moved or been split, with the public names that it defined.
RELEASED = {
    "kmatch.console": ["printable", "note", "warn", "plain_errors"],
    "kmatch.data.delimited": ["open_unquoted"],
    "kmatch.data.grid": ["Grid", "cell_text"],
    "kmatch.data.json_records": ["is_json"],
    "kmatch.data.source": ["Source"],
    "kmatch.evaluation.alignment_image": ["alignment_image"],
    "kmatch.evaluation.charts": ["Axis"],
    "kmatch.evaluation.comparison": [
        "Row",
        "rows",
        "spread",
        "verdict",
        "context",
        "cautions",
        "flat_settings",
        "differing",
        "print_comparison",
        "comparison_page",
    ],
    "kmatch.evaluation.explanation": [
        "Span",
        "Explanation",
        "explain",
        "write_explanation",
        "print_explanation",
    ],
    "kmatch.evaluation.findings": [
        "Contender",
        "contenders",
        "figure",
        "span",
        "gain",
        "counted",
        "verdict",
        "coverage",
        "split_cautions",
        "cautions",
    ],
    "kmatch.evaluation.pages": ["report_page", "explanation_page", "render"],
    "kmatch.evaluation.printing": ["screen", "new_table", "shown", "cell", "say"],
    "kmatch.evaluation.report": [
        "Scored",
        "Taught",
        "evaluate_scores",
        "build_report",
        "write_report",
        "read_report",
        "print_figures",
        "print_report",
    ],
    "kmatch.evaluation.terminal": ["print_report", "print_figures", "print_explanation"],
    "kmatch.head": ["Decision", "Head"],
    "kmatch.hub.reranker": ["TrainedHead", "read_reranker", "is_classifier", "read_head"],
    "kmatch.hub.settings": ["read_architecture", "read_tokenizer", "read_sentence_settings"],
    "kmatch.inputs": [
        "as_pairs",
        "as_texts",
        "targets",
        "split_off",
        "unpack",
        "is_prepared",
        "from_dataset",
    ],
    "kmatch.layers.weight_norm": ["gelu", "WeightNormDense", "WeightNormConv"],
    "kmatch.loading": ["load", "locate"],
    "kmatch.match": ["Side", "Encoding", "Gaussian", "Match"],
    "kmatch.matcher": ["Matcher"],
    "kmatch.network": ["Network"],
    "kmatch.part": ["Part"],
    "kmatch.serving.export": ["write_version", "write_next_version", "docker_command"],
    "kmatch.serving.graph": ["serving_module", "by_length"],
    "kmatch.text.feed": ["Feeder", "Feed", "teacher_inputs", "prefetched"],
    "kmatch.text.vocabulary": ["Vocabulary", "build_vocabulary", "in_chunks"],
    "kmatch.text.wordpiece_preprocessor": [
        "WordPiecePreprocessor",
        "PairPreprocessor",
        "SentencePreprocessor",
    ],
    "kmatch.training.cluster": ["worker_count", "is_chief"],
    "kmatch.training.score_cache": ["pair_keys", "ScoreCache"],
    "kmatch.training.scoring": ["score", "from_logits"],
    "kmatch.training.search": ["best_on_dev"],
    "kmatch.training.step": [
        "step_seed",
        "seeded",
        "replica_share",
        "with_a_row",
        "sum_over_replicas",
        "apply_gradients",
        "Tally",
    ],
    "kmatch.training.teacher": ["Teacher"],
    "kmatch.training.teaching": ["teach", "platt"],
    "kmatch.training.transfer": ["with_transfer", "read_transfer"],
    "kmatch.words": [],
}


@pytest.mark.parametrize("path", RELEASED)
def test_a_released_module_imports_with_its_names(path):
    module = importlib.import_module(path)
    assert module is sys.modules[module.__spec__.name]
    assert [name for name in RELEASED[path] if not hasattr(module, name)] == []


def test_old_paths_load_on_use_and_need_no_more_than_the_new():
    code = (
        "import sys, kmatch; assert 'kmatch.model' not in sys.modules;"
        "assert kmatch.loading.load is kmatch.load;"
        "from kmatch.evaluation import report; import kmatch.training.search;"
        "from kmatch.evaluation.explanation import write_explanation; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"tensorflow", "keras"} & set(loaded)


def test_a_path_that_never_existed_is_still_refused():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("kmatch.evaluation.nothing")
    assert not hasattr(importlib.import_module("kmatch.evaluation"), "nothing")
