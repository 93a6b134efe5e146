"""The plan of the search for conditions in which TIM or RMIB helps.

In each condition, every setting of a method and every regularised control is trained on one seed,
with no test split at hand. The best of each on dev is then trained on new seeds, and tested.
A method helps if it gains `WORTHWHILE`, with the verdict "better", against both of its controls.
"""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from kmatch.data import Splits
from tools.results import data as sets
from tools.results.studies import FIXED_RMIB, GLOVE, Arm, arm, fixed_segment, fixed_word, later

SEARCH_SEED = 100
WORTHWHILE = 0.02


def _adversarial(weight: float) -> Arm:
    return arm(later("RMIB", 0.02, 0.02, weight, inadequacy="adversarial"))


SETTINGS = {
    "RMIB": {
        "rmib-0.02": arm(FIXED_RMIB),
        "rmib-0.2": arm(later("RMIB", 0.2, 0.2, 0.2)),
        "adversarial-0.1": _adversarial(0.1),
        "adversarial-1": _adversarial(1.0),
    },
    "TIM": {
        "word-0.01": arm(fixed_word(0.01)),
        "word-0.3": arm(fixed_word(0.3)),
        "segment-0.1": arm(fixed_segment(0.1)),
        "segment-1": arm(fixed_segment(1.0)),
    },
}
# The same head and data, with no added loss.
CONTROLS = {"RMIB": "control", "TIM": "plain"}
# These train on the labelled pairs alone, as a user with no objective would.
REGULARISED = {
    "usual": arm(),
    "dropout": arm(encoder_options={"dropout": 0.2}),
    "more-dropout": arm(encoder_options={"dropout": 0.3, "word_dropout": 0.7}),
    "decay": arm(weight_decay=0.9),
    "dropout+decay": arm(encoder_options={"dropout": 0.2}, weight_decay=0.3),
}
ARMS = {"plain": arm(), "control": arm("control"), **REGULARISED}
ARMS |= SETTINGS["RMIB"] | SETTINGS["TIM"]
_NO_FEATURES = {"vectors": GLOVE, "encoder_options": {"exact_match": False}}


@dataclasses.dataclass(frozen=True)
class Condition:
    """Data and a model on which a method might help. The metric is accuracy.

    Attributes:
        title: As on the page.
        load: Gives the data.
        methods: Keys of `SETTINGS`.
        shared: Arguments of `kmatch.Settings` for all arms.
        seeds: How many runs an arm has on test data.
    """

    title: str
    load: Callable[[], Splits]
    methods: tuple[str, ...]
    shared: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    seeds: int = 4


CONDITIONS = {
    "few-labels": Condition("300 pairs of sick", lambda: sets.some_of_sick(300), ("RMIB", "TIM")),
    "noisy-labels": Condition(
        "2,000 pairs of sick. 30% of their labels are made wrong.",
        lambda: sets.with_wrong_labels(sets.some_of_sick(2000), 0.3),
        ("RMIB",),
    ),
    "planted-cue": Condition(
        "2,000 pairs of sick. A word added to the second text gives the label in 90% of them, "
        "and is random in dev and test data.",
        lambda: sets.with_cue(sets.some_of_sick(2000), 0.1),
        ("RMIB",),
    ),
    "snli-hard": Condition(
        "3,000 pairs of snli. Dev and test data keep the pairs that a classifier of the "
        "hypothesis alone gets wrong.",
        lambda: sets.snli_hard(3000),
        ("RMIB",),
    ),
    "domains": Condition(
        "2,000 pairs of snli, with sick as dev and test data",
        lambda: sets.snli_to_sick(2000),
        ("RMIB", "TIM"),
    ),
    "unlabelled": Condition(
        "300 pairs of sick, and 1,500 more with no label",
        lambda: sets.partly_labelled(sets.some_of_sick(1800), 300),
        ("TIM",),
    ),
    "no-features": Condition(
        "2,000 pairs of sick, for a small RE2 on GloVe with no match features, like the papers'",
        lambda: sets.some_of_sick(2000),
        ("TIM",),
        _NO_FEATURES,
    ),
    "no-features-news": Condition(
        "200 pairs of news and 800 more with no label, for such an RE2, in 8 epochs",
        lambda: sets.partly_labelled(sets.some_of_news(1000), 200),
        ("TIM",),
        _NO_FEATURES | {"epochs": 8},
    ),
}
