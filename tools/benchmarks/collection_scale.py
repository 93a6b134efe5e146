"""Measures how linking and searching grow with a collection, on generated product rows.

    python -m tools.benchmarks.collection_scale
    python -m tools.benchmarks.collection_scale RUN --link 1000 10000 --search 1000 50000

Each measurement has a process of its own, so that its peak memory is its own too. It needs Linux or
macOS. On a busy machine, pin it to one core with `taskset -c 0` and read the CPU times.
"""

import argparse
import itertools
import json
import multiprocessing
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import kmatch

KINDS = (
    "camera,lens,tripod,speaker,headphones,turntable,receiver,television,monitor,keyboard,mouse,"
    "router,printer,scanner,laptop,tablet,charger,battery,cable,adapter,blender,toaster,kettle,"
    "microwave oven,dishwasher,refrigerator,vacuum cleaner,air purifier,fan,heater,drill,saw,"
    "wrench set,ladder,lamp,desk,office chair,bookcase,mattress,backpack,tent,sleeping bag,bicycle,"
    "helmet,running shoes,jacket,watch,razor,hair dryer,toothbrush,stroller,car seat,guitar,"
    "microphone,projector,hard drive,memory card,ink cartridge,coffee maker"
)
FEATURES = (
    "wireless,portable,digital,compact,cordless,rechargeable,waterproof,professional,heavy duty,"
    "stainless steel,foldable,adjustable,smart,bluetooth,usb,hdmi,led,ergonomic,lightweight,quiet,"
    "refurbished,energy saving,dual band,wall mounted,automatic,leather,aluminium,for kids,outdoor"
)
COLOURS = "black,white,silver,grey,red,blue,green,beige,pink,graphite"
UNITS = "GB,inch,mm,W,V,oz,L,pack,ft,MP"
QUERIES, ADDED = 300, 100


def products(count: int, seed: int = 0) -> tuple[list[str], list[str]]:
    """Products as two shops list them. A few brands are common, and models come in lines."""
    draw = random.Random(seed)
    kinds, features, colours, units = (
        words.split(",") for words in (KINDS, FEATURES, COLOURS, UNITS)
    )

    def word() -> str:
        syllables = range(draw.randint(2, 3))
        parts = (draw.choice("bcdfghklmnprstvz") + draw.choice("aeiou") for _ in syllables)
        return ("".join(parts) + draw.choice(["", "", "n", "x", "r", "tec"])).capitalize()

    brands = [(word(), draw.sample(kinds, 6)) for _ in range(3000)]
    shares = list(itertools.accumulate(1 / rank for rank in range(5, len(brands) + 5)))
    left: list[str] = []
    right: list[str] = []
    while len(left) < count:
        brand, range_of_kinds = draw.choices(brands, cum_weights=shares)[0]
        line, kind, unit = word(), draw.choice(range_of_kinds), draw.choice(units)
        prefix = "".join(draw.choices("ABCDEFGHKLMNPRSTVWXZ", k=draw.randint(2, 3)))
        for number in draw.sample(range(100, 9999), draw.choice([1, 1, 2, 3, 5, 8])):
            size, colour = f"{draw.choice([2, 4, 8, 12, 16, 24, 32, 64])}", draw.choice(colours)
            traits = draw.sample(features, draw.randint(1, 3))
            name = " ".join([brand, line, *traits, kind, size, unit, colour])
            left.append(f"{name} - {prefix}-{number}")
            optional = [line, *traits, f"{size}{unit}", colour, draw.choice(features)]
            kept = [each for each in optional if draw.random() < 0.65]
            right.append(" ".join([brand.upper(), f"{prefix}{number}", kind, *kept]))
    return left[:count], right[:count]


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, np.ndarray]:
    """A call's result, and its seconds on the clock and on the CPU."""
    start = np.array([time.perf_counter(), time.process_time()])
    result = work(*arguments, **options)
    return result, [time.perf_counter(), time.process_time()] - start


def link(run: str, rows: int) -> dict[str, float]:
    """Links two catalogues one to one. The time leaves out loading the model."""
    left, right = products(rows)
    kmatch.link(run, left[:100], right[:100])
    _, loading = timed(kmatch.link, run, left[:100], right[:100])
    links, times = timed(kmatch.link, run, left, right, one_to_one=True)
    wall, cpu = times - loading
    correct = sum(each["left_id"] == each["right_id"] for each in links)
    return {"seconds": wall, "cpu_seconds": cpu, "f1": 2 * correct / (len(links) + rows)}


def recall(run: str, rows: int) -> dict[str, float]:
    """The share of exact search's neighbours that the first stage finds, for 2,000 queries."""
    from kmatch.api.models import open_model
    from kmatch.matching import neighbours

    left, right = products(rows)
    opened = open_model(run).for_texts(left + right)
    queries = opened.encode(random.Random(0).sample(left, min(rows, 2000)))
    vectors = opened.encode(right)
    _, exact = neighbours.exact(queries, vectors, opened.search_depth)
    approximate = neighbours.Neighbours.build(len(vectors), vectors.__getitem__)
    positions, _ = approximate.search(queries, opened.search_depth)
    cosines = (vectors[positions] @ queries[:, :, None])[:, :, 0]
    # A neighbour that ties with exact search's last is as good as that one.
    is_found = (cosines >= exact[:, -1:] - 1e-6) & (positions >= 0)
    return {"neighbours": opened.search_depth, "recall": float(is_found.mean())}


def index(run: str | None, rows: int, path: Path) -> dict[str, float]:
    """Builds and saves an index."""
    _, (wall, cpu) = timed(kmatch.index, model=run, table=products(rows)[0], out=path)
    return {"seconds": wall, "cpu_seconds": cpu, "file_gb": path.stat().st_size / 1e9}


def search(rows: int, path: Path) -> dict[str, float]:
    """The median time of one query to a loaded index, and how often its product comes first."""
    queries = random.Random(0).sample(list(enumerate(products(rows)[1], 1)), min(rows, QUERIES))
    loaded, (_, loading) = timed(kmatch.load_index, path)
    times, first = [], 0
    for number, query in queries:
        matches, seconds = timed(loaded.search, query)
        times.append(seconds)
        first += matches[0]["id"] == str(number)
    wall, cpu = 1000 * np.median(times, axis=0)
    top_1 = first / len(queries)
    return {
        "milliseconds": wall,
        "cpu_milliseconds": cpu,
        "load_cpu_seconds": loading,
        "top_1": top_1,
    }


def add(run: str | None, rows: int, path: Path) -> dict[str, float]:
    """Adds rows to an index's file, beside building it again with them."""
    left, right = products(rows + ADDED)
    kmatch.index(model=run, table=left[:rows], out=path)
    _, (_, adding) = timed(kmatch.add, path, left[rows:])
    other = path.with_stem("rebuilt")
    rebuilt, (_, rebuilding) = timed(kmatch.index, model=run, table=left, out=other)
    queries = right[rows:] + random.Random(0).sample(right[:rows], min(rows, 9 * ADDED))
    firsts = [
        np.array([found[0]["id"] for found in each.search_each(queries, 1)])
        for each in (kmatch.load_index(path), rebuilt)
    ]
    return {
        "cpu_seconds": adding,
        "rebuild_cpu_seconds": rebuilding,
        "same_first_result": float(np.equal(*firsts).mean()),
    }


def with_peak(job: Callable[..., dict[str, float]], *arguments: Any) -> dict[str, float]:
    """A job's figures, and its process's peak memory."""
    figures = job(*arguments)
    unit = 1 if sys.platform == "darwin" else 1024
    return figures | {"peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9}


def measure(rows: int, job: Callable[..., dict[str, float]], *arguments: Any) -> dict[str, float]:
    """Runs a job in a new process, and prints its figures."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        figures = pool.submit(with_peak, job, *arguments).result()
    rounded = {name: round(value, 4) for name, value in figures.items()}
    print(json.dumps({"job": job.__name__, "rows": rows, **rounded}), flush=True)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", nargs="?", help="A run folder or a .keras file.")
    for job, sizes in (
        ("link", []),
        ("recall", []),
        ("add", [200_000]),
        ("search", [10_000, 1_000_000]),
    ):
        parser.add_argument(f"--{job}", type=int, nargs="*", default=sizes, metavar="ROWS")
    given = parser.parse_args()
    if (given.link or given.recall) and not given.run:
        parser.error("--link and --recall need a run.")

    links = [measure(rows, link, given.run, rows) for rows in given.link]
    for rows in given.recall:
        measure(rows, recall, given.run, rows)
    for rows in given.add:
        with tempfile.TemporaryDirectory() as folder:
            measure(rows, add, given.run, rows, Path(folder) / "products.index")
    searches = []
    for rows in given.search:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "products.index"
            measure(rows, index, given.run, rows, path)
            searches.append(measure(rows, search, rows, path))
    for job, found, unit in (("link", links, "seconds"), ("search", searches, "milliseconds")):
        if len(found) > 1:
            wall, cpu = (round(found[-1][key] / found[0][key], 2) for key in (unit, f"cpu_{unit}"))
            print(json.dumps({"job": job, "time_ratio": wall, "cpu_time_ratio": cpu}))


if __name__ == "__main__":
    with kmatch.command_line():
        main()
