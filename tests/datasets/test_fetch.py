import dataclasses
import gzip
import subprocess
import sys

import pytest
import tensorflow_datasets as tfds
from etils.epath import gpath

from kmatch import datasets
from kmatch.data.reading import read_unquoted
from kmatch.datasets.sources import SOURCES, PublishedSet
from kmatch.download import cache_folder
from kmatch.errors import InputError, KmatchError, KmatchWarning
from tests.datasets.server import server, zipped  # noqa: F401

# ruff: noqa: F811  Fixtures are imported, then named as arguments.

pytestmark = pytest.mark.filterwarnings("ignore:.*were expected")
SPLITS = ("train", "dev", "test")
CATALOGUE = {"mrpc": "glue", "rte": "glue", "wnli": "glue", "snli": "snli"}
GLUE = "index\tsentence1\tsentence2\tlabel\n"
# Each set's header, its row, and what its labels should be called.
FORMATS = {
    "sick": (
        "pair_ID\tsentence_A\tsentence_B\trelatedness_score\tentailment_judgment\r\n",
        "{n}\t{a}\t{b}\t4.5\t{label}\r\n",
        {"NEUTRAL": "neutral", "ENTAILMENT": "entailment", "CONTRADICTION": "contradiction"},
    ),
    "scitail": ("", "{a}\t{b}\t{label}\n", {"entails": "entailment", "neutral": "neutral"}),
    "quora": ("", "{label}\t{a}\t{b}\t{n}\n", {"1": "1", "0": "0"}),
    "wikiqa": (
        "QuestionID\tQuestion\tDocumentID\tDocumentTitle\tSentenceID\tSentence\tLabel\n",
        "Q{group}\t{a}\tD1\tTitle\tD1-{n}\t{b}\t{label}\n",
        {"1": "1", "0": "0"},
    ),
    "rte": (
        GLUE,
        "{n}\t{a}\t{b}\t{label}\n",
        {"entailment": "entailment", "not_entailment": "not_entailment"},
    ),
    "wnli": (GLUE, "{n}\t{a}\t{b}\t{label}\n", {"1": "entailment", "0": "not_entailment"}),
    "snli": (
        "gold_label\tsentence1\tsentence2\n",
        "{label}\t{a}\t{b}\n",
        {label: label for label in ("neutral", "entailment", "contradiction")},
    ),
    "mrpc": (
        "\ufeffQuality\t#1 ID\t#2 ID\t#1 String\t#2 String\r\n",
        "{label}\t{split}{n}\t{n}\t{a}\t{b}\r\n",
        {"1": "1", "0": "0"},
    ),
}
MEMBERS = {
    "scitail": "SciTailV1.1/tsv_format/scitail_1.0_{}.tsv",
    "quora": "Quora_question_pair_partition/{}.tsv",
    "wikiqa": "WikiQACorpus/WikiQA-{}.tsv",
    "rte": "RTE/{}.tsv",
    "wnli": "WNLI/{}.tsv",
    "snli": "snli_1.0/snli_1.0_{}.txt",
}


def as_published(name, tables):
    """The content of each of a set's files, given a table for each split."""
    if name == "sick":
        parts = zip(("train", "trial", "test_annotated"), SPLITS, strict=True)
        return [
            zipped({"readme.txt": "", f"SICK_{part}.txt": tables[split]}) for part, split in parts
        ]
    if name == "mrpc":
        dev = tables["dev"].splitlines(keepends=True)[1:]
        ids = "".join("\t".join(line.split("\t")[1:3]) + "\n" for line in dev)
        return [text.encode() for text in (tables["train"] + "".join(dev), tables["test"], ids)]
    return [zipped({MEMBERS[name].format(split): table for split, table in tables.items()})]


def made_up(name, split, repeats=4):
    header, row, labels = FORMATS[name]
    cases = list(enumerate(list(labels) * repeats))
    table = header + "".join(
        row.format(
            n=n, a=f'"Café  {split} {n}', b=f"NA {n} ", label=label, group=7 + n // 4, split=split
        )
        for n, label in cases
    )
    return table, [(f'"Café {split} {n}', f"NA {n}", labels[label]) for n, label in cases]


def fetched(name, split):
    path = datasets.fetch(name, split)
    return path and read_unquoted(path)


def rows(pairs):
    return list(zip(pairs.texts1, pairs.texts2, pairs.labels, strict=True))


@pytest.fixture
def publish(server, monkeypatch):
    """Moves a set's files to loopback, and checks that TFDS touches only local paths."""
    paths = []
    backend = gpath._GPath._backend

    def local_backend(path):
        # Cloud storage is reached from C++, which a watch on Python's sockets cannot see.
        paths.append(str(path))
        assert "://" not in paths[-1]
        return backend.fget(path)

    monkeypatch.setattr(gpath._GPath, "_backend", property(local_backend))

    def publish(name, contents):
        source = SOURCES[name]
        files = [
            server.publish(f.name, data) for f, data in zip(source.files, contents, strict=True)
        ]
        monkeypatch.setitem(SOURCES, name, PublishedSet(source.sizes, tuple(files)))
        if name in CATALOGUE:
            builder = tfds.builder_cls(CATALOGUE[name])
            by_name = {file.name: file for file in files}
            infos = {
                url: dataclasses.replace(
                    info, checksum=file.sha256, size=len(server.files[file.name])
                )
                for url, info in builder.url_infos.items()
                if (file := by_name.get(info.filename))
            }
            monkeypatch.setattr(builder, "url_infos", infos, raising=False)
        return files

    publish.paths = paths
    yield publish
    assert not [path for path in paths if "://" in path]


def publish_made_up(publish, name, **tables):
    return publish(name, as_published(name, {s: made_up(name, s)[0] for s in SPLITS} | tables))


@pytest.mark.parametrize("name", FORMATS)
def test_splits_keep_their_texts_and_label_names_and_only_loopback_is_contacted(
    name, publish, server, capsys
):
    files = publish_made_up(publish, name)
    order = sorted if name == "snli" else list
    for split in SPLITS:
        pairs = fetched(name, split)
        if split == "test" and name in ("mrpc", "rte", "wnli"):
            assert pairs is None
        else:
            assert order(rows(pairs)) == order(made_up(name, split)[1])
            assert (pairs.groups is None) == (name != "wikiqa")
    assert server.requested == [file.name for file in files]
    assert server.hosts == {"127.0.0.1"}
    assert publish.paths
    assert capsys.readouterr().out == ""
    left = {path.name for path in (cache_folder() / "pairs" / name).iterdir()} - {".lock"}
    assert left == {f"{split}.tsv.gz" for split in SOURCES[name].sizes}


def test_no_row_of_a_longer_split_is_lost_and_tf_data_is_not_used(publish, monkeypatch):
    monkeypatch.setattr("tensorflow.data.TFRecordDataset", None)
    table, expected = made_up("quora", "train", repeats=600)
    publish_made_up(publish, "quora", train=table)
    assert rows(fetched("quora", "train")) == expected


def test_wikiqa_is_grouped_by_question(publish):
    publish_made_up(publish, "wikiqa")
    assert fetched("wikiqa", "dev").groups == ("Q7",) * 4 + ("Q8",) * 4
    assert fetched("wikiqa", "train").groups == ("train-1",) * 4 + ("train-2",) * 4


def test_pairs_with_no_label_or_no_text_are_left_out_and_counted(publish, capsys):
    table, expected = made_up("snli", "dev")
    publish_made_up(publish, "snli", dev=table + "-\tA dog.\tA cat.\nneutral\tA dog.\t \n")
    with pytest.warns(KmatchWarning, match="snli dev has 13 pairs where 9,842 were expected"):
        assert sorted(rows(fetched("snli", "dev"))) == sorted(expected)
    notes = capsys.readouterr().err
    assert "1 pairs that have no agreed label" in notes
    assert "1 pairs with an empty text" in notes


def news_rows(count):
    return "".join(
        f'{n},2017/2/7,link,Title {n},,"Text, ""{n}""\n here",,\r\n' for n in range(count)
    )


def test_news_is_split_by_article_and_each_title_has_one_true_and_one_false_text(publish, capsys):
    header = "article_id,publish_date,article_source_link,title,subtitle,text,,\r\n"
    unusable = '1,,,Title 1,,Other\n2,,,Other,,"Text, ""2"" here"\n3,,,No text,,\n'
    publish("news", [(header + news_rows(30) + unusable).encode().replace(b"link,T", b"\x96,T")])
    titles = []
    for split, articles in zip(SPLITS, (24, 3, 3), strict=True):
        pairs = fetched("news", split)
        assert pairs.labels == ("1", "0") * articles
        assert sorted(pairs.texts2[::2]) == sorted(pairs.texts2[1::2])
        for title, text, label in rows(pairs):
            assert (text == f'Text, "{title[6:]}" here') == (label == "1")
        titles += set(pairs.texts1)
    assert sorted(titles) == sorted(f"Title {n}" for n in range(30))
    assert "left out 3 articles" in capsys.readouterr().err


def test_files_put_by_hand_are_used_and_a_prepared_set_needs_no_files_or_tfds(publish, server):
    [file] = publish_made_up(publish, "rte")
    content = server.files.pop(file.name)
    with pytest.raises(KmatchError) as error:
        fetched("rte", "dev")
    assert str(error.value).endswith(f"as {file.path}")
    file.path.write_bytes(content)
    assert rows(fetched("rte", "dev")) == made_up("rte", "dev")[1]
    file.path.unlink()
    check = (
        "import sys; from kmatch import datasets, download; download.download = None;"
        "assert datasets.fetch('rte', 'train').is_file();"
        "assert not {'tensorflow', 'tensorflow_datasets'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize(
    ("dev", "message"),
    [
        ("1\ta\tb\t1\n2\ta\tb\t2\n", r"dev\.tsv, line 2"),
        ("1\ta\n", "line 1"),
        ("", "dev split is empty"),
    ],
)
def test_an_unchecked_file_that_is_not_as_published_is_refused(publish, dev, message):
    publish_made_up(publish, "quora", dev=dev)
    with pytest.raises(InputError, match=message):
        fetched("quora", "train")
    assert not list(cache_folder().rglob("*.tsv.gz"))


def test_a_damaged_table_in_the_cache_is_named(server):
    path = cache_folder() / "pairs" / "sick" / "dev.tsv.gz"
    path.parent.mkdir(parents=True)
    path.write_bytes(gzip.compress(b"text1\ttext2\tlabel\na\tb\t1\n")[:-6])
    with pytest.raises(InputError, match=r"dev\.tsv\.gz: the gzip file is damaged"):
        fetched("sick", "dev")


def test_unknown_names_list_the_known_ones():
    assert set(datasets.NAMES) == set(SOURCES)
    with pytest.raises(InputError, match="mrpc, news, quora"):
        fetched("qqp", "train")
    with pytest.raises(InputError, match="train, dev, test"):
        fetched("sick", "validation")


@pytest.mark.parametrize(("name", "builder"), [*CATALOGUE.items(), ("scitail", "sci_tail")])
def test_file_names_and_checksums_are_the_catalogues(name, builder):
    recorded = {(i.filename, i.checksum) for i in tfds.builder_cls(builder).url_infos.values()}
    assert {(file.name, file.sha256) for file in SOURCES[name].files} <= recorded


def reference(real_data, name, split):
    with gzip.open(
        real_data / name / f"{split}.tsv.gz", "rt", encoding="utf-8", newline="\n"
    ) as file:
        return [tuple(line.rstrip("\n").split("\t")) for line in file][1:]


@pytest.mark.parametrize(
    ("name", "sample", "split", "count"),
    [
        ("sick", "SICK_train.txt", "train", 30),
        ("wikiqa", "WikiQA-dev.tsv", "dev", 30),
        ("mrpc", "msr_paraphrase_train.txt", "train", 30),
        ("snli", "snli_1.0_dev.txt", "dev", 10),
        ("scitail", "scitail_1.0_test.tsv", "test", 29),
        ("rte", "glue_RTE_train.tsv", "train", 30),
        ("wnli", "glue_WNLI_train.tsv", "train", 30),
        ("quora", "quora_wang_test.tsv", "test", 3),
    ],
)
def test_real_samples_give_rows_of_the_real_sets(name, sample, split, count, publish, real_data):
    publish_made_up(
        publish, name, **{split: (real_data / "formats" / sample).read_bytes().decode()}
    )
    pairs = fetched(name, split)
    found = [(*row, *(pairs.groups or ())[n : n + 1]) for n, row in enumerate(rows(pairs))]
    known = reference(real_data, name, split) + reference(real_data, name, "dev")

    def letters(row):  # The reference copy of SciTail is tokenised and lacks some punctuation.
        return tuple("".join(filter(str.isalnum, cell)) for cell in row)

    key = letters if name == "scitail" else tuple
    assert len(found) == count
    assert set(map(key, found)) <= set(map(key, known))


def test_the_real_news_sample_gives_real_articles(publish, real_data):
    sample = (real_data / "formats" / "NewsArticles.csv").read_bytes()
    publish("news", [sample + news_rows(20).encode()])
    found = {row for split in SPLITS for row in rows(fetched("news", split)) if row[2] == "1"}
    known = {row for split in SPLITS for row in reference(real_data, "news", split)}
    assert len(found) == 24
    assert len(found & known) == 4
