"""Makes up tables of people, with skewed names, and duplicates that have errors and gaps."""

import datetime
import random
import string
from collections.abc import Iterator

COLUMNS = ("id", "first_name", "last_name", "birth_date", "street", "town", "phone")

_SOUNDS = [
    c + v + e for c in "bcdfghjklmnprstvwz" for v in "aeiou" for e in ("", "n", "r", "l", "s")
]
_EXTRA_COPIES = (0, 0, 0, 0, 0, 1, 1, 2, 3)
_FIRST, _LAST, _BORN, _STREET, _TOWN, _PHONE = range(6)
_RELATIVES = 0.2

Row = tuple[list[str], int]
"""The cells under `COLUMNS`, and the number of their person."""


def people(count: int, seed: int = 0) -> Iterator[Row]:
    """Unrelated people, whose duplicates have only typos and gaps."""
    rng = random.Random(seed)
    names = _names(rng)
    made = person = 0
    while made < count:
        cells = _person(names, rng)
        for copy in range(min(1 + rng.choice(_EXTRA_COPIES), count - made)):
            made += 1
            yield [f"p{made}", *(_damaged(cell, rng) if copy else cell for cell in cells)], person
        person += 1


def population(count: int, seed: int = 0) -> Iterator[Row]:
    """People in households, who also move, change names and numbers, and fill in forms loosely."""
    rng = random.Random(seed)
    names = _names(rng)
    made = person = 0
    cells = _person(names, rng)
    while made < count:
        relative, cells = cells, _person(names, rng)
        if rng.random() < _RELATIVES:
            for place in (_LAST, _STREET, _TOWN, _PHONE)[: rng.choice((3, 3, 4))]:
                cells[place] = relative[place]
        for copy in range(min(1 + rng.choice(_EXTRA_COPIES), count - made)):
            made += 1
            later = _changed(cells, _person(names, rng), rng) if copy else cells
            yield [f"p{made}", *(_typed(cell, rng) for cell in later)], person
        person += 1


def _names(rng: random.Random) -> list[list[str]]:
    """Given names, family names, streets and towns, the commonest first."""
    return [
        ["".join(rng.choices(_SOUNDS, k=rng.choice((2, 2, 3)))).title() for _ in range(size)]
        for size in (3000, 60_000, 20_000, 2000)
    ]


def _person(names: list[list[str]], rng: random.Random) -> list[str]:
    # The logarithm of a name's rank is uniform, which is Zipf's law.
    first, last, street, town = (x[int((len(x) / 5) ** rng.random() * 5) - 5] for x in names)
    born = datetime.date(1930, 1, 1) + datetime.timedelta(rng.randrange(28_000))
    address = f"{rng.randrange(1, 200)} {street} {rng.choice(('Road', 'Street', 'Lane'))}"
    phone = f"{rng.randrange(200, 999)}-555-{rng.randrange(10_000):04}"
    return [first, last, born.isoformat(), address, town, phone]


def _changed(cells: list[str], stranger: list[str], rng: random.Random) -> list[str]:
    """A person as they are entered another time. New values are taken from `stranger`."""
    cells = cells.copy()
    changes = {(_LAST,): 0.03, (_STREET,): 0.05, (_STREET, _TOWN): 0.05, (_PHONE,): 0.1}
    for places, chance in changes.items():
        for place in places if rng.random() < chance else ():
            cells[place] = stranger[place]
    if rng.random() < 0.08:  # An initial, or a short form.
        cells[_FIRST] = cells[_FIRST][: rng.choice((1, 3, 4))]
    if rng.random() < 0.02:
        cells[_FIRST], cells[_LAST] = cells[_LAST], cells[_FIRST]
    year, month, day = cells[_BORN].split("-")
    if rng.random() < 0.05 and day <= "12":
        cells[_BORN] = f"{year}-{day}-{month}"
    if rng.random() < 0.2:
        for long, short in (("Road", "Rd"), ("Street", "St"), ("Lane", "Ln")):
            cells[_STREET] = cells[_STREET].replace(f" {long}", f" {short}")
    return cells


def _typed(cell: str, rng: random.Random) -> str:
    """One cell in 16 is left out, and one in 10 has a slip of the finger."""
    lot, at = rng.random(), rng.randrange(len(cell))
    if lot < 1 / 16:
        return ""
    if lot > 1 / 16 + 1 / 10 or not cell[at : at + 2].isalnum():
        return cell
    key = rng.choice(string.digits if cell[at].isdigit() else string.ascii_lowercase)
    slips = [key + cell[at + 1 : at + 2], cell[at : at + 2][::-1]]
    if cell[at].isalpha():
        slips += [cell[at + 1 : at + 2], key + cell[at : at + 2]]
    return cell[:at] + rng.choice(slips) + cell[at + 2 :]


def _damaged(cell: str, rng: random.Random) -> str:
    lot, at = rng.random(), rng.randrange(len(cell) - 1)
    if lot < 0.12:
        return ""
    if lot < 0.2:
        return cell[:at] + cell[at + 1] + cell[at] + cell[at + 2 :]
    if lot < 0.3 and cell[at].isalnum():
        other = rng.choice("0123456789" if cell[at].isdigit() else "aeinorst")
        return cell[:at] + other + cell[at + 1 :]
    return cell
