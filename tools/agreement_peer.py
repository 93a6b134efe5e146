"""sentence-transformers' side of agreement.py: reads a job and writes its answers, as JSON."""

import json
import sys

import torch
from sentence_transformers import CrossEncoder, SentenceTransformer


def main() -> None:
    job = json.load(sys.stdin)
    if job["is_reranker"]:
        model = CrossEncoder(job["model"], device="cpu")
        logits = model.predict(job["pairs"], batch_size=8, activation_fn=torch.nn.Identity())
        outputs = logits.reshape(len(logits), -1)
    else:
        model = SentenceTransformer(job["model"], device="cpu")
        outputs = model.encode([text for pair in job["pairs"] for text in pair], batch_size=8)
    ids = model.tokenizer(job["texts"], add_special_tokens=False, verbose=False)["input_ids"]
    print(json.dumps({"outputs": outputs.tolist(), "ids": ids}))


if __name__ == "__main__":
    main()
