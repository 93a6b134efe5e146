"""Whole programs that use an export, each in a new process."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas
import pytest

from kmatch import cli
from tests.made_up import pairs_of

ROOT = Path(__file__).parents[2]


def run(*arguments, **options):
    env = os.environ | {"PYTHONPATH": str(ROOT), "DASK_NUM_WORKERS": "1"}
    done = subprocess.run(
        [sys.executable, *arguments], env=env, capture_output=True, text=True, **options
    )
    assert not done.returncode, done.stderr
    return done.stdout


def test_kmatch_lite_imports_only_what_it_needs_to_score(stored):
    program = """
import sys, numpy, onnxruntime, wrapt
before = set(sys.modules)
import kmatch_lite
kmatch_lite.load(sys.argv[1]).predict(["a", ""], ["b", "c"])
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    allowed = {"kmatch", "kmatch_lite", "numpy", "onnxruntime"}
    assert set(run("-c", program, stored).split()) <= allowed


def test_onnx_runtimes_telemetry_is_turned_off_in_both_ways():
    program = """
import os, onnxruntime
os.environ.pop("ORT_DISABLE_TELEMETRY")
onnxruntime.disable_telemetry_events = lambda: print("called")
import kmatch_lite
print(os.environ["ORT_DISABLE_TELEMETRY"])
"""
    assert run("-c", program).split() == ["called", "1"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on a process")
def test_a_small_request_of_long_pairs_is_refused_in_bounded_time_and_memory(stored):
    program = """
import resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
import kmatch_lite
model = kmatch_lite.load(sys.argv[1], threads=1)
for length1, length2, pairs in [(1500, 65_000, 11), (10_000, 10_000, 11), (1000, 1000, 350)]:
    try:
        model.answer(["a " * length1] * pairs, ["b " * length2] * pairs)
    except kmatch_lite.InputError as error:
        print(error)
"""
    assert run("-c", program, stored).count("limit of 5,000,000 tokens") == 3


def test_predict_and_rank_read_an_export_without_tensorflow(edited, model, tmp_path):
    base = str(edited(max_request_pairs=1, max_text_bytes=20).parent)
    texts = ["a cat", "a dog runs", "a dog runs in the park"]
    (tmp_path / "pairs.csv").write_text("text1,text2\n" + "".join(f"a dog,{x}\n" for x in texts))
    (tmp_path / "candidates.txt").write_text("\n".join(texts))
    commands = [["predict", base, "pairs.csv"], ["rank", base, "a dog", "candidates.txt"]]
    program = f"""
import contextlib, sys
sys.modules["tensorflow"] = sys.modules["keras"] = None
from kmatch import cli
for command in {commands!r}:
    with contextlib.suppress(SystemExit):
        cli.main([*command, "--json"])
"""
    rows = [json.loads(line) for line in run("-c", program, cwd=tmp_path).splitlines()]
    expected = model.predict(["a dog"] * 3, [text[:20] for text in texts])
    found = [list(row["probabilities"].values()) for row in rows[:3]]
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert [row["label"] for row in rows[:3]] == model.decide(expected)
    assert [row["truncated"] for row in rows[:3]] == [False, False, True]
    chances = expected[:, model.labels.index(model.positive_label)]
    assert [row["line"] for row in rows[3:]] == (np.argsort(-chances) + 1).tolist()


@pytest.mark.parametrize(
    ("command", "changes", "message"),
    [
        (["predict", "--pair", "a", "b"], {"format_version": 9}, "Upgrade kmatch"),
        (["explain", "a", "b"], {}, "is an ONNX export"),
    ],
)
def test_a_command_refuses_an_export_that_it_cannot_use(command, changes, message, edited, capsys):
    with pytest.raises(SystemExit) as stop:
        cli.main([command[0], str(edited(**changes)), *command[1:]])
    assert stop.value.code
    assert message in " ".join(capsys.readouterr().err.split())


def test_the_manuals_examples_score_a_pair_and_a_parquet_table(edited, model, tmp_path):
    (tmp_path / "exported").mkdir()
    edited(max_request_pairs=50).parent.rename(tmp_path / "exported/light")
    pairs = pairs_of(200)
    table = pandas.DataFrame({"text1": pairs.texts1, "text2": pairs.texts2})
    (tmp_path / "pairs.parquet").mkdir()
    for number, part in enumerate([table[:120], table[120:]]):
        part.to_parquet(tmp_path / "pairs.parquet" / f"{number}.parquet")
    manual = (ROOT / "docs/lite.md").read_text("utf-8")
    examples = "\n".join(re.findall(r"^```python\n(.*?)^```", manual, re.S | re.M))
    (tmp_path / "job.py").write_text(examples.replace("10_000", "50"))
    assert str(model.labels) in run("job.py", cwd=tmp_path)
    scored = pandas.read_parquet(tmp_path / "scored.parquet")
    expected = model.predict(table)[:, model.labels.index(model.positive_label)]
    np.testing.assert_allclose(scored["probability"], expected, atol=1e-6)
    assert not scored["truncated"].any()
