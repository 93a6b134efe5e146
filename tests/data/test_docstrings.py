import sysconfig

import numpy as np
import pytest

from kmatch.data import Pairs
from kmatch.datasets import docstrings
from kmatch.errors import KmatchError

BODY = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen"


def function(title, body):
    return f'def f():\n    """{title}\n\n    {body}\n    """\n'


def test_the_corpus_is_thousands_of_distinct_matches_that_share_words():
    pairs = Pairs(*docstrings.read())
    assert 1500 < len(pairs) < 3500
    assert len(set(pairs.texts1)) == len(set(pairs.texts2)) == len(pairs)
    titles, bodies = (
        [set(t.lower().split()) for t in side] for side in (pairs.texts1, pairs.texts2)
    )

    def overlap(others):
        return np.mean([len(a & b) for a, b in zip(titles, others, strict=True)])

    assert overlap(bodies) > 1.5 * overlap(bodies[::-1])


def test_modules_are_parsed_in_order_without_tests_packages_or_repeats(tmp_path, monkeypatch):
    monkeypatch.setattr(sysconfig, "get_path", lambda _: str(tmp_path))
    files = {
        "os.py": "raise SystemExit\n"
        + "".join(function(f"Title number\n    {n}.", f"{BODY}\n\n    {n}") for n in range(100))
        + function("title number 1", f"{BODY} new")
        + function("A new title.", f"{BODY} 2")
        + function("Too short a body.", "Yes."),
        "abc.py": "if x:\n  class A:\n   " + function("A nested one.", f"{BODY} nested"),
        "site-packages/other.py": function("Not the library.", f"{BODY} other"),
        "json/tests/test_a.py": function("Only a test.", f"{BODY} test"),
    }
    for name, source in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(source)
    pairs = Pairs(*docstrings.read())
    assert pairs.texts1 == ("A nested one.", *(f"Title number {n}." for n in range(100)))
    assert pairs.texts2 == (f"{BODY} nested", *(f"{BODY} {n}" for n in range(100)))


def test_a_python_without_sources_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(sysconfig, "get_path", lambda _: str(tmp_path))
    with pytest.raises(KmatchError, match="without the source"):
        docstrings.read()
