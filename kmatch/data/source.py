"""A file's bytes and lines, whatever its compression and encoding, in bounded memory."""

import codecs
import contextlib
import gzip
import io
import os
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from kmatch.data.encoding import guess_encoding, is_binary, marked_encoding
from kmatch.errors import InputError

MAX_CELL = 10_000_000
TOO_LONG = f"holds more than {MAX_CELL:,} characters, which is too many for one pair"

_CHUNK = 1 << 20
# Real text shrinks 3 to 20 times.
_BOMB_RATIO, _BOMB_BYTES = 150, 50_000_000
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as .xlsx or CSV",
    b"BZh91AY": "a bzip2 archive. Unpack it first",
    b"\xfd7zXZ": "an xz archive. Unpack it first",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive. Unpack it first",
    b"%PDF-": "a PDF. Save the pairs as CSV",
}


class Source:
    """A file that can be read many times, even if it is gzipped or a pipe."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = str(path)
        self._path = Path(path).expanduser()
        self.gzipped = False
        self.encoding: str | None = None
        # Set when the encoding is a guess: a word by which the user can check it.
        self.decoded_sample: str | None = None
        with self._explained():
            if self._path.is_fifo():
                with self._path.open("rb") as pipe:
                    self._path = self._spool(pipe)
            with self._path.open("rb") as file:
                self.gzipped = file.read(2) == b"\x1f\x8b"
            with self._open() as file:
                self.head = file.read(1 << 16)

    def plain_path(self) -> Path:
        """The file itself, or an unpacked copy for readers that seek."""
        if not self.gzipped:
            return self._path
        for _ in self._chunks():
            pass
        with self._explained(), self._open() as file:
            return self._spool(file)

    def refuse_bomb(self, unpacked: int, packed: int) -> None:
        """Stops at an archive made to exhaust memory."""
        if unpacked > max(_BOMB_BYTES, _BOMB_RATIO * packed):
            raise InputError(
                f"{self.name}: unpacks to over {_BOMB_RATIO} times its size, which real text does "
                "not. If you trust it, unpack it or save it as plain CSV."
            )

    @contextlib.contextmanager
    def text(self) -> Iterator[IO[str]]:
        """The decoded file, with every kind of line end read as `\\n`."""
        self.encoding = self.encoding or self._find_encoding()
        codec = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with self._explained(), io.TextIOWrapper(self._open(), codec) as file:
            yield file

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number, line end included."""
        with self.text() as file:
            number = 0
            while line := file.readline(MAX_CELL + 1):
                number += 1
                if len(line) > MAX_CELL:
                    raise InputError(f"{self.name}, line {number}: {TOO_LONG}.")
                yield number, line

    def _find_encoding(self) -> str:
        marked = marked_encoding(self.head)
        for magic, what in _UNREAD.items():
            if self.head.startswith(magic):
                raise InputError(f"{self.name}: is {what}.")
        if marked in (None, "utf-8") and is_binary(self.head):
            raise InputError(
                f"{self.name}: is a binary file, not text. Pairs are read from CSV, TSV, JSON, "
                "JSON Lines, Excel (.xlsx) and Parquet."
            )
        if (line := self._first_undecodable(marked or "utf-8")) is None:
            return marked or "utf-8"
        sample = b"" if marked else self._non_ascii_lines()
        encoding = guess_encoding(sample) if sample else None
        if encoding is None or (line := self._first_undecodable(encoding)) is not None:
            raise InputError(
                f"{self.name}, line {line}: has bytes that are not {encoding or marked or 'utf-8'}"
                ", so the file is damaged or mixes encodings. Mend it and save it as UTF-8."
            )
        words = sample.decode(encoding, "ignore").replace(",", " ").replace(";", " ").split()
        self.decoded_sample = next((word[:30] for word in words if not word.isascii()), "")
        return encoding

    def _first_undecodable(self, encoding: str) -> int | None:
        decoder = codecs.getincrementaldecoder(encoding)()
        line = 1
        try:
            for chunk in self._chunks():
                decoder.decode(chunk)
                line += chunk.count(b"\n")
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            return line + error.object.count(b"\n", 0, error.start)
        return None

    def _non_ascii_lines(self) -> bytes:
        sample = bytearray()
        for chunk in self._chunks():
            sample += b"".join(line for line in chunk.splitlines(True) if not line.isascii())
            if len(sample) > _CHUNK // 4:
                return bytes(sample[: sample.rfind(b"\n") + 1] or sample)
        return bytes(sample)

    def _chunks(self) -> Iterator[bytes]:
        with self._explained(), self._path.open("rb") as packed:
            file: Any = gzip.GzipFile(fileobj=packed) if self.gzipped else packed
            while chunk := file.read(_CHUNK):
                self.refuse_bomb(file.tell(), packed.tell())
                yield chunk

    def _open(self) -> Any:
        return gzip.open(self._path) if self.gzipped else self._path.open("rb")

    def _spool(self, file: IO[bytes]) -> Path:
        with tempfile.NamedTemporaryFile(prefix="kmatch-", delete=False) as copy:
            weakref.finalize(self, os.unlink, copy.name)
            shutil.copyfileobj(file, copy)
        return Path(copy.name)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError(f"{self.name}: the gzip file is damaged or cut short.") from None
        except OSError as error:
            raise InputError(f"{self.name}: cannot be read: {error.strerror or error}.") from None
