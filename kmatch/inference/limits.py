"""What one request may cost an export, in any format."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from kmatch.errors import InputError, positive

# Comparing this many tokens of one text with tokens of the other costs about as much as one token.
# Soft matches compare two tokens in five ways, in a model whose tokens are otherwise cheap.
_PRODUCT_PER_TOKEN, _SOFT_PRODUCT_PER_TOKEN = 250, 25
TRANSFORMER_REQUEST_TOKENS = 500_000
_LARGEST = 2**62


class OverLimitError(InputError):
    """A request that is too large. In parts, it would be answered."""


@dataclasses.dataclass(frozen=True)
class Limits:
    """The limits of one export. Its metadata has them under `limits`.

    A text's length is its count of tokens, up to the model's `max_length`. A text that a signature
    reads alone counts as a pair with an empty text.

    Attributes:
        max_text_bytes: A text is cut to this much UTF-8, and its row flagged `truncated`.
        max_length_product: If a pair's two lengths multiply to more, each text is cut to
            `cut_length` tokens, and the row flagged.
        max_request_pairs: A request with more is refused.
        max_request_bytes: Likewise, counting the texts as cut.
        max_request_tokens: Likewise, counting `tokens_of` each pair as cut.
    """

    max_text_bytes: int = 500_000
    max_length_product: int = 100_000_000
    max_request_pairs: int = 100_000
    max_request_bytes: int = 20_000_000
    max_request_tokens: int = 5_000_000

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if positive(name, value) > _LARGEST:  # A graph could not hold it.
                raise InputError(f"{name} must be at most {_LARGEST:,}, not {value:,}.")

    @classmethod
    def given_in(cls, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The limits among a call's arguments, less those that are `None`."""
        names = (field.name for field in dataclasses.fields(cls))
        return {name: arguments[name] for name in names if arguments[name] is not None}

    @classmethod
    def from_metadata(cls, stored: Mapping[str, int]) -> Self:
        """The limits that an export states. Raises `KeyError` if it lacks one."""
        return cls(**{field.name: stored[field.name] for field in dataclasses.fields(cls)})

    @property
    def cut_length(self) -> int:
        """Well under the limit, so that what is not read whole is at least answered quickly."""
        return max(math.isqrt(self.max_length_product) // 4, 1)

    def refusal(self, name: str) -> str:
        """What to tell a client whose request passes the limit of this name."""
        unit = name.removeprefix("max_request_")
        return (
            f"The request passes this export's limit of {getattr(self, name):,} {unit}. Send it in "
            f"parts, or export the model with a higher {name}."
        )

    def untouched(self, pairs: Iterable[Sequence[str]]) -> list[Sequence[str]]:
        """Those of some sample pairs that make a request within every limit. Never none."""
        kept: list[Sequence[str]] = []
        size = tokens = 0
        for pair in pairs:
            size1, size2 = (len(text.encode()) for text in pair)  # A sample's tokens are fewer.
            if (
                max(size1, size2) <= self.max_text_bytes
                and size1 * size2 <= self.max_length_product
                and len(kept) < self.max_request_pairs
                and size + size1 + size2 <= self.max_request_bytes
                and tokens + tokens_of(size1, size2) <= self.max_request_tokens
            ):
                kept.append(pair)
                size, tokens = size + size1 + size2, tokens + tokens_of(size1, size2)
        return kept or [("", "")]


def tokens_of(lengths1: Any, lengths2: Any, matches_softly: bool = True) -> Any:
    """What pairs count toward `max_request_tokens`. Takes numbers, arrays or tensors."""
    per_token = _SOFT_PRODUCT_PER_TOKEN if matches_softly else _PRODUCT_PER_TOKEN
    return lengths1 + lengths2 + lengths1 * lengths2 // per_token


NO_LIMITS = Limits(*[_LARGEST] * len(dataclasses.fields(Limits)))
