"""Where each named data set is published, and how many pairs its splits hold."""

import dataclasses

from kmatch.download import Download


@dataclasses.dataclass(frozen=True)
class PublishedSet:
    """A data set's files, and the published size of each split that has public labels."""

    sizes: dict[str, int]
    files: tuple[Download, ...]


_GLUE = "https://dl.fbaipublicfiles.com/glue/data"
_SENTEVAL = "https://dl.fbaipublicfiles.com/senteval/senteval_data"
_SEMEVAL = "https://alt.qcri.org/semeval2014/task1/data/uploads"
_QUORA_ID = "0B0PlTAo--BnaQWlsZl9FZ3l1c28"


def _in(folder: str, name: str, sha256: str) -> Download:
    return Download(name, f"{folder}/{name}", sha256)


# The checksums are those that TFDS records, or for SICK and WikiQA, Hugging Face's `datasets`.
# Files for TFDS's catalogue have the names under which it looks for manual downloads.
SOURCES = {
    "mrpc": PublishedSet(
        {"train": 3_668, "dev": 408},
        (
            _in(
                _SENTEVAL,
                "msr_paraphrase_train.txt",
                "60a9b09084528f0673eedee2b69cb941920f0b8cd0eeccefc464a98768457f89",
            ),
            _in(
                _SENTEVAL,
                "msr_paraphrase_test.txt",
                "a04e271090879aaba6423d65b94950c089298587d9c084bf9cd7439bd785f784",
            ),
            # The same bytes as at the catalogue's address, whose host has refused GLUE downloads.
            Download(
                "data_mrpc_dev_ids.tsv",
                f"{_GLUE}/mrpc_dev_ids.tsv",
                "971d7767d81b997fd9060ade0ec23c4fc31cbb226a55d1bd4a1bac474eb81dc7",
            ),
        ),
    ),
    "news": PublishedSet(
        {"train": 5_900, "dev": 738, "test": 738},
        (
            Download(
                "NewsArticles.csv",
                "https://dataverse.harvard.edu/api/access/datafile/:persistentId"
                "?persistentId=doi:10.7910/DVN/GMFCTR/IZQODZ",
                page="https://doi.org/10.7910/DVN/GMFCTR",
            ),
        ),
    ),
    "quora": PublishedSet(
        {"train": 384_348, "dev": 10_000, "test": 10_000},
        (
            Download(
                "Quora_question_pair_partition.zip",
                f"https://drive.usercontent.google.com/download?id={_QUORA_ID}&export=download&confirm=t",
                page=f"https://drive.google.com/file/d/{_QUORA_ID}/view",
            ),
        ),
    ),
    "rte": PublishedSet(
        {"train": 2_490, "dev": 277},
        (
            _in(
                _GLUE, "RTE.zip", "6bf86de103ecd335f3441bd43574d23fef87ecc695977a63b82d5efb206556ee"
            ),
        ),
    ),
    "scitail": PublishedSet(
        {"train": 23_596, "dev": 1_304, "test": 2_126},
        (
            _in(
                "http://data.allenai.org.s3.amazonaws.com/downloads",
                "SciTailV1.1.zip",
                "3fccd37350a94ca280b75998568df85fc2fc62843a3198d644fcbf858e6943d5",
            ),
        ),
    ),
    "sick": PublishedSet(
        {"train": 4_500, "dev": 500, "test": 4_927},
        (
            _in(
                _SEMEVAL,
                "sick_train.zip",
                "097295b8ad526d80cefc7a56444424d7f39020729e589618b4d40bb654195e1a",
            ),
            _in(
                _SEMEVAL,
                "sick_trial.zip",
                "8a81f25e2807f64a9419218cf4bca1eca86f2b74de03b1311cad6e3262a15e94",
            ),
            _in(
                _SEMEVAL,
                "sick_test_annotated.zip",
                "8a44227bb1f9d7249c0ac10cac54c5a6cc579195982b7f33fb0e3ebf5226b594",
            ),
        ),
    ),
    "snli": PublishedSet(
        {"train": 549_367, "dev": 9_842, "test": 9_824},
        (
            _in(
                "https://nlp.stanford.edu/projects/snli",
                "snli_1.0.zip",
                "afb3d70a5af5d8de0d9d81e2637e0fb8c22d1235c2749d83125ca43dab0dbd3e",
            ),
        ),
    ),
    "wikiqa": PublishedSet(
        {"train": 20_360, "dev": 2_733, "test": 6_165},
        (
            _in(
                "https://download.microsoft.com/download/E/5/f/E5FCFCEE-7005-4814-853D-DAA7C66507E0",
                "WikiQACorpus.zip",
                "467c13f9e104552c0a9c16f41836ca8d89f9c0cc4b6e4355e104d5c3109ffa45",
            ),
        ),
    ),
    "wnli": PublishedSet(
        {"train": 635, "dev": 71},
        (
            _in(
                _GLUE,
                "WNLI.zip",
                "ae0e8e4d16f4d46d4a0a566ec7ecceccfd3fbfaa4a7a4b4e02848c0f2561ac46",
            ),
        ),
    ),
}
