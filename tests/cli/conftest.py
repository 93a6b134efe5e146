import contextlib
import csv
import functools
import io
import json
import logging
import random
from typing import NamedTuple

import pytest

import kmatch
from kmatch.cli import main
from kmatch.model import loading
from kmatch.training import defaults
from tests.speed import eagerly

_load_once = functools.cache(loading.load)


class Result(NamedTuple):
    code: int
    out: str
    err: str

    def records(self):
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    def record(self):
        (only,) = self.records()
        return only

    def table(self):
        assert self.code == 0, self.err
        return list(csv.reader(io.StringIO(self.out, newline="")))

    def error(self):
        assert (self.code != 0, self.out) == (True, "")
        return self.err.splitlines()[-1]


def _command(*arguments, stdout=None):
    out, err = io.StringIO(), io.StringIO()
    with (
        contextlib.redirect_stdout(stdout or out),
        contextlib.redirect_stderr(err),
        pytest.MonkeyPatch.context() as patch,
        pytest.raises(SystemExit) as stop,
    ):
        # Loading and tracing a model anew for every command would be most of the tests' time.
        patch.setattr(kmatch, "load", _load_once)
        patch.setattr(logging.getLogger("tensorflow"), "setLevel", lambda _: None)
        main(list(map(str, arguments)))
    return Result(stop.value.code or 0, out.getvalue(), err.getvalue())


@pytest.fixture(scope="session")
def cli():
    """Runs `kmatch` in this process."""
    return _command


@pytest.fixture
def write(tmp_path):
    """Makes a file from its name and text."""

    def make(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return tmp_path / name

    return make


@pytest.fixture(scope="session")
def splits(tmp_path_factory):
    """A folder of made-up pairs, which are the `same` if they share words."""
    folder, draw = tmp_path_factory.mktemp("splits"), random.Random(0)
    words = [first + second for first in "bdgklmpr" for second in ("ax", "en", "ip", "ot", "um")]
    for name, size in (("train", 160), ("dev", 30), ("test", 40)):
        lines = ["text1,text2,label"]
        for row in range(size):
            some = draw.sample(words, 6)
            other, label = (some[2::-1], "same") if row % 2 else (some[3:], "different")
            lines.append(f"{' '.join(some[:3])},{' '.join(other)},{label}")
        (folder / f"{name}.csv").write_text("\n".join(lines))
    return folder


@pytest.fixture(scope="session")
def training(splits, tmp_path_factory):
    """The folder and the result of one real `kmatch train`."""
    out = tmp_path_factory.mktemp("runs") / "run"
    flags = ["--epochs", 1, "--max-length", 8, "--batch-size", 16, "--seed", 3, "--json"]
    for_data = defaults.for_data

    def with_a_tiny_encoder(*arguments):
        chosen = for_data(*arguments)
        chosen["encoder_options"] |= {"hidden": 16, "blocks": 1, "convs": 1}
        return chosen

    with pytest.MonkeyPatch.context() as patch, eagerly():
        patch.setattr(defaults, "for_data", with_a_tiny_encoder)
        result = _command("train", splits, "--out", out, *flags)
    assert result.code == 0, result.err
    return out, result


@pytest.fixture(scope="session")
def run(training):
    return training[0]


@pytest.fixture(scope="session")
def model(run):
    return _load_once(str(run))


@pytest.fixture(scope="session")
def three_classes(inputs, tmp_path_factory):
    """A `.keras` file of an untrained model whose labels are 1, 2 and 3."""
    pairs = kmatch.data.read(inputs / "labels-from-one.csv")
    encoder = kmatch.encoders.RE2.from_pairs(pairs, hidden=8, blocks=1, convs=1)
    path = tmp_path_factory.mktemp("models") / "three.keras"
    kmatch.Matcher(encoder, list(pairs.label_counts())).save(path)
    return path
