"""Turns a request into tokens, within the limits that its export states."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator

from kmatch.errors import InputError, positive
from kmatch.inference.limits import Limits, OverLimitError, tokens_of
from kmatch.inference.tokenizers import Token

Pair = tuple[list[Token], list[Token]]

_UTF8_BYTES = 4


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

    def read(
        self, texts1: list[str], texts2: list[str], tokens: Callable[[str], Iterator[Token]]
    ) -> tuple[list[Pair], list[int]]:
        """Each pair's tokens, as cut, and the rows that are not read whole. Or else a refusal."""
        if (count := len(texts1)) > self.limits.max_request_pairs:
            raise OverLimitError(self.limits.refusal("max_request_pairs"))
        texts, cut = self._cut_texts(texts1 + texts2)
        cut = [row % count for row in cut]
        pairs, total = [], 0
        # Below this many tokens a pair, no limit but the request's can apply.
        safe = min(self.room, math.isqrt(self.limits.max_length_product))
        for row, (text1, text2) in enumerate(zip(texts, texts[count:], strict=False)):
            stream1, stream2 = tokens(text1), tokens(text2)
            pair = [*itertools.islice(stream1, safe + 1)], [*itertools.islice(stream2, safe + 1)]
            length1, length2 = len(pair[0]), len(pair[1])
            if length1 + length2 > safe:
                if self._read_on(pair, (stream1, stream2)):
                    cut.append(row)
                length1, length2 = (min(len(side), self.max_length) for side in pair)
            total += tokens_of(length1, length2, self.matches_softly)
            if total > self.limits.max_request_tokens:
                raise OverLimitError(self.limits.refusal("max_request_tokens"))
            pairs.append(pair)
        return pairs, cut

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

    def _read_on(self, pair: Pair, streams: tuple[Iterator[Token], Iterator[Token]]) -> bool:
        """Reads a long pair only as far as it matters, and says whether it is cut."""
        if not self._is_costly(pair):
            for side, stream in zip(pair, streams, strict=True):
                # Where texts share their room, it matters which is the longer.
                side.extend(itertools.islice(stream, None if self.shares_room else self.room))
        if self._is_costly(pair):
            for side in pair:
                del side[self.limits.cut_length :]
            return True
        return (sum if self.shares_room else max)(map(len, pair)) > self.room

    def _is_costly(self, pair: Pair) -> bool:
        length1, length2 = (min(len(side), self.max_length) for side in pair)
        return length1 * length2 > self.limits.max_length_product
