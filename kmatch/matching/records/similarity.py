"""How alike two values of a field are, from 0 to 1, by the field's kind."""

import numpy as np
from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA, JaroWinkler, Prefix

from kmatch.matching.records.fields import Field
from kmatch.matching.records.kinds import Kind

# Only equal values reach 1.
_NEARLY_EQUAL = 0.99
_ONE_SLIP, _TWO_SLIPS, _PART = 0.85, 0.55, 0.7
_OTHER_NAME = 0.4
_CHARACTERS_A_SLIP, _MOST_SLIPS = 13, 5


def similarity(field: Field, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Compares pairs of the field's values, given by their codes. Neither may be missing."""
    found = np.ones(len(one), np.float32)
    differ = np.flatnonzero(one != other)
    if len(differ):
        alike = _MEASURES[field.kind](field, one[differ], other[differ])
        alike[field.values[one[differ]] == field.values[other[differ]]] = 1  # But for a detail.
        found[differ] = np.minimum(alike, _NEARLY_EQUAL)
    return found


def are_typos(field: Field, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Whether two texts differ only by a few slips, or in the order of their words."""
    shorter = np.minimum(field.lengths[one], field.lengths[other])
    edits = [
        process.cpdist(texts[one], texts[other], scorer=OSA.distance, score_cutoff=_MOST_SLIPS)
        for texts in (field.unspaced, field.sorted_words)
    ]
    allowed = np.minimum((shorter + 8) // _CHARACTERS_A_SLIP, _MOST_SLIPS)
    return (np.minimum(*edits) <= allowed) & (field.numberings[one] == field.numberings[other])


def as_people(field: Field, one: np.ndarray, other: np.ndarray, alike: np.ndarray) -> np.ndarray:
    """Corrects the similarity of names within one family, where only the given name can tell."""
    (given1, family1), (given2, family2) = field.person_names[one].T, field.person_names[other].T
    kin = np.flatnonzero((family1 == family2) & (one != other))
    names = given1[kin], given2[kin]
    is_full = family1[kin] != ""
    shorter = np.minimum(*(np.fromiter(map(len, side), int) for side in names))
    common_start = process.cpdist(*names, scorer=Prefix.similarity)
    is_short_form = is_full & (common_start >= np.clip(shorter - 1, 1, 3))
    is_same = is_short_form | (names[0] == names[1])
    is_other = process.cpdist(*names, scorer=OSA.normalized_distance) > _OTHER_NAME
    is_other &= is_full & ~is_same & (field.words.overlap(one[kin], other[kin]).containment < 0.99)
    alike = alike.copy()
    alike[kin[is_same]] = np.maximum(alike[kin[is_same]], _PART)
    alike[kin[is_other]] = 0
    return alike


def _names(field: Field, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Forgives typos, words in another order, short forms and initials."""
    texts = field.unspaced[one], field.unspaced[other]
    longer = np.maximum(field.lengths[one], field.lengths[other])
    shorter = np.minimum(field.lengths[one], field.lengths[other])
    edits = process.cpdist(*texts, scorer=OSA.distance)
    spelling = np.maximum(1 - edits / longer, _ONE_SLIP * ((edits == 1) & (longer >= 4)))
    # Jaro-Winkler, which favours a shared start, gives unrelated names about 0.5.
    start = process.cpdist(*texts, scorer=JaroWinkler.similarity) * 2.5 - 1.55
    common_start = process.cpdist(*texts, scorer=Prefix.similarity)
    is_abridged = (edits == longer - shorter) & (common_start > 0)
    is_nickname = (common_start >= 3) & (shorter - common_start <= 2)
    short_form = _PART * (is_abridged | is_nickname)
    # Elias and Tobias share half their letters, and only by chance.
    is_chance = (common_start == 0) & (edits >= 3) & (longer <= 8)
    letters = np.maximum(spelling, start) * np.where(is_chance, 0.7, 1)
    return np.max([letters, short_form, _words(field, one, other)], axis=0)


def _texts(field: Field, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """By their rare trigrams and words, unless one is the other with a typo or two."""
    texts = field.unspaced[one], field.unspaced[other]
    spelling = process.cpdist(*texts, scorer=fuzz.ratio, score_cutoff=85) / 100
    return np.maximum(_words(field, one, other), 2 * spelling - 1)


def _words(field: Field, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Between the cosine and containment, since one source often says more than another."""
    trigrams = field.trigrams.overlap(one, other)
    return (trigrams.cosine + trigrams.containment) / 2


def _long_texts(field: Field, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    words = field.words.overlap(one, other)
    return (words.cosine + words.containment) / 2


def _codes(field: Field, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A slip of the finger leaves most of a long code, and nothing of a short one."""
    longer = np.maximum(field.lengths[one], field.lengths[other])
    shorter = np.minimum(field.lengths[one], field.lengths[other])
    edits = process.cpdist(field.unspaced[one], field.unspaced[other], scorer=OSA.distance)
    cases = [
        (edits == 1) & (longer >= 5),
        (edits == longer - shorter) & (shorter >= 4),
        (edits == 2) & (longer >= 6),
        (edits == 1) & (longer >= 3),
    ]
    return np.select(cases, [_ONE_SLIP, _PART, _TWO_SLIPS, 0.4], 0.0)


def _dates(field: Field, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Forgives a slip, a day and a month that changed places, and a year that stands alone."""
    (year1, month1, day1), (year2, month2, day2) = field.dates[one].T, field.dates[other].T
    is_dated = (year1 > 0) & (year2 > 0)
    is_same_year = is_dated & (year1 == year2)
    days_apart = np.abs((year1 - year2) * 365 + (month1 - month2) * 30.4 + day1 - day2)
    cases = [
        is_same_year & (month1 == day2) & (day1 == month2),
        is_dated & (days_apart <= 32),
        is_same_year & ((month1 * day1 <= 1) | (month2 * day2 <= 1)),
        is_dated & (days_apart <= 400),
    ]
    nearness = np.select(cases, [0.95, _PART, _TWO_SLIPS, 0.4], 0.0)
    slips = _codes(field, one, other)
    # Two slips turn a date into any of a thousand others.
    return np.maximum(nearness, np.where(slips == _TWO_SLIPS, 0.4, slips))


def _numbers(field: Field, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The smaller over the larger."""
    first, second = (field.values[codes].astype(float) for codes in (one, other))
    larger = np.maximum(np.abs(first), np.abs(second))
    return np.clip(1 - np.abs(first - second) / np.maximum(larger, np.finfo(float).tiny), 0, 1)


_MEASURES = {
    Kind.NAME: _names,
    Kind.TEXT: _texts,
    Kind.LONG_TEXT: _long_texts,
    Kind.CODE: _codes,
    Kind.PHONE: _codes,
    Kind.DATE: _dates,
    Kind.NUMBER: _numbers,
}
