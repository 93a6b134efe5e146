"""Measures how linking and searching grow with a collection, on generated product rows.

    python tools/collection_scale.py RUN
    python tools/collection_scale.py RUN --link 1000 10000 --search 1000 50000

Each measurement has a process of its own, so that its peak memory is its own too. It needs a quiet
machine, and Linux or macOS.
"""

import argparse
import itertools
import json
import multiprocessing
import random
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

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
QUERIES = 300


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


def link(run: str, rows: int) -> dict[str, float]:
    """Links two catalogues one to one. The time leaves out loading the model."""
    left, right = products(rows)
    kmatch.link(run, left[:100], right[:100])
    start = time.perf_counter()
    kmatch.link(run, left[:100], right[:100])
    loading = time.perf_counter() - start
    start = time.perf_counter()
    links = kmatch.link(run, left, right, one_to_one=True)
    seconds = time.perf_counter() - start - loading
    correct = sum(each["left_id"] == each["right_id"] for each in links)
    return {"seconds": seconds, "f1": 2 * correct / (len(links) + rows)}


def recall(run: str, rows: int) -> dict[str, float]:
    """The share of exact search's neighbours that the first stage finds, for 2,000 queries."""
    from kmatch.collection import finder, neighbours

    left, right = products(rows)
    opened = finder.open_finder(run, left + right)
    queries = opened.encode(random.Random(0).sample(left, min(rows, 2000)))
    vectors = opened.encode(right)
    _, exact = neighbours.exact(queries, vectors, opened.depth)
    positions, _ = neighbours.Neighbours.of(vectors).search(queries, opened.depth)
    cosines = (vectors[positions] @ queries[:, :, None])[:, :, 0]
    # A neighbour that ties with exact search's last is as good as that one.
    is_found = (cosines >= exact[:, -1:] - 1e-6) & (positions >= 0)
    return {"neighbours": opened.depth, "recall": float(is_found.mean())}


def index(run: str, rows: int, path: Path) -> dict[str, float]:
    """Builds and saves an index."""
    texts = products(rows)[0]
    start = time.perf_counter()
    kmatch.index(run, texts, path)
    return {"seconds": time.perf_counter() - start, "file_gb": path.stat().st_size / 1e9}


def search(rows: int, path: Path) -> dict[str, float]:
    """The median time of one query to a loaded index, and how often its product comes first."""
    queries = random.Random(0).sample(list(enumerate(products(rows)[1], 1)), min(rows, QUERIES))
    loaded = kmatch.load_index(path)
    times, first = [], 0
    for number, query in queries:
        start = time.perf_counter()
        matches = loaded.search(query)
        times.append(time.perf_counter() - start)
        first += matches[0]["id"] == str(number)
    return {"milliseconds": 1000 * statistics.median(times), "top_1": first / len(queries)}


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
    parser.add_argument("run", help="A run folder or a .keras file.")
    for job, sizes in (
        ("link", [10_000, 100_000]),
        ("recall", [100_000]),
        ("search", [10_000, 1_000_000]),
    ):
        parser.add_argument(f"--{job}", type=int, nargs="*", default=sizes, metavar="ROWS")
    given = parser.parse_args()

    seconds = [measure(rows, link, given.run, rows)["seconds"] for rows in given.link]
    for rows in given.recall:
        measure(rows, recall, given.run, rows)
    latencies = []
    for rows in given.search:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "products.index"
            measure(rows, index, given.run, rows, path)
            latencies.append(measure(rows, search, rows, path)["milliseconds"])
    ratios = {"link_time_ratio": seconds, "query_time_ratio": latencies}
    print(json.dumps({name: round(at[-1] / at[0], 2) for name, at in ratios.items() if at[1:]}))


if __name__ == "__main__":
    with kmatch.command_line():
        main()
