"""What a training run can be told. Importing this loads neither Keras nor TensorFlow."""

import dataclasses
import math
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import kmatch
from kmatch.errors import InputError, fraction, one_of, positive
from kmatch.training.catalogue import ENCODERS, OBJECTIVE_NAMES, encoder_names

if TYPE_CHECKING:
    from kmatch.data import Pairs
    from kmatch.encoders import Encoder

RANKING_MONITORS = ("map", "mrr")
MONITORS = ("accuracy", "macro_f1", "f1", *RANKING_MONITORS, "ndcg", "spearman", "pearson")
PRECISIONS = ("float32", "mixed_bfloat16", "mixed_float16")
AUTO_ASSIST = "auto"
_HEAD_ARGUMENTS = ("features", "hidden", "dropout", "bottleneck", "quiet_start", "weight_norm")
_MOST_MINED = 10_000


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """How `kmatch.train` trains. Whatever is `None` is chosen to suit the encoder and the data.

    Attributes:
        encoder: `"re2"`, `"esim"`, `"bert"` or `"sbert"`, or your own subclass of `Encoder`.
        encoder_options: Arguments for the encoder's `from_pairs` or `from_preset`.
        preset: For BERT and SBERT, `hf://NAME` or a folder. The default is MiniLM-L6.
        vectors: For RE2 and ESIM: `"auto"`, which downloads subword vectors for the text's language
            once; `"none"` or `None`; `hf://NAME` or its folder; a file of word vectors; or
            `"glove.840B.300d"`.
        init: A run folder or a `.keras` file to go on from. It decides the encoder, its options,
            the vectors, the head and the labels.
        head: Arguments for `kmatch.Head`, in place of the encoder's default head.
        objectives: Names as on the command line, or `Objective`s, or their classes.
        teacher: A run folder, a `.keras` file, or an `hf://` reranker or embedder, whose scores to
            learn from. It adds `Distillation()`, unless `objectives` has one.
        transfer: A file of pairs, or `Pairs`, for the teacher to score. Labels there are ignored.
        mine: How many extra pairs to generate per training pair, for the teacher to label.
        assist: A pretrained transformer to borrow from, as a teacher and as a second stage,
            whichever helps on dev data: `"auto"`, `hf://NAME`, its folder, or a run.
        assist_share: The share of pairs that go to the second stage. By default, the smallest that
            keeps nearly all of its gain.
        epochs: The maximum number of epochs.
        patience: Early stopping: how many evaluations with no gain on dev data end training.
        batch_size: The maximum number of pairs in a batch, over all replicas. The default grows
            with their number.
        batch_tokens: The maximum number of tokens in a batch, padding included, over all replicas.
            The default suits the encoder, the number of replicas and a GPU's memory.
        learning_rate: The peak learning rate.
        warmup_pairs: The length of the learning rate's linear warm-up, in pairs.
        decay: `(factor, pairs)`: after warm-up the rate is multiplied by `factor` every `pairs`
            pairs, as in the RE2 paper. With `None` it decays linearly to zero at the last step.
        weight_decay: AdamW's: each step shrinks the weights by this times the rate.
        label_smoothing: The share of each label that is spread over all classes.
        weight_averaging: The model that is scored and kept is a moving average of the weights, over
            about this share of the run's steps. Zero keeps the last weights.
        monitor: The dev metric for early stopping: `"accuracy"`, `"macro_f1"`, `"map"`, `"mrr"`,
            or `"f1"` of the positive label, which is the default when matches are rare. For
            scores, `"spearman"` or `"pearson"`. With groups, also `"ndcg"`.
        class_weight: `"balanced"` makes each class count equally.
        positive_label: Which of two classes means a match.
        symmetric: Whether a pair gets the same score in either order.
        precision: `"float32"`, or on a GPU `"mixed_bfloat16"` or `"mixed_float16"`.
        seed: Decides the starting weights and all other randomness in training.
    """

    encoder: "str | type[Encoder]" = "re2"
    encoder_options: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    preset: str | os.PathLike[str] | None = None
    vectors: str | os.PathLike[str] | None = "auto"
    init: str | os.PathLike[str] | None = None
    head: Mapping[str, Any] | None = None
    objectives: Sequence[Any] = ()
    teacher: str | os.PathLike[str] | None = None
    transfer: "str | os.PathLike[str] | Pairs | None" = None
    mine: float = 0.0
    assist: str | os.PathLike[str] | None = None
    assist_share: float | None = None
    epochs: int | None = None
    patience: int | None = None
    batch_size: int | None = None
    batch_tokens: int | None = None
    learning_rate: float | None = None
    warmup_pairs: int | None = None
    decay: tuple[float, int] | None = None
    weight_decay: float | None = None
    label_smoothing: float | None = None
    weight_averaging: float | None = None
    monitor: str | None = None
    class_weight: str | None = None
    positive_label: str | None = None
    symmetric: bool = False
    precision: str = "float32"
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "encoder", _checked_encoder(self.encoder))
        one_of("monitor", self.monitor, (None, *MONITORS))
        one_of("class_weight", self.class_weight, (None, "balanced"))
        one_of("precision", self.precision, PRECISIONS)
        if isinstance(self.objectives, str):
            raise InputError(f'objectives is a list: write ["{self.objectives}"].')
        objectives = [_checked_objective(each) for each in self.objectives]
        if any(isinstance(each, type) for each in self.objectives):
            object.__setattr__(self, "objectives", objectives)
        self._check_teaching()
        for name in ("epochs", "patience", "batch_size", "batch_tokens"):
            if getattr(self, name) is not None:
                positive(name, getattr(self, name))
        if self.learning_rate is not None and not 0 < self.learning_rate < math.inf:
            raise InputError(f"The learning rate must be above zero, not {self.learning_rate}.")
        for name in ("weight_decay", "label_smoothing", "weight_averaging"):
            fraction(name, getattr(self, name) or 0)
        if (self.warmup_pairs or 0) < 0:
            raise InputError(f"warmup_pairs must be zero or more, not {self.warmup_pairs}.")
        if self.decay and not (len(self.decay) == 2 and 0 < self.decay[0] <= 1 <= self.decay[1]):
            raise InputError(f"decay is a factor up to 1 and a number of pairs, not {self.decay}.")
        for name in self.head or ():
            one_of("An argument of head", name, _HEAD_ARGUMENTS)
        if not 0 <= self.seed < 2**32:
            raise InputError(f"The seed must be from 0 to {2**32 - 1}, not {self.seed}.")
        self._check_starting_point()

    def _check_starting_point(self) -> None:
        if not isinstance(self.init, str | os.PathLike | None):
            raise InputError("init names a saved model: a run or a .keras file. Save yours first.")
        if self.init is not None:
            return  # Only its model can say what conflicts.
        name = self.encoder if isinstance(self.encoder, str) else self.encoder.__name__
        if self.is_transformer and self.vectors not in (None, "none", "auto"):
            others = encoder_names(takes_preset=False)
            raise InputError(f"Word vectors are for {others}; {name} takes a preset.")
        if not self.is_transformer and self.preset is not None:
            others = encoder_names(takes_preset=True)
            raise InputError(f"A preset is for {others}; {name} takes word vectors.")

    def _check_teaching(self) -> None:
        if not isinstance(self.teacher, str | os.PathLike | None):
            raise InputError("teacher names a saved model: a run, a .keras file or hf://NAME.")
        if not 0 <= self.mine <= _MOST_MINED:
            raise InputError(f"mine must be from 0 to {_MOST_MINED:,}, not {self.mine}.")
        if not isinstance(self.assist, str | os.PathLike | None):
            raise InputError('assist is "auto", or names a run, a .keras file or hf://NAME.')
        if isinstance(self.assist, str) and self.assist.casefold() == AUTO_ASSIST:
            object.__setattr__(self, "assist", AUTO_ASSIST)
        if self.assist_share is not None and self.assist is None:
            raise InputError("--assist-share needs --assist, such as --assist auto.")
        if not 0 <= (self.assist_share or 0) <= 1:
            raise InputError(
                f"--assist-share is from 0 to 1, such as 0.2, not {self.assist_share}."
            )
        if not (self.teacher or self.assist) and (self.mine or self.transfer is not None):
            raise InputError("Transfer and mined pairs have no labels, so they need a --teacher.")

    @property
    def helpers(self) -> list[str | os.PathLike[str]]:
        """The trained models that it names as teacher or assistant."""
        named = self.teacher, None if self.assist == AUTO_ASSIST else self.assist
        return [each for each in named if each is not None]

    @property
    def is_transformer(self) -> bool:
        """Whether the encoder starts from a preset."""
        if isinstance(self.encoder, str):
            return ENCODERS[self.encoder].takes_preset
        return hasattr(self.encoder, "from_preset")

    @property
    def matches_softly(self) -> bool:
        """Whether the encoder reads words with soft matches, as `from_pairs` decides it."""
        wanted = self.encoder_options.get("soft_match")
        if wanted is None:
            wanted = self.encoder_options.get("exact_match", True)
        reads_words = isinstance(self.encoder, str) or hasattr(self.encoder, "soft_options")
        return bool(wanted) and reads_words and not self.is_transformer


def _checked_encoder(encoder: Any) -> Any:
    """A name, or a user's own class. One of kmatch's classes becomes its name."""
    if isinstance(encoder, str):
        return one_of("encoder", encoder, ENCODERS)
    if not (isinstance(encoder, type) and issubclass(encoder, kmatch.encoders.Encoder)):
        raise InputError(
            f"encoder must be one of {', '.join(map(repr, ENCODERS))} or a subclass of "
            f"kmatch.encoders.Encoder, not {encoder!r:.80}. Its arguments go in encoder_options."
        )
    if not (hasattr(encoder, "from_pairs") or hasattr(encoder, "from_preset")):
        raise InputError(
            f"{encoder.__name__} needs a class method from_pairs or from_preset. "
            "A subclass of kmatch.encoders.WordEncoder has the first."
        )
    return next((name for name, each in ENCODERS.items() if each.load_class() is encoder), encoder)


def _checked_objective(objective: Any) -> Any:
    """A name or an `Objective`. A class is made with its default arguments."""
    if isinstance(objective, str):
        return one_of("An objective", objective, OBJECTIVE_NAMES)
    if isinstance(objective, type) and issubclass(objective, kmatch.objectives.Objective):
        return objective()
    if not isinstance(objective, kmatch.objectives.Objective):
        raise InputError(
            f"An objective is a name or a kmatch.objectives.Objective, not {objective!r:.80}."
        )
    return objective
