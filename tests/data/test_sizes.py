"""Small inputs that once took gigabytes or minutes, each under a cap on memory and time."""

import os
import subprocess
import sys

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kmatch import InputError
from kmatch.data import Pairs, load

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")

CAPS = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (3 << 29, 3 << 29))
resource.setrlimit(resource.RLIMIT_CPU, ({0}, {0}))
"""
LOAD = """
import sys, kmatch
try:
    print(len(kmatch.data.load(sys.argv[1]).train))
except kmatch.InputError as error:
    print(error)
"""
ALIGN_AND_EXPLAIN = """
import kmatch
from kmatch.evaluation.explanation import explain
sizes = {"hidden": 4, "blocks": 1, "convs": 1}
pairs = kmatch.data.Pairs(["a1"], ["b1"])
# Without soft matches, which are slower on such texts.
encoder = kmatch.encoders.RE2.from_pairs(pairs, vectors=None, soft_match=False, **sizes)
model = kmatch.Matcher(encoder, ["no", "yes"])
texts = [" ".join(f"{side}{n % 5000}" for n in range(20_000)) for side in "ab"]
print(model.align(*texts)[2].shape, *explain(model, *texts).notes)
"""


def capped(script, *arguments, seconds):
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}
    command = [sys.executable, "-c", CAPS.format(seconds) + script, *arguments]
    return subprocess.check_output(command, text=True, timeout=600, env=one_thread).strip()


def loaded(path):
    return capped(LOAD, path, seconds=8)


@pytest.mark.slow
def test_20_000_words_a_side_are_aligned_and_explained():
    said = capped(ALIGN_AND_EXPLAIN, seconds=60)
    assert said.startswith("(2000, 2000)") and "first 1,000 words of text1" in said


@pytest.mark.parametrize("as_dictionary", [False, True])
def test_a_parquet_file_that_repeats_a_huge_text_is_refused(tmp_path, as_dictionary):
    huge = np.random.default_rng(0).bytes(450_000).hex()
    texts = pa.DictionaryArray.from_arrays(np.zeros(20_000, np.int32), [huge])
    table = pa.table({"text1": texts, "text2": [f"text {row}" for row in range(20_000)]})
    pq.write_table(table, path := tmp_path / "a.parquet", store_schema=as_dictionary)
    assert "unpacks to over 150 times its size" in loaded(path)


def test_thousands_of_labels_are_refused_with_a_question(write):
    rows = "".join(f"ask {row},tell {row},{row % 5000}\n" for row in range(15_000))
    said = loaded(write(f"text1,text2,label\n{rows}"))
    assert "5,000 values" in said and "1,000 classes. Is the column an id?" in said


def test_formatted_empty_cells_of_a_workbook_cost_little(tmp_path):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.append(["text1", "text2", "label"])
    for row in range(1000):
        sheet.append([f"ask {row}", f"tell {row}", row % 2])
        sheet.cell(row + 2, 16_384).number_format = "0.00"
    workbook.save(path := tmp_path / "a.xlsx")
    assert loaded(path) == "800"


def test_asking_for_classes_lifts_their_limit():
    def classes(count):
        texts = [f"text {row}" for row in range(3 * count)]
        return Pairs(texts, texts, [f"c{row % count}" for row in range(3 * count)])

    with pytest.raises(InputError, match="--task classes allows up to 5,000"):
        load(classes(1100))
    assert len(load(classes(1100), task="classes").as_first_release().labels) == 1100
    with pytest.raises(InputError, match="limit for this data is 5,000"):
        load(classes(5001), task="classes")
