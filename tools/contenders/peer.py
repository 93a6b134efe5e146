"""sentence-transformers' CrossEncoder on MiniLM-L6, given length-sorted batches."""

import timeit

import torch
from rounds import MINILM, Work, serve
from sentence_transformers import CrossEncoder

_BATCH = 32


def _by_length(*columns: list) -> list[tuple]:
    return sorted(zip(*columns, strict=True), key=lambda row: len(row[0]) + len(row[1]))


def predict(texts1: list[str], texts2: list[str], _: list[int]) -> Work:
    """At whichever batch size is fastest here."""
    model = CrossEncoder(MINILM, device="cpu")

    def seconds(size: int) -> float:
        some = _by_length(texts1, texts2)[len(texts1) // 2 :][:256]
        return min(timeit.repeat(lambda: model.predict(some, batch_size=size), number=1, repeat=2))

    best = min((32, 64, 128), key=seconds)
    return lambda: model.predict(_by_length(texts1, texts2), batch_size=best)


def one_by_one(texts1: list[str], texts2: list[str], _: list[int]) -> Work:
    model = CrossEncoder(MINILM, device="cpu")
    return lambda: [model.predict([pair]) for pair in zip(texts1, texts2, strict=True)]


def train(texts1: list[str], texts2: list[str], labels: list[int]) -> Work:
    """Its trainer's step, with none of the trainer's bookkeeping."""
    encoder = CrossEncoder(MINILM, device="cpu")
    model = encoder.model.train()
    optimizer = torch.optim.AdamW(model.parameters(), 2e-5, fused=True)

    def work() -> None:
        rows = _by_length(texts1, texts2, labels)
        for start in range(0, len(rows), _BATCH):
            first, second, classes = map(list, zip(*rows[start : start + _BATCH], strict=True))
            batch = encoder.tokenizer(first, second, padding=True, return_tensors="pt")
            targets = torch.tensor(classes).clamp(max=1).float()
            logits = model(**batch).logits[:, 0]
            torch.nn.functional.binary_cross_entropy_with_logits(logits, targets).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            optimizer.zero_grad()

    return work


if __name__ == "__main__":
    serve(globals())
