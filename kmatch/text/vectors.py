"""Reads word vectors from GloVe, word2vec and fastText text files, as a stream."""

import contextlib
import dataclasses
import gzip
import io
import itertools
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
import rich.progress

from kmatch import console
from kmatch.download import Download, download
from kmatch.errors import InputError

AUTO, NONE = "auto", "none"
VECTORS = {
    "glove.840B.300d": Download(
        "glove.840B.300d.zip",
        "https://nlp.stanford.edu/data/glove.840B.300d.zip",
        "c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f",
        mirror="https://huggingface.co/stanfordnlp/glove/resolve/main/glove.840B.300d.zip",
    ),
}

_Row = tuple[int, str, str]  # Line number, word, and values yet to be parsed.

_BATCH_ROWS = 2048
_LARGEST_VALUE = float(np.finfo(np.float32).max)
_LONGEST_LINE = 1 << 20
_SLOW_FILE_BYTES = 50_000_000
_HEADER = re.compile(r"(\d{1,12})[ \t]+(\d{1,12})")
_FIELD = re.compile(r"[^ \t]+")  # Not str.split: words may hold no-break spaces.
_NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.I | re.A)
_NUMBER_STARTS = frozenset("-.0123456789")
_BINARY = re.compile(r"[\x00-\x08]")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


@dataclasses.dataclass(frozen=True, eq=False)
class WordVectors:
    """Distinct lower-case words, in the file's order, and a float32 row of `table` for each."""

    words: list[str]
    table: np.ndarray


def read_vectors(
    source: str | os.PathLike[str],
    wanted: Collection[str],
    extra: int,
    normalize: Callable[[str], str] = str.lower,
) -> WordVectors:
    """Reads the rows that a model needs from a file of word vectors.

    Words are normalised, as text is. Where several rows then share a word, the one
    already spelled that way wins, or else the first.

    Args:
        source: A text file, plain, gzipped or zipped. Name one file among several in a zip
            as `glove.6B.zip/glove.6B.100d.txt`. The name `"glove.840B.300d"` downloads those.
        wanted: Normalised words to keep wherever they come in the file.
        extra: How many other words to keep, from the top, where the most frequent are.
        normalize: Turns a word as the file spells it into the word as text would have it.
    """
    where = os.fspath(source)
    kept: dict[str, np.ndarray] = {}
    with _open_text(_locate(source)) as text:
        rows = _rows(text, where)
        first = next(rows)
        chosen = _choose(itertools.chain([first], rows), frozenset(wanted), extra, normalize)
        while batch := list(itertools.islice(chosen, _BATCH_ROWS)):
            kept.update(zip([word for _, word, _ in batch], _parse(batch, where), strict=True))
    width = first[2].count(" ") + 1
    return WordVectors(list(kept), np.array(list(kept.values()), np.float32).reshape(-1, width))


def check_source(source: str | os.PathLike[str] | None) -> None:
    """Raises at once what `read_vectors` would about a file that is missing or of another kind."""
    if source is None or source in (AUTO, NONE, *VECTORS):
        return
    if not (is_on_hub(source) or is_model_folder(source)):
        with _open_text(_locate(source)) as text:
            next(_rows(text, os.fspath(source)))


def is_on_hub(source: str | os.PathLike[str]) -> bool:
    """Whether `source` names a model on the hub, whose subwords' vectors are meant."""
    return str(source).startswith("hf://")


def is_model_folder(source: str | os.PathLike[str]) -> bool:
    """Whether `source` is a copy of such a model."""
    return Path(source, "model.safetensors").expanduser().is_file()


def _locate(source: str | os.PathLike[str]) -> Path:
    path = Path(source).expanduser()
    if isinstance(source, str) and source in VECTORS and not path.is_file():
        download(VECTORS[source])
        return VECTORS[source].path
    return path


def _choose(
    rows: Iterator[_Row], wanted: frozenset[str], extra: int, normalize: Callable[[str], str]
) -> Iterator[_Row]:
    """Yields the rows to keep, with normalised words. A word that comes again is a better row."""
    is_exact: dict[str, bool] = {}
    for line, spelling, values in rows:
        word = normalize(spelling)
        if word in is_exact:
            if is_exact[word] or word != spelling:
                continue
        elif word not in wanted:
            if extra <= 0:
                continue
            extra -= 1
        is_exact[word] = word == spelling
        yield line, word, values


def _parse(rows: list[_Row], where: str) -> np.ndarray:
    with contextlib.suppress(ValueError):
        texts = [values for _, _, values in rows]
        table = np.loadtxt(texts, np.float32, comments=None, delimiter=" ", ndmin=2)
        if np.isfinite(table).all():
            return table
    line, field = next(
        (line, field)
        for line, _, values in rows
        for field in values.split(" ")
        if not (_NUMBER.fullmatch(field) and abs(float(field)) <= _LARGEST_VALUE)
    )
    raise InputError(
        f'{where}, line {line}: "{field[:40]}" is not a finite number. Mend or remove the row.'
    )


def _rows(text: IO[str], where: str) -> Iterator[_Row]:
    """Yields every row, having checked its width."""
    lines = _lines(text, where)
    head = list(itertools.islice(lines, 2))
    if any(_BINARY.search(line) for _, line in head):
        raise _binary_file(where)
    header = _HEADER.fullmatch(head[0][1]) if head else None
    head = head[1:] if header else head
    if not head:
        raise InputError(f"{where}: holds no vectors. Give a file with a word and numbers a line.")
    number, line = head[0]
    width = len(list(itertools.takewhile(_NUMBER.fullmatch, _FIELD.findall(line)[:0:-1])))
    if not width:
        if _NOT_UTF8.search(line):
            raise _binary_file(where)
        raise InputError(
            f"{where}, line {number}: is not a word and then numbers, with spaces between. "
            "Give a GloVe, word2vec or fastText text file."
        )
    origin = f"line {number}"
    if header:
        width, origin = int(header[2]), "the header"
    count = mended = 0
    for number, line in itertools.chain(head, lines):
        count += 1
        word, _, values = line.partition(" ")
        if values.count(" ") != width - 1 or values[:1] not in _NUMBER_STARTS or "\t" in word:
            word, values = _split_odd_row(line, width, f"{where}, line {number}", origin)
        if not word.isascii() and _NOT_UTF8.search(word):
            word = word.encode(errors="surrogateescape").decode("cp1252", errors="replace")
            mended += 1
        yield number, word, values
    if header and count != int(header[1]):
        raise InputError(
            f"{where}: the header announces {int(header[1]):,} rows, but {count:,} follow. "
            "Download the file again, or remove its first line if it was cut on purpose."
        )
    if mended:
        console.caution(f"{where}: {mended:,} words are not UTF-8 and were read as Windows-1252.")


def _split_odd_row(line: str, width: int, where: str, origin: str) -> tuple[str, str]:
    """Splits a row that has tabs, runs of spaces or spaces in its word, or refuses it."""
    fields = _FIELD.findall(line)
    numbers = list(itertools.takewhile(_NUMBER.fullmatch, fields[:0:-1]))[::-1]
    # "windows 7" is a word, but "cat 0.4" is a row with one value too many.
    word_ends_in_digits = all(map(str.isdigit, numbers[:-width])) and "." in "".join(numbers)
    if not width or len(numbers) < width or (len(numbers) > width and not word_ends_in_digits):
        raise InputError(
            f"{where}: ends in {len(numbers)} numbers, but {origin} sets the width at {width}. "
            "Mend the file or download it again."
        )
    return " ".join(fields[:-width]), " ".join(fields[-width:])


def _lines(text: IO[str], where: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), 1):
        if len(line) == _LONGEST_LINE:
            raise InputError(
                f"{where}, line {number}: is over a million characters long. "
                "Give a text file with a word and its numbers on each line."
            )
        if line := line.strip(" \t\n"):
            yield number, line


def _binary_file(where: str) -> InputError:
    return InputError(
        f"{where}: is a binary file. Give vectors as text, plain, gzipped or zipped: fastText's "
        ".vec file, or what gensim's save_word2vec_format(binary=False) writes."
    )


@contextlib.contextmanager
def _open_text(path: Path) -> Iterator[IO[str]]:
    """Opens a file by what it holds, whatever its suffix."""
    file = next((part for part in (path, *path.parents) if part.exists()), path)
    if file.is_dir() and file == path:
        raise InputError(f"{path}: is a folder. Name the file of vectors in it.")
    if file != path and not (file.is_file() and zipfile.is_zipfile(file)):
        raise InputError(
            f"{path}: no such file. Give a file of word vectors, hf://NAME, "
            f"{', '.join(VECTORS)}, {AUTO} or {NONE}."
        )
    try:
        with contextlib.ExitStack() as stack:
            stream: io.BufferedReader = stack.enter_context(file.open("rb"))
            size = file.stat().st_size
            magic = stream.peek(4)[:4]
            if size > _SLOW_FILE_BYTES and console.draws_progress():
                watched = rich.progress.wrap_file(
                    stream, size, description="Vectors", console=console.stderr, transient=True
                )
                stream = io.BufferedReader(stack.enter_context(watched))  # type: ignore[arg-type]
            unpacked: IO[bytes] | gzip.GzipFile = stream
            if magic in (b"PK\x03\x04", b"PK\x05\x06"):
                archive = stack.enter_context(zipfile.ZipFile(stream))
                unpacked = stack.enter_context(archive.open(_member(archive, file, path)))
            elif magic.startswith(b"\x1f\x8b"):
                unpacked = stack.enter_context(gzip.GzipFile(fileobj=stream))
            is_utf16 = unpacked.peek(2)[:2] in (b"\xff\xfe", b"\xfe\xff")  # type: ignore[union-attr]
            encoding = "utf-16" if is_utf16 else "utf-8-sig"
            yield stack.enter_context(io.TextIOWrapper(unpacked, encoding, "surrogateescape"))
    except (EOFError, UnicodeError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile):
        raise InputError(f"{file}: is cut short or damaged. Download it again.") from None
    except NotImplementedError:
        raise InputError(f"{file}: uses an unusual compression. Unpack it first.") from None
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror or error}.") from None


def _member(archive: zipfile.ZipFile, file: Path, path: Path) -> zipfile.ZipInfo:
    members = {
        member.filename: member
        for member in archive.infolist()
        if not member.is_dir()
        and not PurePosixPath(member.filename).name.lower().startswith((".", "readme", "licen"))
    }
    if not members:
        raise InputError(f"{file}: holds no vectors. Download it again.")
    name = path.relative_to(file).as_posix()
    if path == file and len(members) == 1:
        [name] = members
    if name not in members:
        raise InputError(
            f"{file}: holds {', '.join(itertools.islice(members, 20))}. "
            f"Name one of them, as in {file / next(iter(members))}."
        )
    if members[name].flag_bits & 1:
        raise InputError(f"{file}: needs a password. Unpack it first.")
    return members[name]
