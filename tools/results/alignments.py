"""TIM's case study: how a wikiqa question aligns with its answer, with and without TIM."""

from pathlib import Path

from PIL import Image

import kmatch
from kmatch import atomic
from kmatch.data import Pairs
from kmatch.report.alignment_image import alignment_image, side_by_side
from tools.results.studies import ROOT, STUDIES, runs

PICTURE = ROOT / "docs" / "images" / "tim-alignment.png"
_STUDY = "wikiqa-defaults"
_TITLES = {"plain": "Without TIM", "tim-word": "With TIM on words"}
_MOST_WORDS = 16
_COLOURS = 64


def draw(root: Path) -> None:
    """Trains the two models if they are missing, and writes `PICTURE`."""
    test = STUDIES[_STUDY].load().test
    assert test
    images = {}
    for run in runs(root, _STUDY):
        if run.seed == 0 and run.arm in _TITLES:
            kmatch.train(run.load(), run.folder, run.settings())
            aligned = kmatch.load(run.folder).align(*_first_short_answer(test))
            images[_TITLES[run.arm]] = alignment_image(*aligned)
    with atomic.writing(PICTURE) as draft:
        Image.fromarray(side_by_side(images)).quantize(_COLOURS).save(draft, "PNG", optimize=True)


def _first_short_answer(pairs: Pairs) -> tuple[str, str]:
    """Chosen by no model's result, so that the picture flatters neither."""
    rows = zip(pairs.texts1, pairs.texts2, pairs.labels or (), strict=True)
    return next((q, a) for q, a, label in rows if label == "1" and len(a.split()) <= _MOST_WORDS)
