"""Runs a named set's TFDS builder on its downloaded files, and stores its pairs as tables."""

import contextlib
import dataclasses
import gzip
import io
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tensorflow_datasets as tfds

from kmatch import atomic, console
from kmatch.datasets.builders import TFDS_SPLITS
from kmatch.datasets.sources import SOURCES


@dataclasses.dataclass(frozen=True)
class _Layout:
    """A builder's name in TFDS, its two text features, and the labels that kmatch renames."""

    builder: str
    texts: tuple[str, str] = ("text1", "text2")
    labels: Mapping[str, str] = dataclasses.field(default_factory=dict)


_HEADER = ("text1", "text2", "label", "group")
_SENTENCES = ("sentence1", "sentence2")
_CATALOGUE = {
    "mrpc": _Layout("glue/mrpc", _SENTENCES, {"equivalent": "1", "not_equivalent": "0"}),
    "rte": _Layout("glue/rte", _SENTENCES),
    "snli": _Layout("snli", ("premise", "hypothesis")),
    "wnli": _Layout("glue/wnli", _SENTENCES),
}


def prepare(name: str, folder: Path, paths: Mapping[str, Path]) -> None:
    """Writes every labelled split of a set to its path, using `folder` for scratch space."""
    source = SOURCES[name]
    layout = _CATALOGUE.get(name, _Layout(f"kmatch_{name}"))
    tfds.display_progress_bar(console.draws_progress())
    # The prefix marks a draft, which is cleared away if this process is killed.
    with tempfile.TemporaryDirectory(prefix=atomic.DRAFT_PREFIX, dir=folder) as scratch:
        # `tfds.builder` would search other folders and registers; the class alone does not.
        dataset, _, config = layout.builder.partition("/")
        # Not Parquet: TFDS 4.9.10 loses most rows past the first hundred when it writes that.
        builder = tfds.builder_cls(dataset)(
            data_dir=scratch, config=config or None, file_format="tfrecord"
        )
        settings = tfds.download.DownloadConfig(
            manual_dir=source.files[0].path.parent, try_download_gcs=False
        )
        # TFDS announces its scratch folder on standard output, which is for results.
        with contextlib.redirect_stdout(io.StringIO()):
            builder.download_and_prepare(download_config=settings)
        classes = [layout.labels.get(old, old) for old in builder.info.features["label"].names]
        for split, size in source.sizes.items():
            examples = _examples(builder.info, TFDS_SPLITS[split])
            _write(paths[split], _pairs(examples, layout, classes, size, f"{name} {split}"))


def _examples(info: Any, split: str) -> Iterator[dict[str, Any]]:
    """Reads TFRecords without `tf.data`, which would start TensorFlow's runtime.

    Once that has started, training can no longer set up GPU memory or several workers.
    """
    for path in info.splits[split].filepaths:
        with Path(path).open("rb") as file:
            # A record is an 8-byte length and then the data, each followed by a 4-byte checksum.
            while header := file.read(12):
                record = file.read(int.from_bytes(header[:8], "little") + 4)[:-4]
                yield info.features.deserialize_example_np(record)


def _pairs(
    examples: Iterable[dict[str, Any]], layout: _Layout, classes: list[str], size: int, where: str
) -> list[tuple[str, ...]]:
    rows: list[tuple[Any, ...]] = []
    unlabelled = 0
    for example in examples:
        if example["label"] < 0:
            unlabelled += 1
            continue
        text1, text2 = (" ".join(example[side].decode().split()) for side in layout.texts)
        group = [example["group"].decode()] if "group" in example else []
        rows.append((int(example.get("idx", 0)), text1, text2, classes[example["label"]], *group))
    if unlabelled:
        console.caution(f"{where}: left out {unlabelled:,} pairs that have no agreed label.")
    if len(rows) != size:
        console.warn(
            f"{where} has {len(rows):,} pairs where {size:,} were expected, "
            "so figures on it may not compare with published ones."
        )
    whole = [row[1:] for row in sorted(rows, key=lambda row: row[0]) if row[1] and row[2]]
    if len(whole) < len(rows):
        console.caution(f"{where}: left out {len(rows) - len(whole):,} pairs with an empty text.")
    return whole


def _write(path: Path, rows: list[tuple[str, ...]]) -> None:
    """Stores pairs whose texts hold no tabs or line breaks, as `$KMATCH_DATA` has them."""
    with (
        atomic.writing(path) as draft,
        gzip.open(draft, "wt", compresslevel=3, encoding="utf-8", newline="\n") as file,
    ):
        file.writelines("\t".join(row) + "\n" for row in [_HEADER[: len(rows[0])], *rows])
