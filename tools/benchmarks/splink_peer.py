"""Runs Splink on a set of people with the settings of its own example, or on generated people.

    python tools/benchmarks/splink_peer.py KMATCH_DATA SET
    python tools/benchmarks/splink_peer.py PEOPLE.csv TRUTH.csv OUT.csv

It needs an environment with splink and pandas, and prints one line of JSON. For a set, that has the
pairwise F1 at the threshold that suits the truth best, and the same with wider settings. For
generated people, it has that F1, and the cost up to the first file of clusters, on every core.
"""

import dataclasses
import json
import re
import sys
import time
from pathlib import Path
from typing import Any

import duckdb
import pandas
import splink
import splink.comparison_level_library as levels
import splink.comparison_library as cl
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

THRESHOLDS = (0.95, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.99, 0.999)
_MOST_BLOCKED = 2_000_000
# Splink leaves this to its user.
_CLEANING = """
    CREATE TABLE people AS SELECT id, birth_date, phone, lower(town) AS town,
        lower(first_name) AS first_name, lower(last_name) AS last_name,
        replace(replace(replace(lower(street), ' road', ' rd'), ' street', ' st'), ' lane', ' ln')
            AS street
    FROM read_csv(?, all_varchar = true)
"""

Rules = list[str]
"""Blocking rules, each as its keys joined by `&`."""


@dataclasses.dataclass(frozen=True)
class Example:
    """What to compare, and the rules for candidates, for sure matches and for training."""

    comparisons: list[Any]
    candidates: Rules
    sure: Rules
    recall: float
    training: Rules


def by_rarity(column: str) -> Any:
    """Equality, with term frequency adjustments."""
    return cl.ExactMatch(column).configure(term_frequency_adjustments=True)


def example(name: str) -> Example:
    """The settings for a set."""
    if name.startswith("febrl"):
        born = cl.DateOfBirthComparison(
            "date_of_birth", input_is_string=True, datetime_format="%Y%m%d"
        )
        return Example(
            [
                *map(cl.NameComparison, ("given_name", "surname")),
                born,
                cl.DamerauLevenshteinAtThresholds("soc_sec_id", [1, 2]),
                *map(by_rarity, ("street_number", "postcode")),
            ],
            candidates=["soc_sec_id", "given_name", "surname", "date_of_birth", "postcode"],
            sure=["soc_sec_id", "given_name&surname&date_of_birth"],
            recall=0.8,
            training=["date_of_birth", "postcode"],
        )
    if name == "fake_1000":
        return Example(
            [
                cl.JaroWinklerAtThresholds("first_name", [0.9, 0.7]),
                cl.JaroAtThresholds("surname", [0.9, 0.7]),
                cl.DateOfBirthComparison("dob", input_is_string=True),
                by_rarity("city"),
                cl.EmailComparison("email"),
            ],
            candidates=["first_name", "surname", "email", "dob"],
            sure=["first_name&surname"],
            recall=0.7,
            training=["first_name&surname", "dob"],
        )
    area = "substr(postcode_fake,1,3)"
    return Example(
        [
            cl.ForenameSurnameComparison(
                "first_name", "surname", forename_surname_concat_col_name="both_names"
            ),
            cl.DateOfBirthComparison("dob", input_is_string=True),
            cl.PostcodeComparison("postcode_fake"),
            *map(by_rarity, ("birth_place", "occupation")),
        ],
        candidates=[
            "substr(first_name,1,3)&substr(surname,1,4)",
            "substr(first_name,1,2)&substr(surname,1,2)&substr(dob,1,4)",
            *(f"dob&{key}" for key in ("surname", "first_name", "birth_place", area)),
            *(f"{at}&{key}" for at in ("postcode_fake", area) for key in ("first_name", "surname")),
        ],
        sure=[
            "first_name&surname&dob",
            "substr(first_name,1,2)&surname&substr(postcode_fake,1,2)",
            "dob&postcode_fake",
        ],
        recall=0.6,
        training=["first_name&surname", "dob"],
    )


def generated() -> Example:
    """For `people.population`. Any two sound fields find a pair, if they are rare together.

    What a household shares is one comparison. As separate ones, they make relatives look like
    matches, and cost seven points of F1.
    """
    home = "(levenshtein(street_l, street_r) <= 2 OR levenshtein(phone_l, phone_r) <= 1)"
    family = "jaro_winkler_similarity(last_name_l, last_name_r) >= 0.88"
    town = "levenshtein(town_l, town_r) <= 2"
    household = [f"{home} AND {family}", home, f"{town} AND {family}", family, town]
    given_name = [
        levels.NullLevel("first_name"),
        levels.ExactMatchLevel("first_name", term_frequency_adjustments=True),
        levels.JaroWinklerLevel("first_name", 0.88),
        levels.CustomLevel(
            "starts_with(first_name_l, first_name_r) OR starts_with(first_name_r, first_name_l) "
            "OR first_name_l = last_name_r OR last_name_l = first_name_r"
        ),
        levels.JaroWinklerLevel("first_name", 0.7),
    ]
    return Example(
        [
            cl.CustomComparison([*given_name, levels.ElseLevel()], "first_name"),
            cl.LevenshteinAtThresholds("birth_date", [1, 2]),
            cl.CustomComparison([*map(levels.CustomLevel, household), levels.ElseLevel()], "home"),
        ],
        candidates=[
            "phone",
            "street",
            *(f"birth_date&{key}" for key in ("first_name", "last_name", "town")),
            "first_name&last_name&town",
            "birth_date&substr(phone,1,3)",
            "last_name&substr(phone,-4)",
        ],
        sure=["first_name&last_name&birth_date", "phone&birth_date"],
        recall=0.75,
        training=["birth_date&phone", "first_name&birth_date", "first_name&street"],
    )


def wider(chosen: Example, table: pandas.DataFrame) -> Example:
    """Compares every column, and also blocks on each that is selective enough by itself."""
    columns = [name for name in table if name not in ("id", "both_names")]
    keys = [name for name in columns if (table[name].value_counts() ** 2).sum() < _MOST_BLOCKED]
    comparisons = [
        cl.LevenshteinAtThresholds(name, [1, 2]).configure(term_frequency_adjustments=True)
        for name in columns
    ]
    candidates = list(dict.fromkeys(chosen.candidates + keys))
    return dataclasses.replace(chosen, comparisons=comparisons, candidates=candidates)


def trained(connection: Any, tables: list[Any], chosen: Example, random_pairs: float = 1e6) -> Any:
    """A linker whose parameters are estimated. A table is a DataFrame, or a name in DuckDB."""

    def rules(keys: Rules) -> list[Any]:
        return [block_on(*each.split("&")) for each in keys]

    database = DuckDBAPI(connection)
    settings = SettingsCreator(
        link_type="dedupe_only" if len(tables) == 1 else "link_only",
        unique_id_column_name="id",
        comparisons=chosen.comparisons,
        blocking_rules_to_generate_predictions=rules(chosen.candidates),
    )
    linker = Linker([database.register(table) for table in tables], settings, log_level="ERROR")
    training = linker.training
    training.estimate_probability_two_random_records_match(rules(chosen.sure), chosen.recall)
    training.estimate_u_using_random_sampling(max_pairs=random_pairs, seed=0)
    for rule in rules(chosen.training):
        training.estimate_parameters_using_expectation_maximisation(
            rule, estimate_without_term_frequencies=True
        )
    return linker


def on_generated(table: str, truth: str, out: str) -> dict[str, Any]:
    """From a CSV file to a CSV file of clusters, and then the other thresholds, untimed."""
    started = time.perf_counter() - time.thread_time()  # With the imports, as kmatch is timed.
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    connection.execute(_CLEANING, [table])
    linker = trained(connection, ["people"], generated(), random_pairs=2e6)
    pairs = linker.inference.predict(threshold_match_probability=min(THRESHOLDS))
    cluster = linker.clustering.cluster_pairwise_predictions_at_threshold
    cluster(pairs, THRESHOLDS[0]).as_duckdbpyrelation().write_csv(out)
    status = Path("/proc/self/status").read_text()
    cost = {
        "seconds": time.perf_counter() - started,
        "cpu_seconds": time.process_time(),
        "peak_gb": int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e9,
    }
    entities = pandas.read_csv(truth, dtype=str)
    scores = {
        threshold: _f1(cluster(pairs, threshold).as_duckdbpyrelation().df(), entities)
        for threshold in THRESHOLDS
    }
    best = max(scores, key=scores.__getitem__)
    return cost | {"f1": scores[best], "threshold": best, "version": splink.__version__}


def on_set(data: Path, name: str) -> dict[str, float]:
    """On one thread."""
    folder = data / ("link" if name == "febrl4" else "dedupe") / name
    files = ("left", "right") if name == "febrl4" else ("table",)
    tables = [pandas.read_csv(folder / f"{file}.csv.gz", dtype=str) for file in files]
    if name.startswith("historical"):
        tables[0]["both_names"] = tables[0].first_name + " " + tables[0].surname
    truth = pandas.read_csv(folder / "truth.csv.gz", dtype=str)
    best = {}
    for key, chosen in (("f1", example(name)), ("wider_f1", wider(example(name), tables[0]))):
        connection = duckdb.connect(config={"threads": 1, "memory_limit": "4GB"})
        linker, scores = trained(connection, tables, chosen), []
        pairs = linker.inference.predict(threshold_match_probability=min(THRESHOLDS))
        for threshold in THRESHOLDS:
            clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, threshold)
            found = clusters.as_duckdbpyrelation().df()
            scores.append(_f1(found, truth))
        best[key] = max(scores)
    return best


def _f1(found: pandas.DataFrame, truth: pandas.DataFrame) -> float:
    if "entity" not in truth:
        truth = truth.reset_index(names="entity").melt("entity", value_name="id")
    both = found.merge(truth, on="id", how="left")

    def pairs(*keys: str) -> int:
        sizes = both.groupby(list(keys)).size()
        return int((sizes * (sizes - 1)).sum()) // 2

    return 2 * pairs("cluster_id", "entity") / (pairs("cluster_id") + pairs("entity"))


if __name__ == "__main__":
    first, *others = sys.argv[1:]
    print(json.dumps(on_generated(first, *others) if others[1:] else on_set(Path(first), *others)))
