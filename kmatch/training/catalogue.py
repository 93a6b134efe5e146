"""The encoders and objectives that have names. Importing this loads neither Keras nor TensorFlow.

`Settings`, the command line and `compare` all read these tables.
"""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import kmatch

if TYPE_CHECKING:
    from kmatch.objectives import Objective


@dataclasses.dataclass(frozen=True)
class NamedEncoder:
    """A class of `kmatch.encoders`, made by `from_preset` if it takes one, or by `from_pairs`."""

    class_name: str
    takes_preset: bool = False

    def load_class(self) -> Any:
        """The class itself, which imports Keras."""
        return getattr(kmatch.encoders, self.class_name)


@dataclasses.dataclass(frozen=True)
class NamedObjective:
    """A class of `kmatch.objectives` with its arguments. The needs are as the class has them."""

    class_name: str
    arguments: tuple[Any, ...] = ()
    needs_codes: bool = False
    needs_classes: bool = False

    def make(self, options: Mapping[str, Any] | None = None) -> "Objective":
        """A new objective, which imports Keras. `options` replace the class's defaults."""
        return getattr(kmatch.objectives, self.class_name)(*self.arguments, **options or {})


ENCODERS = {
    "re2": NamedEncoder("RE2"),
    "esim": NamedEncoder("ESIM"),
    "bert": NamedEncoder("BERT", takes_preset=True),
    "sbert": NamedEncoder("SBERT", takes_preset=True),
}
OBJECTIVES = {
    "tim-word": NamedObjective("TIM", ("word",)),
    "tim-segment": NamedObjective("TIM", ("segment",)),
    "control": NamedObjective("Compression", (0.0,), needs_codes=True),
    "ib": NamedObjective("Compression", needs_codes=True),
    "rmib": NamedObjective("RMIB", needs_codes=True, needs_classes=True),
    "contrastive": NamedObjective("Contrastive"),
    "ddr-js": NamedObjective("DDRMatch", ("js",)),
    "ddr-mmd": NamedObjective("DDRMatch", ("mmd",)),
    "ddr-wd": NamedObjective("DDRMatch", ("wd",)),
}
ENCODER_NAMES = tuple(ENCODERS)
OBJECTIVE_NAMES = ("none", *OBJECTIVES)


def encoder_names(takes_preset: bool) -> str:
    """Those of one kind, for a message: `"bert and sbert"`."""
    return " and ".join(
        name for name, each in ENCODERS.items() if each.takes_preset == takes_preset
    )


def registered_name(kind: type) -> str:
    """What a run records for a user's own class: the name that it is saved under."""
    import keras

    return str(keras.saving.get_registered_name(kind))
