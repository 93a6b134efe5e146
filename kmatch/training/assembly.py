"""Makes the model that some settings describe."""

from collections.abc import Callable

import keras

from kmatch import encoders, objectives
from kmatch.data import Splits
from kmatch.errors import InputError
from kmatch.hub.pretrained import DEFAULT_VECTORS
from kmatch.layers.head import Head
from kmatch.model.matcher import Matcher
from kmatch.objectives.distillation import NO_SCORES
from kmatch.training.settings import Settings

_OBJECTIVES: dict[str, Callable[[], objectives.Objective]] = {
    "tim-word": lambda: objectives.TIM("word"),
    "tim-segment": lambda: objectives.TIM("segment"),
    "control": lambda: objectives.Compression(0.0),
    "ib": objectives.Compression,
    "rmib": objectives.RMIB,
    "ddr-js": lambda: objectives.DDRMatch("js"),
    "ddr-mmd": lambda: objectives.DDRMatch("mmd"),
    "ddr-wd": lambda: objectives.DDRMatch("wd"),
}


def new_model(settings: Settings, data: Splits) -> Matcher:
    """An untrained model. A seed gives the same encoder whatever the objectives."""
    for kind in {type(each) for each in settings.objectives} - {str}:
        if kind not in keras.saving.get_custom_objects().values():
            raise InputError(
                f"A model with {kind.__name__} could not be loaded again. Decorate the class with "
                "@keras.saving.register_keras_serializable()."
            )
    keras.utils.set_random_seed(settings.seed)
    terms = [
        _OBJECTIVES[each]() if isinstance(each, str) else type(each).from_config(each.get_config())
        for each in settings.objectives
        if each != "none"
    ]
    distils = any(isinstance(each, objectives.Distillation) for each in terms)
    if settings.teacher is not None and not distils:
        terms.append(objectives.Distillation())
    elif distils and data.train.teacher_logits is None:
        raise InputError(NO_SCORES)
    keras.utils.set_random_seed(settings.seed)
    kind = getattr(encoders, settings.encoder.upper())
    if settings.is_transformer:
        encoder = kind.from_preset(settings.preset, **settings.encoder_options)
    else:
        encoder = kind.from_pairs(data.train, settings.vectors, **settings.encoder_options)
    return Matcher(
        encoder,
        data.labels,
        terms,
        head=None if settings.head is None else Head(**settings.head),
        positive_label=settings.positive_label,
        symmetric=settings.symmetric,
        seed=settings.seed,
    )


def chosen_vectors(model: Matcher) -> str | None:
    """What `vectors="auto"` came to in a new model."""
    has_pieces = getattr(model.encoder.preprocessor.tokenizer, "pieces", None)
    return DEFAULT_VECTORS if has_pieces else None


def copy_in_precision(model: Matcher, precision: str) -> Matcher:
    """A model with the same weights that computes in `precision`."""
    usual = keras.config.dtype_policy()
    keras.config.set_dtype_policy(precision)
    try:
        copy = Matcher.from_config(model.get_config())
    finally:
        keras.config.set_dtype_policy(usual)
    copy.set_weights(model.get_weights())
    return copy
