import json
import os
import subprocess
import sys

import pytest

import kmatch

COMMANDS = ("inspect", "train", "compare", "evaluate", "predict", "rank", "explain", "export")
COMMANDS += ("index", "search", "add", "remove", "link", "dedupe")

_SEVERAL_COMMANDS = """
import json, sys
from kmatch.cli import main

codes = []
for arguments in json.loads(sys.argv[1]):
    try:
        main(arguments)
    except SystemExit as stop:
        codes.append(stop.code)
    if arguments == ["--help"]:
        assert "numpy" not in sys.modules
    assert not {"keras", "tensorflow"} & set(sys.modules), arguments
print(codes)
"""


def test_version(cli):
    assert cli("--version") == (0, f"kmatch {kmatch.__version__}\n", "")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_offers_json(cli, command):
    assert command in cli("--help").out
    assert "--json" in cli(command, "--help").out


def test_help_inspect_and_complaints_need_no_tensorflow(run, three_classes, inputs, splits, write):
    late = write("late.csv", "text1,text2\n" + "a b,c d\n" * 600 + "a,b,c\n")
    out = late.parent / "out"
    fine = [["--help"], ["inspect", splits]]
    refused = [
        ["train", inputs / "empty-cell.csv", "--out", out],
        ["train", splits, "--out", late],
        ["train", splits, "--out", out, "--vectors", "missing.txt"],
        ["train", splits, "--out", out, "--preset", "missing"],
        ["train", splits, "--out", out, "--teacher", "missing"],
        ["train", splits, "--out", out, "--teacher", run, "--transfer", "missing.csv"],
        ["train", splits, "--out", out, "--mine", "2"],
        ["train", splits, "--out", out, "--positive-label", "maybe"],
        ["compare", splits, "--out", out, "--objective", "ib", "--vectors", "missing.txt"],
        ["evaluate", out, splits],
        ["evaluate", run, write("foreign.csv", "text1,text2,label\na,b,cat\nc,d,dog\n")],
        ["evaluate", three_classes, inputs / "positives-only.csv"],
        ["predict", run, late],
        ["predict", run, splits / "test.csv", "--out", splits],
        ["rank", run, "query", "missing.txt"],
        ["rank", three_classes, "query", late],
        ["explain", out, "a", "b"],
        ["export", run, late],
    ]
    commands = json.dumps(fine + refused, default=str)
    done = subprocess.run(
        [sys.executable, "-c", _SEVERAL_COMMANDS, commands], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == [0] * len(fine) + [1] * len(refused)
    assert done.stderr.count("Error: ") == len(refused)
    assert not out.exists()


def test_a_reader_that_stops_early_is_no_error(cli, run, write):
    pairs = write("many.csv", "text1,text2,note\n" + f"bax ben,bip bot,{'x' * 5000}\n" * 9)
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:  # Closing it flushes, as Python does on exit.
        result = cli("predict", run, pairs, stdout=pipe)
    assert (result.code, result.err) == (
        0,
        f"{pairs}: CSV. Columns: text1, text2. Not used: note.\n",
    )


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs /dev/full")
def test_a_full_disk_is_one_plain_error(inputs):
    command = [sys.executable, "-m", "kmatch", "inspect", "-", "--json"]
    with open("/dev/full", "w") as full:  # noqa: PTH123
        piped = (inputs / "ranking.tsv").read_bytes()
        done = subprocess.run(command, input=piped, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert b"6 pairs" in done.stderr
    assert done.stderr.endswith(b"No space left on device\n")
    assert b"Traceback" not in done.stderr and b"Exception ignored" not in done.stderr
