"""What the papers claim, and which two arms of a study put each claim to the test."""

from typing import NamedTuple


class Claim(NamedTuple):
    """That `arm` differs from `against` by the `published` gain in the study's metric, from 0 to 1.

    The papers had no `control`, so their gain is not the same quantity as ours against that arm.
    """

    text: str
    study: str
    arm: str
    against: str
    published: float


CLAIMS = [
    Claim("RMIB, on RE2", "sick-more", "rmib", "plain", 0.8653 - 0.8496),
    Claim("Compression alone (IB)", "sick", "ib", "plain", 0.8602 - 0.8496),
    Claim("RMIB in place of IB", "sick", "rmib", "ib", 0.8653 - 0.8602),
    Claim("RMIB's compression term", "sick", "rmib", "no-compression", 0.8653 - 0.8596),
    Claim("RMIB's interaction term", "sick-more", "rmib", "no-interaction", 0.8653 - 0.8620),
    Claim("RMIB's inadequacy term", "sick", "rmib", "no-inadequacy", 0.8653 - 0.8616),
    Claim("RMIB, for ranking", "wikiqa", "rmib", "plain", 0.7554 - 0.7428),
    Claim("RMIB, on ESIM", "sick-esim", "rmib", "control", 0.8329 - 0.8259),
    Claim("TIM word, on short texts", "wikiqa", "tim-word", "plain", 0.7516 - 0.7452),
    Claim("TIM segment, on short texts", "wikiqa", "tim-segment", "plain", 0.7181 - 0.7452),
    Claim("TIM word, on long texts", "news-hard", "tim-word", "plain", 0.9414 - 0.9318),
    Claim("TIM segment, on long texts", "news-hard", "tim-segment", "plain", 0.9659 - 0.9318),
    Claim("Segments in place of words", "news-hard", "tim-segment", "tim-word", 0.9659 - 0.9414),
]
