"""Makes up a table of people, with skewed names, and duplicates that have typos and gaps."""

import datetime
import random
from collections.abc import Iterator

COLUMNS = ("id", "first_name", "last_name", "birth_date", "street", "town", "phone")

_SOUNDS = [
    c + v + e for c in "bcdfghjklmnprstvwz" for v in "aeiou" for e in ("", "n", "r", "l", "s")
]
_EXTRA_COPIES = (0, 0, 0, 0, 0, 1, 1, 2, 3)


def people(count: int, seed: int = 0) -> Iterator[tuple[list[str], int]]:
    """`count` rows under `COLUMNS`, each with the number of its person."""
    rng = random.Random(seed)
    names = [
        ["".join(rng.choices(_SOUNDS, k=rng.choice((2, 2, 3)))).title() for _ in range(size)]
        for size in (3000, 60_000, 20_000, 2000)
    ]
    made = person = 0
    while made < count:
        # The logarithm of a name's rank is uniform, which is Zipf's law.
        first, last, street, town = (x[int((len(x) / 5) ** rng.random() * 5) - 5] for x in names)
        born = datetime.date(1930, 1, 1) + datetime.timedelta(rng.randrange(28_000))
        address = f"{rng.randrange(1, 200)} {street} {rng.choice(('Road', 'Street', 'Lane'))}"
        phone = f"{rng.randrange(200, 999)}-555-{rng.randrange(10_000):04}"
        cells = [first, last, born.isoformat(), address, town, phone]
        for copy in range(min(1 + rng.choice(_EXTRA_COPIES), count - made)):
            made += 1
            yield [f"p{made}", *(_damaged(cell, rng) if copy else cell for cell in cells)], person
        person += 1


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
