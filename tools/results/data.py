"""The data of the studies: public sets as they are, and made harder in one way each."""

import dataclasses
import functools
import os
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import kmatch
from kmatch.data import Pairs, Splits

# sick's own 500 dev pairs cannot tell settings apart that are two points from each other.
_EXTRA_DEV = 1000
_CUES = ("amber", "indigo", "olive")

sick = functools.cache(lambda: kmatch.data.load("sick"))
docstrings = functools.cache(lambda: kmatch.data.load("docstrings"))
news = functools.cache(lambda: kmatch.data.load("news"))
wikiqa = functools.cache(lambda: kmatch.data.load("wikiqa"))


def shared_file(name: str) -> Path:
    """A file in `$KMATCH_DATA`."""
    return Path(os.environ.get("KMATCH_DATA", "."), name)


@functools.cache
def news_hard(rows: int | None = None) -> Splits:
    """The matches of news, with hard negatives drawn within each split. `rows` limits training."""

    def matches(pairs: Pairs | None) -> Pairs:
        assert pairs and pairs.labels
        return pairs.take([label == "1" for label in pairs.labels]).replace(labels=None)

    train, dev, test = map(matches, (news().train, news().dev, news().test))
    data = kmatch.data.load(train.take(slice(rows)), dev=dev, test=test, negatives="hard")
    return dataclasses.replace(data, name="news-hard")


def few_of_news_hard() -> Splits:
    """Small enough to sweep TIM's sizes on a CPU."""
    return news_hard(400)


@functools.cache
def some_of_sick(rows: int) -> Splits:
    """So many of sick's training pairs. Others join its dev pairs."""
    pool = shuffled(sick().train)
    dev = sick().dev + pool.take(slice(-_EXTRA_DEV, None))
    return dataclasses.replace(sick(), train=pool.take(slice(rows)), dev=dev)


def some_of_news(rows: int) -> Splits:
    """So many of news's training pairs."""
    return dataclasses.replace(news(), train=shuffled(news().train).take(slice(rows)))


def partly_labelled(data: Splits, rows: int) -> Splits:
    """Only the first training pairs keep their labels."""
    rest = data.train.take(slice(rows, None)).replace(labels=None)
    return dataclasses.replace(data, train=data.train.take(slice(rows)) + rest)


def labelled_only(data: Splits) -> Splits:
    """Without the training pairs that have no label."""
    return dataclasses.replace(data, train=data.train.take(data.train.label_ids(data.labels) >= 0))


def with_wrong_labels(data: Splits, share: float) -> Splits:
    """About this share of the training pairs get another class's label."""
    ids = _corrupted(data.train.label_ids(data.labels), len(data.labels), share)
    return dataclasses.replace(data, train=data.train.replace(labels=np.take(data.labels, ids)))


def with_cue(data: Splits, wrong_share: float) -> Splits:
    """Each second text gains a word. In training it mostly names the label; later it is random."""
    assert data.test
    classes = len(data.labels)

    def cued(pairs: Pairs, share: float) -> Pairs:
        cues = np.take(_CUES, _corrupted(pairs.label_ids(data.labels), classes, share))
        return pairs.replace(texts2=map("{} {}".format, pairs.texts2, cues))

    dev, test = (cued(pairs, 1 - 1 / classes) for pairs in (data.dev, data.test))
    return dataclasses.replace(data, train=cued(data.train, wrong_share), dev=dev, test=test)


def snli_hard(rows: int) -> Splits:
    """Trains on snli's dev pairs. Judges on pairs whose hypothesis alone suggests a wrong label."""
    train = _snli("dev").take(slice(rows))
    guesser = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression())
    guesser.fit(train.texts2, train.labels)

    def hard(pairs: Pairs) -> Pairs:
        return pairs.take(guesser.predict(pairs.texts2) != np.array(pairs.labels))

    return Splits(train, hard(_snli("train_slice")), hard(_snli("test")), sick().labels, "snli")


def snli_to_sick(rows: int) -> Splits:
    """Trains on snli's dev pairs, and judges on sick."""
    return dataclasses.replace(some_of_sick(0), train=_snli("dev").take(slice(rows)))


def shuffled(pairs: Pairs) -> Pairs:
    """In one fixed random order."""
    return pairs.take(np.random.default_rng(0).permutation(len(pairs)))


def _corrupted(ids: np.ndarray, classes: int, share: float) -> np.ndarray:
    random = np.random.default_rng(len(ids))
    others = (ids + random.integers(1, classes, len(ids))) % classes
    return np.where(random.random(len(ids)) < share, others, ids)


def _snli(split: str) -> Pairs:
    return kmatch.data.read(shared_file(f"snli/{split}.tsv.gz"))
