import random
import tracemalloc

import pytest

from kmatch.tables.cells import Cells


@pytest.mark.parametrize("size", [0, 1, 1024, 2500])
def test_cells_come_back_as_they_were_given(size):
    rng, letters = random.Random(size), "ab \t\0é語😀"
    rows = [
        ["".join(rng.choices(letters, k=rng.choice([0, 3, 15, 16, 300]))) for _ in range(3)]
        for _ in range(size)
    ]
    if size > 2000:
        rows[1500][1] = "half a pair: \ud83d"
    cells = Cells(iter(rows))
    assert len(cells) == size and list(cells) == rows
    assert [cells[at] for at in range(-size, size)] == rows * 2
    assert cells.column(1) == [row[1].strip() for row in rows]
    with pytest.raises(IndexError):
        cells[size]


def test_cells_take_a_fraction_of_what_lists_do():
    def peak(keep):
        tracemalloc.start()
        keep([f"{row} of {column}" for column in range(6)] for row in range(20_000))
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(Cells) < peak(list) / 3
