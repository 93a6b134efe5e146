"""Times `kmatch index` on cranfield, beside MiniLM in sentence-transformers.

    python -m tools.benchmarks.indexing PEER_PYTHON

PEER_PYTHON is a Python that has sentence-transformers. KMATCH_DATA must hold search/cranfield.
Times are CPU seconds on one thread, and leave out imports. The peer's is for encoding alone, and
kmatch's includes loading its vectors, reading the table and writing the index.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_KMATCH = """
import sys, time
from kmatch import index
start = time.process_time()
index(sys.argv[1], out=sys.argv[2])
print(time.process_time() - start)
"""
_PEER = """
import csv, gzip, sys, time
from sentence_transformers import SentenceTransformer
rows = csv.DictReader(gzip.open(sys.argv[1], "rt", newline=""))
texts = [f"{row['title']} {row['text']}" for row in rows]
model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
start = time.process_time()
model.encode(texts)
print(time.process_time() - start)
"""


def main(peer_python: str) -> None:
    corpus = Path(os.environ["KMATCH_DATA"], "search/cranfield/corpus.csv.gz")
    with tempfile.TemporaryDirectory() as folder:

        def seconds(python: str, program: str) -> float:
            command = [python, "-c", program, str(corpus), str(Path(folder, "cranfield.index"))]
            return float(subprocess.check_output(command, env=os.environ | _ONE_THREAD))

        seconds(sys.executable, _KMATCH)  # The first use on a machine prepares the vectors.
        ours, theirs = seconds(sys.executable, _KMATCH), seconds(peer_python, _PEER)
    print(json.dumps({"kmatch": ours, "sentence_transformers": theirs, "ratio": theirs / ours}))


if __name__ == "__main__":
    main(*sys.argv[1:])
