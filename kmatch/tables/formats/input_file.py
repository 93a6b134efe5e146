"""A file's bytes and lines, whatever its compression and encoding, in bounded memory."""

import codecs
import contextlib
import functools
import gzip
import importlib
import io
import os
import re
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import IO, Any

from kmatch import console
from kmatch.errors import InputError

MAX_CELL = 10_000_000
TOO_LONG = f"holds more than {MAX_CELL:,} characters, which is too many for one pair"
# Real text shrinks 3 to 20 times.
BOMB_RATIO = 150

_CHUNK = 1 << 20
# Unicode, and the code pages that spreadsheets write.
_ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp1254 "
    "cp1255 cp1256 cp1257 cp874 cp932 cp949 cp950 gb18030 euc_jp koi8_r iso8859_2 mac_roman cp850"
)
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as .xlsx or CSV",
    b"BZh91AY": "a bzip2 archive. Unpack it first",
    b"\xfd7zXZ": "an xz archive. Unpack it first",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive. Unpack it first",
    b"%PDF-": "a PDF. Save the pairs as CSV",
}


class InputFile:
    """A file that can be read many times, even if it is gzipped or a pipe.

    `encoding` and `separator` are what the user said of it; None leaves them to be detected.
    A folder of Parquet files counts as one file, whose `parts` they are.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        encoding: str | None = None,
        separator: str | None = None,
    ) -> None:
        self.name, self.encoding, self.separator = str(path), encoding, separator
        self._path, self.gzipped = Path(path).expanduser(), False
        self.parts = parquet_parts(self._path)
        self._path = self.parts[0] if self.parts else self._path
        with self.binary() as file:
            if not file.seekable():
                self._path = self._spool(iter(lambda: file.read(_CHUNK), b""))
        self.gzipped = next(self._chunks(), b"").startswith(b"\x1f\x8b")
        self.head = next(self._chunks(), b"")[:16]
        for magic, what in _UNREAD.items():
            if self.head.startswith(magic):
                raise InputError(f"{self.name}: is {what}.")

    @functools.cached_property
    def size(self) -> int:
        """Its bytes, once unpacked."""
        return sum(map(len, self._chunks()))

    @contextlib.contextmanager
    def binary(self) -> Iterator[Any]:
        """The unpacked bytes."""
        try:
            with gzip.open(self._path) if self.gzipped else self._path.open("rb") as file:
                yield file
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError(f"{self.name}: the gzip file is damaged or cut short.") from None
        except OSError as error:
            raise InputError(f"{self.name}: cannot be read: {error.strerror or error}.") from None

    def plain_path(self) -> Path:
        """The file itself, or an unpacked copy for readers that seek."""
        return self._spool(self._chunks()) if self.gzipped else self._path

    def refuse_bomb(self, unpacked: int, packed: int, allowed: int = 50_000_000) -> None:
        """Stops at an archive that would exhaust memory."""
        if unpacked > max(allowed, BOMB_RATIO * packed):
            raise InputError(
                f"{self.name}: unpacks to over {BOMB_RATIO} times its size, which real text does "
                "not. If you trust it, unpack it or save it as plain CSV."
            )

    @contextlib.contextmanager
    def text(self) -> Iterator[IO[str]]:
        """The decoded file, with its own kind of line end read as `\\n`."""
        codec, newline = self._codec, self._newline
        with self.binary() as content, io.TextIOWrapper(content, codec, newline=newline) as file:
            yield file

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number, line end included."""
        with self.text() as file:
            read_line = functools.partial(file.readline, MAX_CELL + 1)
            for number, line in enumerate(iter(read_line, ""), 1):
                if len(line) > MAX_CELL:
                    raise InputError(f"{self.name}, line {number}: {TOO_LONG}.")
                yield number, line

    @contextlib.contextmanager
    def library(self, module: str, format: str) -> Iterator[ModuleType]:
        """Imports the optional library that reads `format`, and explains its failures."""
        try:
            yield importlib.import_module(module)
        except ImportError:
            raise InputError(
                f"{self.name}: reading it needs an extra: pip install 'kmatch[{format.lower()}]'."
            ) from None
        except (InputError, MemoryError):
            raise
        except Exception as error:  # These libraries raise all sorts for a damaged file.
            raise InputError(
                f"{self.name}: this {format} file is damaged or cut short ({error!s:.120})."
            ) from None

    @functools.cached_property
    def _newline(self) -> str | None:
        """Where lines end in `\\n` alone, a `\\r` inside a cell is part of its text."""
        with self.binary() as content, io.TextIOWrapper(content, self._codec, newline="") as file:
            return None if file.readline(MAX_CELL).endswith(("\r", "\r\n")) else "\n"

    @functools.cached_property
    def _codec(self) -> str:
        """The encoding that was named or detected, once the whole file is known to decode."""
        found = self.encoding or self._detect()
        self.encoding = "utf-8" if found in (None, "ascii", "utf-8-sig") else found
        decoder, line = codecs.getincrementaldecoder(self.encoding or "")(), 1
        try:
            for chunk in self._chunks():
                line += decoder.decode(chunk).count("\n")
            decoder.decode(b"", final=True)
        except UnicodeError as error:
            if found is None:
                raise InputError(
                    f"{self.name}: is a binary file, not text. Pairs are read from CSV, TSV, JSON, "
                    "JSON Lines, Excel (.xlsx) and Parquet."
                ) from None
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise InputError(
                f"{self.name}, line {line}: has bytes that are not {self.encoding}, so the file "
                "is damaged or mixes encodings. Mend it, or name its encoding with --encoding."
            ) from None
        return "utf-8-sig" if self.encoding == "utf-8" else self.encoding or ""

    def _detect(self) -> str | None:
        import chardet

        # Plain ASCII says nothing of the encoding, and may fill the start of a file.
        sample = next((chunk for chunk in self._chunks() if not chunk.isascii()), None)
        sample = sample or next(self._chunks(), b"")
        found = chardet.detect(
            sample, max_bytes=_CHUNK - 1, include_encodings=_ENCODINGS.split(), compat_names=False
        )["encoding"]
        if found and found.startswith(("utf-16", "utf-32")) and _has_narrow_lines(sample):
            return "utf-8"
        if found and not found.startswith(("ascii", "utf")):
            # Some code page decodes any bytes, and would garble UTF-8 that is merely damaged.
            as_utf8 = "".join(filter("\x7f".__lt__, sample.decode(errors="replace")))
            if len(as_utf8) >= 2 * as_utf8.count("\ufffd"):
                return "utf-8"
            words = sample.decode(found, "ignore").replace(",", " ").replace(";", " ").split()
            word = next((word[:30] for word in words if not word.isascii()), "")
            console.caution(
                f'{self.name}: is not UTF-8, so it is read as {found}. If "{word}" looks wrong, '
                "name the encoding with --encoding."
            )
        return found

    def _chunks(self) -> Iterator[bytes]:
        with self.binary() as file:
            while chunk := file.read(_CHUNK):
                self.refuse_bomb(file.tell(), packed=os.lseek(file.fileno(), 0, os.SEEK_CUR))
                yield chunk

    def _spool(self, chunks: Iterator[bytes]) -> Path:
        with tempfile.NamedTemporaryFile(prefix="kmatch-", delete=False) as copy:
            weakref.finalize(self, os.unlink, copy.name)
            copy.writelines(chunks)
        return Path(copy.name)


def _has_narrow_lines(sample: bytes) -> bool:
    """Tells UTF-8 with stray NULs, as from a database, from UTF-16, whose line ends have one."""
    is_utf8 = "\ufffd" not in sample.decode(errors="replace")[:-1]
    return is_utf8 and bool(re.match(rb"[^\0\n]+\n[^\0]", sample))


def parquet_parts(folder: Path) -> list[Path]:
    """The files of a folder that holds one Parquet table, as Spark and Dask write it, in order."""
    if not folder.is_dir():
        return []
    if (folder / "_delta_log").is_dir():
        raise InputError(
            f"{folder}: is a Delta table, whose files may hold deleted rows. Save it as Parquet."
        )
    parts = []
    for path in folder.rglob("*"):
        if path.is_file() and not any(name[0] in "._" for name in path.relative_to(folder).parts):
            if path.suffix.lower() != ".parquet":
                return []
            parts.append(path)
    # Dask does not pad its numbers, and part 10 comes after part 9.
    return sorted(parts, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))
