"""What a run on known matches, and an index of another table, keep of the training text."""

import numpy as np
import pytest

import kmatch
from kmatch.matching.terms import KINDS, Reader
from kmatch.store import first_stage, names
from kmatch.training.from_matches import fitting
from tests.planted import CARD, NAME, files_holding
from tests.speed import eagerly
from tests.training.from_matches.shops import catalogues

WORDS = ["acme", "lamp", *(f"filler{letter}{more}" for letter in "abcde" for more in "abcdefghij")]
WORDS += [NAME.lower(), "kettle"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Eight rows have the name and the number. The name is far down in a file of vectors."""
    folder = tmp_path_factory.mktemp("planted")
    rows = np.random.default_rng(0).normal(size=(len(WORDS), 8))
    lines = (" ".join([word, *map(str, row)]) for word, row in zip(WORDS, rows, strict=True))
    (folder / "words.txt").write_text("\n".join(lines))
    left, right, matches = catalogues(80)
    for row in left[:8]:
        row["name"] += f" {NAME} {CARD}"
    options = {"hidden": 8, "blocks": 1, "max_words": 40}
    settings = kmatch.Settings(
        epochs=1, batch_size=256, vectors=str(folder / "words.txt"), encoder_options=options
    )
    with eagerly(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "_OTHER_WORDS", 2)
        known = kmatch.data.read_known_matches(matches, left=left, right=right)
        kmatch.train(known, folder / "run", settings)
    return folder / "run"


def test_a_first_stage_takes_a_files_first_words_and_those_of_many_texts(run):
    assert first_stage.read(run).pieces == [*WORDS[:4], "kettle"]
    assert not files_holding(run / names.FIRST_STAGE)


def test_neither_the_reranker_nor_another_tables_index_holds_them(run, tmp_path):
    kmatch.index(run, ["Acme lamp", "Corvid radio"], tmp_path / "other.index")
    assert not files_holding(run / names.RERANKER)
    assert not files_holding(tmp_path / "other.index")
    assert files_holding(tmp_path / "other.index", ["Corvid radio"])


def test_no_count_tells_which_runs_of_characters_a_rare_word_has(run):
    stored = first_stage.read(run)

    def counted(word, kind):
        return np.isin(Reader(stored.rules)([word]).of_kind(kind)[1], stored.terms)

    assert not any(counted(word, kind).any() for word in (NAME, CARD) for kind in ("runs", "words"))
    assert all(counted("kettle", kind).all() for kind in KINDS)
