"""Whether two records name the same model number. Near-identical products differ only there."""

import re

import numpy as np

from kmatch.matching.terms import OPENING_WORDS, Terms

AGREEMENTS = 4

_LONG_CODE = 8
_is_code = re.compile(r"(?=.*[0-9])(?=.*[a-z])[^.]{4,}").fullmatch


def agreements(terms: Terms, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """`[pairs, AGREEMENTS]`, from the codes in each text's opening words.

    A text's evidence is the length of its longest code that the other text contains, spaces aside.
    The columns are the larger and the smaller evidence, then whether both texts, and whether
    either, has codes of which the other contains none.
    """
    codes = [list(filter(_is_code, words[:OPENING_WORDS])) for words in terms.texts]
    codes = [sorted(each, key=len, reverse=True) for each in codes]
    joined = ["".join(words) for words in terms.texts]
    ones, others = np.array([[firsts, seconds], [seconds, firsts]]).reshape(2, -1)
    has_codes = np.array(list(map(bool, codes)), bool)[ones]
    held = np.zeros(len(ones))
    held[has_codes] = [
        next((len(code) for code in codes[one] if code in joined[other]), 0)
        for one, other in zip(ones[has_codes].tolist(), others[has_codes].tolist(), strict=True)
    ]
    evidence = np.minimum(held / _LONG_CODE, 1).reshape(2, -1)
    misses = (has_codes & (held == 0)).reshape(2, -1)
    return np.stack([evidence.max(0), evidence.min(0), misses.all(0), misses.any(0)], 1)
