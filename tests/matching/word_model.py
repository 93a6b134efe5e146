"""Stands in for a model, with no TensorFlow: a probability is the cosine of word counts."""

import re
from collections import Counter

import numpy as np

from kmatch.api import models
from kmatch.matching.first_stage import FirstStage
from kmatch.matching.trained_model import TrainedModel
from kmatch.store import names
from kmatch.text.rules import text_rules


def cosine(*texts):
    one, other = (Counter(re.findall(r"\w+", text.lower())) for text in texts)
    lengths = [np.linalg.norm(list(counts.values())) or 1 for counts in (one, other)]
    return sum(one[word] * other[word] for word in one) / np.prod(lengths)


class WordScorer:
    threshold, scored = 0.5, 0

    def __init__(self, *stored):
        pass

    def score(self, texts1, texts2):
        WordScorer.scored += len(texts1)
        return np.array(list(map(cosine, texts1, texts2)), np.float32)

    def files(self):
        return {names.RERANKER: b"words"}


def word_model():
    return TrainedModel(lambda texts: FirstStage.untrained(text_rules(), None), WordScorer)


def install(set_attribute):
    set_attribute(models, "open_model", lambda source: word_model())
    set_attribute(models, "OnnxScorer", WordScorer)
