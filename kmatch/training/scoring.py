"""Scores pairs with all that a report needs."""

import numpy as np

from kmatch.data import Pairs
from kmatch.evaluation import calibration
from kmatch.evaluation.report import Scored
from kmatch.matcher import SCORE_BATCH, Matcher
from kmatch.text.feed import Feed


def score(model: Matcher, pairs: Pairs) -> Scored:
    """Each pair's probabilities, decision and whether it was cut. Prints nothing."""
    feed = Feed(model.feeder, pairs, SCORE_BATCH)
    return from_logits(model, feed, model.feed_logits(feed))


def from_logits(model: Matcher, feed: Feed, logits: np.ndarray) -> Scored:
    """`score`, given the logits."""
    probabilities = calibration.probabilities(logits, float(model.temperature.numpy()))
    predicted = calibration.decide(probabilities, model.positive, float(model.threshold.numpy()))
    return Scored(probabilities, predicted, feed.truncated(), feed.unknown_rate)
