"""TFDS builders for the data sets that its catalogue lacks, or does not split as the papers do."""

import csv
import hashlib
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from kmatch import console
from kmatch.datasets.sources import SOURCES
from kmatch.download import download
from kmatch.errors import InputError

Example = dict[str, str]
TFDS_SPLITS = {"train": "train", "dev": "validation", "test": "test"}


class KmatchPairs(tfds.core.GeneratorBasedBuilder):
    """A set of labelled pairs. By default, each split is an unquoted table in a zip.

    Attributes:
        SOURCE: The set's name in `SOURCES`.
        LABELS: kmatch's name for each label in the published files.
        COLUMNS: Each feature's column, by its heading, or by its place if there is no header.
        MEMBERS: Each split's file in the archives.
    """

    VERSION = tfds.core.Version("1.0.0")
    SOURCE: ClassVar[str]
    LABELS: ClassVar[Mapping[str, str]] = {"0": "0", "1": "1"}
    COLUMNS: ClassVar[Mapping[str, str | int]]
    MEMBERS: ClassVar[Mapping[str, str]]

    def _info(self) -> Any:
        features = {name: tfds.features.Text() for name in self.COLUMNS}
        features["label"] = tfds.features.ClassLabel(names=list(self.LABELS.values()))
        # TFDS shuffles what it stores. As in its GLUE, `idx` gives the file's order back.
        features["idx"] = np.int32
        return tfds.core.DatasetInfo(
            builder=self, description=self.__doc__, features=tfds.features.FeaturesDict(features)
        )

    def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
        files = SOURCES[self.SOURCE].files
        download(*files)
        generators = {}
        for split, examples in self._read([file.path for file in files]).items():
            if not any(
                example["text1"].strip() and example["text2"].strip() for example in examples
            ):
                raise _not_as_published(f"{files[0].path}, whose {split} split is empty")
            generators[TFDS_SPLITS[split]] = self._generate_examples(examples)
        return generators

    def _generate_examples(self, examples: list[Example]) -> Iterator[tuple[int, dict[str, Any]]]:
        for index, example in enumerate(examples):
            yield index, {**example, "idx": index}

    def _read(self, paths: list[Path]) -> dict[str, list[Example]]:
        return {
            split: list(self._parse(*_unzip(paths, member)))
            for split, member in self.MEMBERS.items()
        }

    def _parse(self, where: str, text: str) -> Iterator[Example]:
        lines = enumerate((line.removesuffix("\r").split("\t") for line in text.split("\n")), 1)
        header = next(lines)[1] if isinstance(self.COLUMNS["label"], str) else []
        for number, cells in lines:
            if cells == [""]:
                continue
            row: dict[Any, str] = dict(zip(header or range(len(cells)), cells, strict=False))
            try:
                example = {name: row[column] for name, column in self.COLUMNS.items()}
                example["label"] = self.LABELS[example["label"]]
            except KeyError:
                raise _not_as_published(f"{where}, line {number}") from None
            yield example


class KmatchSick(KmatchPairs):
    """SICK as released for SemEval-2014 Task 1 (Marelli et al. 2014)."""

    SOURCE = "sick"
    LABELS: ClassVar = {name.upper(): name for name in ("contradiction", "entailment", "neutral")}
    COLUMNS: ClassVar = {
        "text1": "sentence_A",
        "text2": "sentence_B",
        "label": "entailment_judgment",
    }
    MEMBERS: ClassVar = {
        "train": "SICK_train.txt",
        "dev": "SICK_trial.txt",
        "test": "SICK_test_annotated.txt",
    }


class KmatchScitail(KmatchPairs):
    """SciTail (Khot, Sabharwal and Clark 2018).

    The catalogue's `sci_tail` takes quotation marks for CSV quoting, and has 23,097 of the
    23,596 training pairs.
    """

    SOURCE = "scitail"
    LABELS: ClassVar = {"entails": "entailment", "neutral": "neutral"}
    COLUMNS: ClassVar = {"text1": 0, "text2": 1, "label": 2}
    MEMBERS: ClassVar = {split: f"scitail_1.0_{split}.tsv" for split in TFDS_SPLITS}


class KmatchQuora(KmatchPairs):
    """Quora's question pairs, in the split of Wang, Hamza and Florian 2017."""

    SOURCE = "quora"
    COLUMNS: ClassVar = {"text1": 1, "text2": 2, "label": 0}
    MEMBERS: ClassVar = {split: f"{split}.tsv" for split in TFDS_SPLITS}


class KmatchWikiqa(KmatchPairs):
    """WikiQA (Yang, Yih and Meek 2015), with the questions that have no answer too."""

    SOURCE = "wikiqa"
    COLUMNS: ClassVar = {
        "text1": "Question",
        "text2": "Sentence",
        "label": "Label",
        "group": "QuestionID",
    }
    MEMBERS: ClassVar = {split: f"WikiQA-{split}.tsv" for split in TFDS_SPLITS}

    def _read(self, paths: list[Path]) -> dict[str, list[Example]]:
        splits = super()._read(paths)
        groups: dict[str, str] = {}
        for example in splits["train"]:
            example["group"] = groups.setdefault(example["group"], f"train-{len(groups) + 1}")
        return splits


class KmatchNews(KmatchPairs):
    """Titles against articles ("News Articles", Harvard Dataverse), split 80/10/10 by article.

    Each title stands once with its own article, and once with another from its split.
    """

    SOURCE = "news"
    COLUMNS: ClassVar = {"text1": "title", "text2": "text"}

    def _read(self, paths: list[Path]) -> dict[str, list[Example]]:
        # Hashes give a shuffle that no version of Python or NumPy will change.
        articles = sorted(
            self._articles(paths[0]), key=lambda pair: hashlib.sha256(pair[0].encode()).digest()
        )
        tenth = round(len(articles) / 10)
        if tenth < 2:
            raise _not_as_published(str(paths[0]))
        splits = {
            "train": articles[2 * tenth :],
            "dev": articles[:tenth],
            "test": articles[tenth : 2 * tenth],
        }
        return {
            split: [
                {"text1": title, "text2": text, "label": label}
                for index, (title, own) in enumerate(part)
                for label, text in (("1", own), ("0", part[index - 1][1]))
            ]
            for split, part in splits.items()
        }

    def _articles(self, path: Path) -> list[tuple[str, str]]:
        # The published file has bytes that are not UTF-8.
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            try:
                rows = [
                    [" ".join(row[column].split()) for column in map(str, self.COLUMNS.values())]
                    for row in csv.DictReader(file, restval="")
                ]
            except (KeyError, csv.Error):
                raise _not_as_published(str(path)) from None
        articles: dict[str, str] = {}
        texts: set[str] = set()
        for title, text in rows:
            if title and text and title not in articles and text not in texts:
                articles[title] = text
                texts.add(text)
        if left_out := len(rows) - len(articles):
            console.caution(f"news: left out {left_out:,} articles with an empty or repeated part.")
        return list(articles.items())


def _unzip(paths: list[Path], name: str) -> tuple[str, str]:
    """Finds a file in any folder of any of the archives. Gives its place and its text."""
    for path in paths:
        try:
            with zipfile.ZipFile(path) as archive:
                for member in archive.namelist():
                    if PurePosixPath(member).name == name:
                        return f"{path}/{member}", archive.read(member).decode(
                            "utf-8-sig", "replace"
                        )
        except (EOFError, zlib.error, zipfile.BadZipFile):
            raise _not_as_published(str(path)) from None
    raise _not_as_published(f"{' or '.join(map(str, paths))}, which should hold {name}")


def _not_as_published(where: str) -> InputError:
    return InputError(
        f"{where}: is not as published. Remove the download to have it fetched again."
    )
