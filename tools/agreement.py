"""Compares a pretrained model, as kmatch runs and exports it, with sentence-transformers.

    python tools/agreement.py hf://cross-encoder/nli-MiniLM2-L6-H768 sick --exports

It prints the largest differences as JSON, and fails if one passes 1e-4 or a token differs.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import unicodedata
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import scipy.special

import kmatch
import kmatch_lite
from kmatch.exporting.check import run_in_session
from kmatch.hub.preset import Preset
from kmatch.hub.reranker import is_classifier

TOLERANCE = 1e-4
_ACCENTED = "Le café de Zürich, São Paulo, İstanbul; tiếng Việt, Ångström"
_KOREAN = "한국어 문장입니다. 서울은 멀어요!"
AWKWARD = [
    (_ACCENTED, unicodedata.normalize("NFD", _ACCENTED)),
    (_KOREAN, unicodedata.normalize("NFD", _KOREAN)),
    ("北京是中国的首都。", "東京は日本の首都です。ｶﾞｿﾘﾝ　ＡＢＣ１２"),
    ("  two  spaces\t\ttabs\r\n\n lines ", "10\xa0000\u2009km\u200b a\u2028b\ufeff\x00c\x85d"),
    ("I ❤️ it 👍🏽 👨‍👩‍👧 🇩🇪", "It's ™️ ½ ﬁne... isn't it?!!!! 1111111"),
    ("می\u200cخواهم کتاب‌ها را", "กำลังทำงาน हिन्दी में ΟΔΟΣ"),
    ("", "a <mask> b</s>c [SEP] <unk>"),
    ("A dog runs. " * 200, "An animal moves."),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="hf://NAME or a folder.")
    parser.add_argument("data", help="A named set or a file of pairs.")
    parser.add_argument("--pairs", type=int, default=40, help="Real pairs to run the model on.")
    parser.add_argument("--exports", action="store_true", help="Check both formats too.")
    parser.add_argument("--peer-python", default=sys.executable, help="Has sentence-transformers.")
    options = parser.parse_args()
    data = kmatch.data.load(options.data).train
    real = list(zip(data.texts1, data.texts2, strict=True))
    pairs = AWKWARD + real[:: max(len(real) // options.pairs, 1)][: options.pairs]
    texts = list(dict.fromkeys(text for pair in AWKWARD + real for text in pair))
    is_reranker = is_classifier(Preset(options.model))
    job = {"pairs": pairs, "texts": texts, "is_reranker": is_reranker}
    theirs = _ask_peer(options.peer_python, job | {"model": options.model.removeprefix("hf://")})

    warnings.simplefilter("ignore")  # Of the long text.
    measure = _reranker if is_reranker else _sentence_model
    model, gaps, expected = measure(options.model, pairs, np.array(theirs["outputs"], np.float32))
    if options.exports:
        gaps |= _exports(model, pairs, expected)
    ids = model.encoder.preprocessor.tokenizer.encode(texts).to_list()
    unequal = sum(ours != other for ours, other in zip(ids, theirs["ids"], strict=True))
    counts = {"pairs": len(pairs), "texts": len(texts), "texts_with_other_tokens": unequal}
    print(json.dumps({"model": options.model, **counts, "largest_differences": gaps}))
    sys.exit(bool(unequal) or not all(gap <= TOLERANCE for gap in gaps.values()))


def _ask_peer(python: str, job: dict[str, Any]) -> dict[str, Any]:
    command = [python, str(Path(__file__).with_name("agreement_peer.py"))]
    done = subprocess.run(
        command, input=json.dumps(job), stdout=subprocess.PIPE, text=True, check=True
    )
    answers: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return answers


def _reranker(name: str, pairs: list[Any], logits: np.ndarray) -> tuple[Any, dict, dict]:
    """The model, its differences, and the outputs that its exports should give."""
    model = kmatch.load(name)
    if logits.shape[1] == 1:
        logits = logits * [-0.5, 0.5]
    ours = [model.logits(model.feeder.from_strings([a], [b]), True)[0] for a, b in pairs]
    expected = {"probabilities": scipy.special.softmax(logits, 1)}
    probabilities = model.predict(pairs, verbose=0)
    gaps = {"logits": _gap(ours, logits)}
    return model, gaps | {"probabilities": _gap(probabilities, expected["probabilities"])}, expected


def _sentence_model(name: str, pairs: list[Any], vectors: np.ndarray) -> tuple[Any, dict, dict]:
    """Likewise. ONNX gives no vectors, so it is held to the scores of an untrained head."""
    pooling = None if Preset(name).has("modules.json") else "mean"
    model = kmatch.Matcher(kmatch.encoders.SBERT.from_preset(name, pooling=pooling), ["0", "1"])
    gaps = {"vectors": _gap(model.encode([text for pair in pairs for text in pair]), vectors)}
    return model, gaps, {"vector": vectors, "probabilities": model.predict(pairs, verbose=0)}


def _exports(model: Any, pairs: list[Any], expected: dict[str, np.ndarray]) -> dict[str, float]:
    texts1, texts2 = map(list, zip(*pairs, strict=True))
    requests: list[Any] = [("serving_default", {"text1": texts1, "text2": texts2})]
    if "vector" in expected:
        requests.append(("encode", {"text": [text for pair in pairs for text in pair]}))
    with tempfile.TemporaryDirectory() as folder:
        model.export(Path(folder, "saved/1"), check=False)
        answers = run_in_session(Path(folder, "saved/1"), requests)
        model.export(Path(folder, "onnx/1"), format="onnx", check=False)
        lite = kmatch_lite.load(Path(folder, "onnx")).predict(pairs)
    served = answers[0] | answers[-1]
    gaps = {f"SavedModel {name}": _gap(served[name], values) for name, values in expected.items()}
    return gaps | {"ONNX probabilities": _gap(lite, expected["probabilities"])}


def _gap(ours: Any, theirs: np.ndarray) -> float:
    return float(np.max(np.abs(np.asarray(ours) - theirs)))


if __name__ == "__main__":
    main()
