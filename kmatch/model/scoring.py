"""Scores pairs with all that a report needs."""

from kmatch.data import Pairs
from kmatch.model.feed import PairBatches
from kmatch.model.matcher import SCORE_BATCH, Matcher
from kmatch.model.scored import Logits, Scored


def score(model: Matcher, pairs: Pairs) -> Scored:
    """Each pair's probabilities, decision and whether it was cut. Prints nothing."""
    feed = PairBatches(model.feeder, pairs, SCORE_BATCH)
    return from_logits(model, feed, model.read(feed))


def from_logits(model: Matcher, feed: PairBatches, logits: Logits) -> Scored:
    """`score`, given the logits."""
    probabilities, predicted = model.task.answer(logits.values, model.calibration)
    return Scored(probabilities, predicted, logits.truncated, feed.unknown_rate, logits.stages)
