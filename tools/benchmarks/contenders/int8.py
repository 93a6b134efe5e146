"""A reranker in int8 ONNX Runtime, on length-sorted batches, with Hugging Face's tokenizer."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
import tokenizers
from rounds import Texts, Work, cores, serve

_LONGEST = 512


@cache
def _session(graph: str, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def _tokenizer(path: str) -> Any:
    tokenizer = tokenizers.Tokenizer.from_file(path)
    tokenizer.truncation = tokenizers.Truncation(_LONGEST)
    return tokenizer.compile()


def _logits(session: onnxruntime.InferenceSession, encodings: Sequence[Any]) -> np.ndarray:
    """The last encoding is the longest."""
    ids, types, mask = np.zeros((3, len(encodings), len(encodings[-1])), np.int32)
    for row, each in enumerate(encodings):
        end = len(each)
        ids[row, :end], types[row, :end], mask[row, :end] = each.ids, each.type_ids, 1
    return session.run(None, {"ids": ids, "types": types, "mask": mask})[0][:, 0]


def _batches(lengths: list[int], tokens: int) -> Iterator[list[int]]:
    rows: list[int] = []
    for row in np.argsort(lengths).tolist():
        if rows and lengths[row] * (len(rows) + 1) > tokens:
            yield rows
            rows = []
        rows.append(row)
    yield rows


def predict(
    texts1: Texts, texts2: Texts, _: Any, graph: str, tokenizer: str, batch: int, warm_up: Any
) -> Work:
    """A batch for each core at once, which is faster than the cores sharing each batch."""
    session, encode = _session(graph, 1), _tokenizer(tokenizer).encode_batch
    _logits(session, encode(list(zip(*warm_up, strict=True)))[:1])

    def work() -> np.ndarray:
        encodings = encode(list(zip(texts1, texts2, strict=True)))
        logits = np.empty(len(encodings))

        def score(rows: list[int]) -> None:
            logits[rows] = _logits(session, [encodings[row] for row in rows])

        batches = _batches(list(map(len, encodings)), batch)
        with ThreadPoolExecutor(cores()) as pool:
            list((pool.map if cores() > 1 else map)(score, batches))
        return logits

    return work


def one_by_one(
    texts1: Texts, texts2: Texts, _: Any, graph: str, tokenizer: str, batch: int, warm_up: Any
) -> Work:
    session, encode = _session(graph, cores()), _tokenizer(tokenizer).encode
    _logits(session, list(map(encode, zip(*warm_up, strict=True)))[:1])
    return lambda: [_logits(session, [encode(pair)]) for pair in zip(texts1, texts2, strict=True)]


if __name__ == "__main__":
    serve(globals())
