"""Checks `kmatch serve` with other people's clients, and with schemathesis.

    python -m venv CLIENTS && CLIENTS/bin/pip install cohere langchain-cohere schemathesis
    python -m tools.server_clients CLIENTS RUN EXPORT INDEX

EXPORT is the ONNX export of RUN, a model of sick. Each client must get the scores of the run's own
`predict`. They have an environment of their own, since kmatch needs none of them.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import kmatch
from tools.benchmarks.server import serving, sick
from tools.client import Client

TOLERANCE = 1e-4
_NO_TELEMETRY = {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false", "NO_PROXY": "*"}
_CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"
_RERANKERS = """
import json, sys
import cohere
from langchain_cohere import CohereRerank
from langchain_core.documents import Document

url, query, texts = json.load(sys.stdin)
scores = {}
for client in (cohere.Client, cohere.ClientV2):
    answer = client("none", base_url=url).rerank(model="mine", query=query, documents=texts)
    scores[f"cohere.{client.__name__}"] = [(x.index, x.relevance_score) for x in answer.results]
reranker = CohereRerank(model="mine", base_url=url, cohere_api_key="none", top_n=len(texts))
documents = [Document(text, metadata={"index": n}) for n, text in enumerate(texts)]
found = [each.metadata for each in reranker.compress_documents(documents, query)]
scores["LangChain"] = [(each["index"], each["relevance_score"]) for each in found]
json.dump(scores, sys.stdout)
"""


def main(clients: str, run: str, export: str, index: str) -> None:
    programs, environment = Path(clients, "bin").absolute(), os.environ | _NO_TELEMETRY
    pairs = sick()[:200]
    query, texts = pairs[0][0], [text for _, text in pairs]
    predicted = kmatch.predict(run, ([query] * len(texts), texts))
    expected = np.array([each.probabilities["entailment"] for each in predicted])
    with serving(export, index) as (server, _), tempfile.TemporaryDirectory() as folder:
        url = f"http://127.0.0.1:{server.port}"
        given = json.dumps([url, query, texts]).encode()
        command = [str(programs / "python"), "-c", _RERANKERS]
        scores = json.loads(subprocess.check_output(command, input=given, env=environment))
        answers = Client(url, "mine").predict((query, text) for text in texts)
        scores["tools/client.py"] = enumerate(x["probabilities"]["entailment"] for x in answers)
        for name, found in scores.items():
            difference = np.abs([score for _, score in sorted(found)] - expected).max()
            print(f"{name}: at most {difference:.1e} from predict", flush=True)
            assert difference < TOLERANCE
        command = [
            str(programs / "schemathesis"),
            "run",
            f"{url}/openapi.json",
            "--checks",
            _CHECKS,
        ]
        subprocess.run([*command, "--seed", "0"], cwd=folder, env=environment, check=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 5 else sys.exit(__doc__)
