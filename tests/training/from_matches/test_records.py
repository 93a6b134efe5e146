"""Training link and dedupe. Stand-ins for the first stage and the reranker keep it quick."""

import random
import string

import numpy as np
import pandas
import pytest

import kmatch
from kmatch.api import models
from kmatch.data import read_known_matches
from kmatch.matching.records.job import Guidance
from kmatch.matching.records.learning import Start
from kmatch.matching.records.trained import TrainedEvidence
from kmatch.matching.trained_model import TrainedModel
from kmatch.report.records import record_findings
from kmatch.store import labels as stored_labels
from kmatch.store import names
from kmatch.training.from_matches import record_training
from kmatch.training.from_matches.entities import TRAIN, split_by_entity
from kmatch.training.from_matches.record_labels import LabelledTables
from kmatch.training.from_matches.record_training import train_records
from tests.training.from_matches.shops import catalogues

UNUSED = TrainedEvidence(pytest.fail, pytest.fail)


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Trains the weights and stores the labels, as the run "run". Gives its report."""

    def train(known, evidence=UNUSED, taught=None, stage=None):
        labelled = LabelledTables.of(known)
        trained = train_records(labelled, evidence, labelled.texts if taught is None else taught, 0)
        stored_labels.write(tmp_path, labelled.to_stored())
        model = TrainedModel(
            lambda _: stage, pytest.fail, object(), folder=tmp_path, record_weights=trained.weights
        )
        monkeypatch.setattr(models, "open_model", lambda _: model)
        return trained.report

    return train


def read(path):
    return pandas.read_csv(path, dtype=str, keep_default_na=False)


def f1_of(found):
    return found.attrs["summary"]["accuracy"]["f1"]


def test_labels_teach_that_twins_are_two_people(train, inputs):
    folder = inputs / "matching"
    labels, people = read(folder / "people-labels.csv"), read(folder / "people.csv")
    assert train(read_known_matches(labels, left=people))["chosen"] == "fitted"
    household = read(folder / "household.csv")
    assert f1_of(kmatch.dedupe("run", household, truth=folder / "household-truth.csv")) == 1
    clusters = kmatch.dedupe("run", people).set_index("id")["cluster"]
    assert (labels.id1.map(clusters) == labels.id2.map(clusters)).equals(labels.label == "1")


def test_the_unlisted_copies_of_a_known_row_are_still_its_duplicates(train, cut_from_real_data):
    table, known = (cut_from_real_data / f"six-copies{x}.csv" for x in ("", "-known"))
    report = train(read_known_matches(known, left=table))
    assert list(kmatch.dedupe("run", read(table)).cluster.value_counts()) == [6] * 30
    assert report["trained"]["confirmed_share"] == pytest.approx(1 / 15)
    assert report["trained"]["precision"]["figure"] > 0.9


def test_a_list_that_holds_only_the_surest_pairs_puts_the_precision_in_doubt(train, real_data):
    """In census, the people of one household look like duplicates."""
    table, truth = (read(real_data / f"dedupe/census/{x}.csv.gz") for x in ("table", "truth"))
    pairs = [tuple(ids[:2]) for ids in truth.groupby("entity").id.agg(list) if ids[1:]]
    report = train(read_known_matches(random.Random(0).sample(pairs, 50), left=table))
    precision = kmatch.dedupe("run", table, truth=truth).attrs["summary"]["accuracy"]["precision"]
    low, high = report["trained"]["precision"]["interval"]
    assert low <= precision <= high


def test_labels_that_contradict_each_other_are_refused_by_name(tmp_path):
    left, _, _ = catalogues(10)
    labels = [("a1", "a2", 1), ("a2", "a3", 1), ("a1", "a3", 0)]
    with pytest.raises(kmatch.InputError, match='"a1" = "a2" = "a3", but "a1" and "a3" are'):
        kmatch.train(read_known_matches(labels, left=left), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def links_of(*tables, **options):
    return {(x["left_id"], x["right_id"]) for x in kmatch.link("run", *tables, **options)}


def test_a_link_ends_as_labelled_in_any_order_and_under_other_ids(train, tmp_path):
    left, right, matches = catalogues(40)
    odd, refused = ("a5", "b10"), matches[0]
    labels = [(*pair, 1) for pair in [odd, *matches[1:20]]] + [(*refused, 0)]
    train(read_known_matches(labels, left=left, right=right))
    expected = {odd, *matches[1:]}
    assert links_of(left[::-1], right, one_to_one=True) == expected
    assert links_of(right, left, one_to_one=True) == {pair[::-1] for pair in expected}
    renamed = [row | {"id": row["id"].upper()} for row in left]
    assert links_of(renamed, right, one_to_one=True) == {(a.upper(), b) for a, b in expected}
    overruling = [(*odd, 0), (*refused, 1)]
    assert links_of(left, right, one_to_one=True, labels=overruling) == set(matches)
    with np.load(tmp_path / names.LABELS) as arrays:
        assert all(each.dtype.kind in "iub" for each in arrays.values())


def test_rows_stay_together_without_the_row_that_connected_them(train):
    rows = [{"id": x, "name": x * 9 + " shop"} for x in "abcd"]
    train(read_known_matches([("a", "b"), ("b", "c")], left=rows))
    assert [x["cluster"] for x in kmatch.dedupe("run", [rows[0], *rows[2:]])] == [1, 1, 2]


def test_clusters_end_as_given_even_where_two_share_a_text(train):
    texts = [
        "lost my card",
        "it is gone",
        "Lost my card!",
        "new pin",
        "lost my cards",
        "shop hours",
    ]
    table = pandas.DataFrame({"text": texts, "cluster": list("aabbcd")})
    train(read_known_matches(table, clusters=True))
    found = kmatch.dedupe("run", [*texts, "shop hours."])
    assert [row["cluster"] for row in found] == [1, 1, 2, 2, 3, 4, 4]


def test_a_damaged_file_of_labels_is_refused(train, tmp_path):
    train(read_known_matches([("1", "2")], left=["red hat", "blue tie"]))
    (tmp_path / names.LABELS).write_bytes(b"PK")
    with pytest.raises(kmatch.InputError, match=r"labels\.npz: is damaged"):
        kmatch.dedupe("run", ["red hat"])


class Paraphrases:
    """Pairs of texts that share no word. Each pair has a vector, as have groups of two pairs."""

    def __init__(self, size=60):
        draw, rng = random.Random(0), np.random.default_rng(0)
        words = ("".join(draw.choices(string.ascii_lowercase, k=7)) for _ in range(6 * size))
        self.texts = list(map(" ".join, zip(words, words, words, strict=True)))
        self.rows = {text: row for row, text in enumerate(self.texts)}
        vectors = rng.normal(size=(2 * size, 32)).astype(np.float32)
        self.vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        pairs = [(str(row + 1), str(row + 2)) for row in range(0, 2 * size, 2)]
        self.labelled = LabelledTables.of(read_known_matches(pairs, left=self.texts))

    def encoder(self, shared_by, below=np.inf):
        def encode(texts):
            rows = np.array([self.rows[text] for text in texts])
            return self.vectors[np.where(rows < below, rows - rows % shared_by, rows)]

        return encode

    def rerank(self, *sides):
        one, other = (np.array([self.rows[text] // 2 for text in side]) for side in sides)
        return np.where(one == other, 0.95, 0.05)


def no_opinion(texts1, texts2):
    return np.full(len(texts1), 0.5)


@pytest.mark.parametrize(
    ("shared_by", "knows", "chosen"), [(2, False, "meaning"), (4, True, "reranker")]
)
def test_evidence_is_kept_where_held_out_labels_show_a_gain(shared_by, knows, chosen):
    data = Paraphrases()
    evidence = TrainedEvidence(data.encoder(shared_by), data.rerank if knows else no_opinion)
    trained = train_records(data.labelled, evidence, data.texts[:40], 0)
    assert trained.report["chosen"] == chosen
    solution = data.labelled.job(Guidance(Start(**trained.weights["dedupe"]), evidence)).solve()
    assert solution.clusters.tolist() == [row // 2 + 1 for row in range(120)]
    assert record_findings(trained.report).rows[1][2].startswith("0%")


def test_evidence_that_knows_only_its_training_rows_is_left_out():
    data = Paraphrases()
    evidence = TrainedEvidence(data.encoder(2, below=80), no_opinion)
    assert not train_records(data.labelled, evidence, data.texts[:80], 0).weights


def test_of_large_tables_a_sample_keeps_known_matches_together(monkeypatch):
    monkeypatch.setattr(record_training, "_MOST_ROWS", 80)
    data = Paraphrases()
    trained = train_records(data.labelled, TrainedEvidence(data.encoder(2), no_opinion), [], 0)
    assert trained.report["chosen"] == "meaning"
    assert 20 <= trained.report["trained"]["known_pairs"] <= 40


@pytest.mark.slow
@pytest.mark.parametrize(("job", "least"), [("link", 0.95), ("dedupe", 0.9)])
def test_the_catalogues_reach_their_figure_and_the_report_foresees_it(train, real_data, job, least):
    def tables(part):
        matches, left, right = (
            read(real_data / f"catalogues/{part}_{x}.csv.gz") for x in ("matches", "abt", "buy")
        )
        if job == "link":
            return matches, {"left": left, "right": right}
        both = pandas.concat([left.assign(id="a" + left.id), right.assign(id="b" + right.id)])
        return list(zip("a" + matches.abt_id, "b" + matches.buy_id, strict=True)), {"left": both}

    matches, sides = tables("known")
    low, high = train(read_known_matches(matches, **sides))["trained"]["f1"]["interval"]
    matches, sides = tables("new")
    options = {"one_to_one": True} if job == "link" else {}
    f1 = f1_of(getattr(kmatch, job)("run", *sides.values(), truth=matches, **options))
    assert f1 >= least and low <= f1 <= high


@pytest.mark.slow
def test_questions_of_thirty_intents_do_not_snowball(train, real_data):
    from kmatch.training.from_matches.fitting import Fitting

    faq = read(real_data / "banking77/train.csv.gz").groupby("category").head(15)[:600]
    known = read_known_matches(faq, clusters=True)
    entities = split_by_entity(known, 0, np.zeros(0, np.uint64))
    fitting = Fitting(entities, kmatch.Settings())
    taught = np.array(entities.texts)[entities.known_in(TRAIN)].tolist()
    evidence = TrainedEvidence(fitting.stage.encode, no_opinion)
    assert train(known, evidence, taught, fitting.final_stage())["chosen"] == "meaning"
    new = read(real_data / "banking77/test.csv.gz").groupby("category").head(8)[:240]
    sizes = kmatch.dedupe("run", new, columns="text").cluster.value_counts()
    assert 4 <= sizes.max() <= 24
