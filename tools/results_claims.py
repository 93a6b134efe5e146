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
    Claim("RMIB helps RE2", "sick-more", "rmib", "plain", 0.8653 - 0.8496),
    Claim("So does compression alone (IB)", "sick", "ib", "plain", 0.8602 - 0.8496),
    Claim("RMIB beats IB", "sick", "rmib", "ib", 0.8653 - 0.8602),
    Claim("RMIB needs compression", "sick", "rmib", "no-compression", 0.8653 - 0.8596),
    Claim("RMIB needs interaction", "sick-more", "rmib", "no-interaction", 0.8653 - 0.8620),
    Claim("RMIB needs inadequacy", "sick", "rmib", "no-inadequacy", 0.8653 - 0.8616),
    Claim("RMIB helps RE2 to rank", "wikiqa", "rmib", "plain", 0.7554 - 0.7428),
    Claim("RMIB helps ESIM", "sick-esim", "rmib", "control", 0.8329 - 0.8259),
    Claim("RMIB helps BERT", "sick-bert", "rmib", "control", 0.8740 - 0.8669),
    Claim("RMIB helps SBERT", "sick-sbert", "rmib", "control", 0.8459 - 0.7205),
    Claim("TIM word helps on short texts", "wikiqa", "tim-word", "plain", 0.7516 - 0.7452),
    Claim("TIM segment hurts there", "wikiqa", "tim-segment", "plain", 0.7181 - 0.7452),
    Claim("TIM word helps on long texts", "news-hard", "tim-word", "plain", 0.9414 - 0.9318),
    Claim("TIM segment helps on long texts", "news-hard", "tim-segment", "plain", 0.9659 - 0.9318),
    Claim("There it beats TIM word", "news-hard", "tim-segment", "tim-word", 0.9659 - 0.9414),
]
