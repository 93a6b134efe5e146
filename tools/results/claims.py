"""What the papers claim, and which two arms of a study put each claim to the test."""

from typing import Any, NamedTuple

from tools.results.studies import SWEEP


class Claim(NamedTuple):
    """That `arm` differs from `against` by the `published` gain in the study's metric, from 0 to 1.

    The papers had no `control`, so their gain is not the same quantity as ours against that arm.
    A study in which the objective learned nothing is not `conclusive`, however narrow its interval.
    """

    text: str
    study: str
    arm: str
    against: str
    published: float
    conclusive: bool = True

    def verdict(self, gain: dict[str, Any]) -> str:
        """What our interval says of the claim."""
        sign = 1 if self.published > 0 else -1
        low, high = sorted(sign * end for end in gain["interval"])
        if low > 0 and not gain["fragile"]:
            return "holds"
        falls_short = high < sign * self.published and self.against != "control"
        return "does not hold" if falls_short and self.conclusive else "undecided"


_RMIB, _WORD, _SEGMENT = "rmib-0.02", "word-0.01", "segment-0.1"
CLAIMS = [
    Claim("TIM on words helps on short texts.", "wikiqa", _WORD, "plain", 0.7516 - 0.7452),
    Claim("TIM on segments hurts on short texts.", "wikiqa", _SEGMENT, "plain", 0.7181 - 0.7452),
    Claim("TIM on words helps on long texts.", "news-hard", _WORD, "plain", 0.9414 - 0.9318),
    Claim("TIM on segments helps on long texts.", "news-hard", _SEGMENT, "plain", 0.9659 - 0.9318),
    Claim("On long texts, segments beat words.", "news-hard", _SEGMENT, _WORD, 0.9659 - 0.9414),
    Claim(
        "Segments of 12 words, 10 to a map, beat segments of 6, 5 to a map.",
        "news-sweep",
        "D12-M10",
        "D6-M5",
        SWEEP[12, 10] - SWEEP[6, 5],
        conclusive=False,
    ),
    Claim("RMIB makes RE2 more accurate.", "sick-more", _RMIB, "plain", 0.8653 - 0.8496),
    Claim("RMIB makes ESIM more accurate.", "sick-esim", _RMIB, "control", 0.8329 - 0.8259),
    Claim("RMIB makes RE2 rank answers better.", "wikiqa", _RMIB, "plain", 0.7554 - 0.7428),
    Claim("Compression alone helps.", "sick", "ib-0.02", "plain", 0.8602 - 0.8496),
    Claim("RMIB beats compression alone.", "sick", _RMIB, "ib-0.02", 0.8653 - 0.8602),
    Claim("RMIB is better with compression.", "sick", _RMIB, "no-compression", 0.8653 - 0.8596),
    Claim("RMIB is better with interaction.", "sick-more", _RMIB, "no-interaction", 0.8653 - 0.862),
    Claim("RMIB is better with inadequacy.", "sick", _RMIB, "no-inadequacy", 0.8653 - 0.8616),
    Claim("Wasserstein DDR-Match helps.", "sick-ddr", "ddr-wd", "plain", 0.8539 - 0.8420),
    Claim("RMIB beats Wasserstein DDR-Match.", "sick-ddr", "rmib", "ddr-wd", 0.8653 - 0.8539),
]
