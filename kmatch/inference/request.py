"""Turns a request into tokens, within the limits that its export states."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from kmatch.errors import InputError, positive
from kmatch.inference.limits import Limits, OverLimitError, tokens_of
from kmatch.inference.tokenizers import Token

Pair = tuple[list[Token], list[Token]]
Part = tuple[np.ndarray, list[Pair]]
"""Some of a request's rows, and their pairs."""
Tokenize = Callable[[str], Iterator[Token]]

_UTF8_BYTES, _CHARACTERS_PER_TOKEN = 4, 4


@dataclasses.dataclass(frozen=True)
class RequestReader:
    """Applies an export's `limits`, and those of its model.

    Attributes:
        max_length: The most tokens that count toward a text's length.
        room: The most tokens that the model reads: of each text, or of both if `shares_room`.
    """

    limits: Limits
    max_length: int
    room: int
    shares_room: bool
    matches_softly: bool

    def __post_init__(self) -> None:
        positive("max_length", self.max_length)
        positive("room", self.room)

    def read(self, texts1: list[str], texts2: list[str], tokens: Tokenize) -> "Request":
        """Refuses too many pairs or bytes. The request itself refuses too many tokens."""
        if (count := len(texts1)) > self.limits.max_request_pairs:
            raise OverLimitError(self.limits.refusal("max_request_pairs"))
        texts, cut = self._cut_texts(texts1 + texts2)
        return Request(self, tokens, texts[:count], texts[count:], [row % count for row in cut])

    def _cut_texts(self, texts: list[str]) -> tuple[list[str], list[int]]:
        most, cut = self.limits.max_text_bytes, []
        try:
            if max(map(len, texts), default=0) * _UTF8_BYTES > most:
                for row, text in enumerate(texts):
                    if len(start := text[: most + 1].encode()) > most:
                        texts[row] = start[:most].decode(errors="ignore")
                        cut.append(row)
                        self._check_size(len(cut) * (most - _UTF8_BYTES))
            self._check_size(sum(map(len, texts)))
            self._check_size(len("".join(texts).encode()))
        except UnicodeEncodeError as error:
            half = error.object[error.start]
            row = next(row for row, text in enumerate(texts) if half in text)
            side, row = divmod(row, len(texts) // 2)
            raise InputError(
                f"texts{side + 1}, row {row + 1}: {half!r} is half of a surrogate pair, not text."
            ) from None
        return texts, cut

    def _check_size(self, size: int) -> None:
        if size > self.limits.max_request_bytes:
            raise OverLimitError(self.limits.refusal("max_request_bytes"))

    def read_long(
        self, stream1: Iterator[Token], stream2: Iterator[Token], safe: int
    ) -> tuple[Pair, bool]:
        """Reads a pair of over `safe` tokens only as far as it matters, and says if it is cut."""
        pair = [*itertools.islice(stream1, safe + 1)], [*itertools.islice(stream2, safe + 1)]
        if not self._is_costly(pair):
            for side, stream in zip(pair, (stream1, stream2), strict=True):
                # Where texts share their room, it matters which is the longer.
                side.extend(itertools.islice(stream, None if self.shares_room else self.room))
        if self._is_costly(pair):
            return (pair[0][: self.limits.cut_length], pair[1][: self.limits.cut_length]), True
        if self.shares_room:  # The graph decides how much of each text fits.
            return pair, sum(map(len, pair)) > self.room
        return (pair[0][: self.room], pair[1][: self.room]), max(map(len, pair)) > self.room

    def _is_costly(self, pair: Pair) -> bool:
        length1, length2 = (min(len(side), self.max_length) for side in pair)
        return length1 * length2 > self.limits.max_length_product


@dataclasses.dataclass(slots=True)
class Request:
    """Texts that become tokens a part at a time, so that one part is scored while the next is read.

    Attributes:
        cut: The rows that are not read whole. It is complete once every row has been read.
    """

    reader: RequestReader
    tokens: Tokenize
    texts1: list[str]
    texts2: list[str]
    cut: list[int]
    _tokens_read: int = 0
    _openings: dict[str, list[Token]] = dataclasses.field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.texts1)

    @property
    def likely_tokens(self) -> int:
        """A guess from the characters."""
        return sum(map(len, self.texts1 + self.texts2)) // _CHARACTERS_PER_TOKEN

    def pairs(self, rows: Iterable[int]) -> list[Pair]:
        """These rows' tokens, as cut. Read each row once, and leave its lists as they are."""
        reader, tokens, openings, pairs = self.reader, self.tokens, self._openings, []
        limits, matches_softly = reader.limits, reader.matches_softly
        # Below this many tokens a pair, no limit but the request's can apply.
        safe = min(reader.room, math.isqrt(limits.max_length_product))
        for row in rows:
            text1, text2 = self.texts1[row], self.texts2[row]
            if (tokens1 := openings.get(text1)) is None:
                tokens1 = openings[text1] = [*itertools.islice(tokens(text1), safe + 1)]
            if (tokens2 := openings.get(text2)) is None:
                tokens2 = openings[text2] = [*itertools.islice(tokens(text2), safe + 1)]
            pair, length1, length2 = (tokens1, tokens2), len(tokens1), len(tokens2)
            if length1 + length2 > safe:
                pair, is_cut = reader.read_long(tokens(text1), tokens(text2), safe)
                self.cut += [row] * is_cut
                length1, length2 = (min(len(side), reader.max_length) for side in pair)
            self._tokens_read += tokens_of(length1, length2, matches_softly)
            if self._tokens_read > limits.max_request_tokens:
                raise OverLimitError(limits.refusal("max_request_tokens"))
            pairs.append(pair)
        return pairs

    def parts(self, size: int) -> Iterator[Part]:
        """Rows of like lengths with their tokens, in parts of about `size` tokens."""
        sides = self.texts1, self.texts2
        if self.likely_tokens <= size:
            return iter([(np.arange(len(self)), self.pairs(range(len(self))))])
        lengths = np.array([list(map(len, side)) for side in sides]) // _CHARACTERS_PER_TOKEN + 1
        spaces = [list(map(str.count, side, itertools.repeat(" "))) for side in sides]
        order = np.lexsort((lengths.sum(0), spaces[1], spaces[0]))
        starts = np.flatnonzero(np.diff(lengths.sum(0)[order].cumsum() // size)) + 1
        parts = ((rows, self.pairs(rows.tolist())) for rows in np.split(order, starts))
        cost = tokens_of(lengths[0], lengths[1], self.reader.matches_softly).sum()
        # A request that is likely to be refused is read whole, before any of it is scored.
        return iter(list(parts)) if cost > self.reader.limits.max_request_tokens else parts
