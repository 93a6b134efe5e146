import itertools
import json
import re
from pathlib import Path

import pytest

from kmatch.text.rules import text_rules
from kmatch.text.steps import Steps

STORED = Path(__file__).parents[1] / "stored/2/onnx/text.json"
BEFORE = "", "(", '"', '("', ".", ",", "-", "$"
WORDS = "a", "E", "Dog", "x" * 32, "x" * 33, "5", "123", "1234", "7" * 32, "16GB", "a.b", "é"
AFTER = "", *'!"),.:;?-+', ").", "...", ',"', "!=", ".5", ",5"


def rules_of(kind):
    if kind == "stored":  # A model of an earlier release, exported today.
        steps = json.loads(STORED.read_bytes())["tokenizer"]["rules"]["steps"]
        return text_rules().as_steps() | {"steps": steps}
    return text_rules(**kind).as_steps()


@pytest.mark.parametrize(
    "kind",
    [{}, {"filter_symbols": True}, {"filter_symbols": False, "decimal_comma": True}, "stored"],
)
def test_the_shortcuts_give_the_words_that_the_rules_do(kind):
    rules = rules_of(kind)
    folds, _, *replacements = rules["steps"]
    table, words = str.maketrans(folds["folds"]), Steps(**rules).words
    patterns = [(re.compile(x["pattern"], re.ASCII), x["replacement"]) for x in replacements]
    for stretch in map("".join, itertools.product(BEFORE, WORDS, AFTER)):
        text = stretch.translate(table)
        for pattern, replacement in patterns:
            text = pattern.sub(replacement, text)
        assert words(stretch) == text.split(), stretch
