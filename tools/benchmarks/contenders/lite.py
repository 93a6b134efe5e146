"""An ONNX export in kmatch-lite. Each round loads it anew, so the timed text is new to it."""

from typing import Any

from rounds import Texts, Work, serve

import kmatch_lite


def _warmed(export: str, warm_up: Any) -> kmatch_lite.Model:
    model = kmatch_lite.load(export)
    model.predict(*warm_up)
    return model


def predict(texts1: Texts, texts2: Texts, _: Any, export: str, warm_up: Any) -> Work:
    model = _warmed(export, warm_up)
    return lambda: model.predict(texts1, texts2)


def one_by_one(texts1: Texts, texts2: Texts, _: Any, export: str, warm_up: Any) -> Work:
    model = _warmed(export, warm_up)
    return lambda: [model.predict([a], [b]) for a, b in zip(texts1, texts2, strict=True)]


if __name__ == "__main__":
    serve(globals())
