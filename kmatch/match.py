"""The records that pass from an encoder to the head, and on to the objectives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

Tensor: TypeAlias = Any
"""A tensor of whichever backend Keras is using."""

Batch: TypeAlias = dict[str, Tensor]
"""What a preprocessor makes of a batch of pairs. Every tensor has the batch first."""


@dataclass(frozen=True)
class Side:
    """What an encoder made of one text of each pair.

    Attributes:
        token_ids: `[batch, length]`, each text's tokens from the first column on.
        mask: `[batch, length]`, true for real tokens.
        embeddings: `[batch, length, width]`, before dropout and without exact-match features.
        vector: `[batch, width]`, the text as a whole.
    """

    token_ids: Tensor
    mask: Tensor
    embeddings: Tensor
    vector: Tensor


@dataclass(frozen=True)
class Encoding:
    """An encoder's output.

    Attributes:
        sides: One record for `text1` and one for `text2`.
        alignment: Computes `[batch, length1, length2]`: how each token of `text1` spreads its
            attention over `text2`. A function, since it is large and seldom wanted.
        pooled: `[batch, width]`, from encoders that have a vector for the pair as a whole.
    """

    sides: tuple[Side, Side]
    alignment: Callable[[], Tensor]
    pooled: Tensor | None = None


@dataclass(frozen=True)
class Gaussian:
    """A diagonal Gaussian for each row: `mean` and `std` are `[batch, width]`."""

    mean: Tensor
    std: Tensor


@dataclass(frozen=True)
class Match:
    """All that an objective sees of a batch.

    Attributes:
        sides: The encoder's record for each text.
        alignment: As in `Encoding`.
        fingerprints: For each side `[batch]` integers, equal for equal texts.
        codes: For each side `[batch, width]`: its bottleneck code, or its vector if it has none.
        posteriors: For each side, where its code was drawn from. Empty with no bottleneck.
        logits: `[batch, classes]`. A score has two: for its lowest and its highest value.
        classify: The head's classifier, from `[batch, classifier_width]` to logits.
        classifier_width: The width that `classify` takes.
        labels: `[batch]` class indices, or scores on the range 0 to 1.
        sample_weights: `[batch]`, zero for an unlabelled row.
        vocabulary_size: One more than the largest token id.
        packed: Whether shapes may depend on values. XLA forbids that, so mask instead.
        teacher_logits: `[batch, classes]`, or `None` if the pairs have none.
        teacher_weights: With them, `[batch]`: zero for a row that the teacher did not score, and
            for the others what makes a mean over all rows one over the scored.
        are_matches: Computes `[batch]` booleans: whether each label says that its texts match.
        pooled: As in `Encoding`.
    """

    sides: tuple[Side, Side]
    alignment: Callable[[], Tensor]
    fingerprints: tuple[Tensor, Tensor]
    codes: tuple[Tensor, Tensor]
    posteriors: tuple[Gaussian, ...]
    logits: Tensor
    classify: Callable[[Tensor], Tensor]
    classifier_width: int
    labels: Tensor
    sample_weights: Tensor
    vocabulary_size: int
    packed: bool
    teacher_logits: Tensor | None = None
    teacher_weights: Tensor | None = None
    are_matches: Callable[[], Tensor] | None = None
    pooled: Tensor | None = None
