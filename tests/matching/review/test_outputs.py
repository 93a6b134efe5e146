"""Golden records, the report, and results as other kinds of table."""

import json
import re

import pandas
import polars
import pyarrow
import pytest

import kmatch

ANN = [
    {"id": 7, "name": "ANN LEE", "phone": "n/a", "born": "1984-03-19", "visits": None},
    {"id": 8, "name": "Ann Lee", "phone": "n/a", "born": "19 March 1984", "visits": 3},
    {"id": 9, "name": "Annabel Lee", "phone": "617 555 0142", "born": "1948-03-19", "visits": None},
]
BOB = {"id": 10, "name": "Bob Stone", "phone": "", "born": "1960-01-22", "visits": 1}


@pytest.mark.parametrize("order", [1, -1])
def test_a_golden_record_has_the_most_usual_real_values(tmp_path, order):
    path = tmp_path / "golden.jsonl"
    kmatch.dedupe([*ANN[::order], BOB], labels=[(7, 8), (8, 9)], golden=path)
    ann, bob = map(json.loads, path.read_text().splitlines())
    assert ann == {
        "name": "Ann Lee",
        "phone": "617 555 0142",
        "born": "19 March 1984",
        "visits": 3,
        "source_ids": ["7", "8", "9"][::order],
        "cluster": 1,
    }
    assert (bob["source_ids"], bob["cluster"]) == (["10"], 2)


def test_golden_records_have_the_lasting_ids(tmp_path):
    previous = [{"id": 8, "cluster": 40}, {"id": 10, "cluster": 5}]
    path = tmp_path / "golden.parquet"
    kmatch.dedupe([*ANN, BOB], labels=[(7, 8), (8, 9)], previous=previous, golden=path)
    found = pandas.read_parquet(path)
    assert found[["name", "cluster"]].to_numpy().tolist() == [["Bob Stone", 5], ["Ann Lee", 40]]


def test_no_output_replaces_another_or_a_file_of_the_users(tmp_path):
    for name in ("mine.csv", "mine.html"):
        (tmp_path / name).write_text("a,b\n1,2\n")
    for options, cause in [
        ({"out": "x.csv", "golden": "x.csv"}, "cannot be both --out and --golden"),
        ({"golden": "mine.csv"}, "is not an earlier result"),
        ({"report": "mine.html"}, "was not written by kmatch"),
        ({"report": "report.csv"}, "end its name in .html"),
    ]:
        with pytest.raises(kmatch.InputError, match=cause):
            kmatch.dedupe(ANN, **{key: tmp_path / name for key, name in options.items()})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a,b\n1,2\n"] * 2


def test_the_report_is_self_contained_and_keeps_markup_as_text(samples, tmp_path):
    table = pandas.read_csv(samples / "customers.csv", dtype=str)
    table = table.rename(columns={"city": "<i>city"}).assign(street=table["street"] + " <script>")
    path = tmp_path / "report.html"
    for _ in range(2):  # It may replace itself.
        found = kmatch.dedupe(table, report=path)
    page = path.read_text("utf-8")
    assert "&lt;script&gt;" in page and not re.search("<script|<i>|https?:", page)
    assert f"<b>{found['cluster'].nunique()}</b>" in page
    grouped = found[found.duplicated("cluster", keep=False)].set_index("cluster")
    shown = [int(each) for each in re.findall(r">Cluster (\d+)<", page)]
    lowest = grouped["cluster_probability"].groupby("cluster").min()
    assert lowest[shown].tolist() == sorted(lowest)[:20]


def test_a_report_on_links_or_on_no_match_at_all(samples, tmp_path):
    path = tmp_path / "report.html"
    links = kmatch.link(samples / "shop.csv", samples / "supplier.csv", report=path)
    assert f"<b>{len(links)}</b>" in path.read_text("utf-8")
    for job, tables in ((kmatch.dedupe, [["a cat"]]), (kmatch.link, [["a cat"], ["two dogs"]])):
        job(*tables, report=path)
        assert "No two rows match" in path.read_text("utf-8")


@pytest.mark.parametrize("kind", [polars.DataFrame, pyarrow.table])
def test_polars_and_arrow_tables_give_their_own_kind(samples, kind):
    def convert(frame):
        return kind(pyarrow.Table.from_pandas(frame))

    def rows(table):
        return polars.DataFrame(table).to_dicts()

    shop, supplier = (pandas.read_csv(samples / f"{x}.csv") for x in ("shop", "supplier"))
    links = kmatch.link(convert(shop), convert(supplier))
    assert type(links) is type(convert(shop))
    assert rows(links) == kmatch.link(shop, supplier).to_dict("records")
    assert isinstance(rows(links)[0]["right_id"], int)
    assert rows(kmatch.link(convert(shop), supplier)) == rows(links)

    once = kmatch.dedupe(convert(shop))
    assert type(once) is type(links)
    assert [row["cluster"] for row in rows(once)] == kmatch.dedupe(shop)["cluster"].tolist()
    assert "input_cluster" in rows(kmatch.dedupe(once, previous=once))[0]
    is_arrow = kind is pyarrow.table
    summary = json.loads(once.schema.metadata[b"summary"]) if is_arrow else once.attrs["summary"]
    assert summary["threshold"] == 0.5
