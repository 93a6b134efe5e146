"""Two made-up catalogues, in which each product's partner is known."""

import random

import kmatch

_BRANDS = ("Acme", "Borealis", "Corvid", "Dunlin")
_KINDS = ("kettle", "toaster", "lamp", "radio", "heater")


def catalogues(size, seed=0):
    """The left rows, the right rows, and the pairs of ids that match. A fifth have no partner."""
    draw = random.Random(seed)
    left, right, matches = [], [], []
    for number, code in enumerate(draw.sample(range(1000, 9999), size)):
        brand, kind, series = draw.choice(_BRANDS), draw.choice(_KINDS), draw.choice("KXZ")
        if number % 10 != 0:
            left.append({"id": f"a{number}", "name": f"{brand} {kind} {series}-{code}"})
        if number % 10 != 5:
            right.append({"id": f"b{number}", "title": f"{series}{code} {kind} by {brand.lower()}"})
        if number % 5:
            matches.append((f"a{number}", f"b{number}"))
    return left, right, matches


def known_matches(size, listed=slice(None)):
    left, right, matches = catalogues(size)
    return kmatch.data.read_known_matches(matches[listed], left=left, right=right)
