"""Finds the fields that tell people apart, and those that hold their email addresses."""

import re

import numpy as np

from kmatch.matching.records.fields import Dataset, Field
from kmatch.matching.records.kinds import Kind

GIVEN_NAME, BIRTH_DATE = "given name", "date of birth"

_GIVEN_NAME = re.compile(
    r"(first|given|fore|christian|\bf)[\W_]?name|^first$|vorname|pr[eé]nom", re.I
)
_FULL_NAME = re.compile(
    r"(full|contact|customer|client|person|patient|member|employee|student)?[\W_]?(name)?", re.I
)
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")
_BIRTH = re.compile(r"birth|born|dob|d\.o\.b|geburt|naissance|nacimiento", re.I)


def identifying_fields(data: Dataset) -> dict[str, str]:
    """The fields that tell apart people who share all else: relatives, and namesakes."""
    found = {}
    for field in data.fields:
        if field.kind == Kind.NAME and _GIVEN_NAME.search(field.name):
            found[field.name] = GIVEN_NAME
        elif field.kind == Kind.DATE and _BIRTH.search(field.name):
            found[field.name] = BIRTH_DATE
    are_people = found or any("mail" in field.name.lower() for field in data.fields)
    if are_people and GIVEN_NAME not in found.values():
        found |= {field.name: GIVEN_NAME for field in data.fields if _has_full_names(field)}
    return found


def mail_fields(data: Dataset) -> list[Field]:
    """The fields whose values are mostly email addresses."""
    fields = [field for field in data.fields if "@" in "".join(field.cells)]
    return [x for x in fields if np.mean([bool(_EMAIL.fullmatch(c)) for c in x.cells]) > 0.5]


def _has_full_names(field: Field) -> bool:
    is_named = any(map(_FULL_NAME.fullmatch, field.name.split("/")))
    return is_named and field.kind.has_words and np.mean(field.person_names[:, 1] != "") > 0.5
