"""Makes the model that some settings describe."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras

from kmatch import console, encoders, objectives
from kmatch.data import Splits
from kmatch.errors import InputError
from kmatch.hub import cache
from kmatch.hub.preset import at_commit, cached_commit
from kmatch.layers.head import Head
from kmatch.model.loading import load
from kmatch.model.matcher import Matcher
from kmatch.objectives.distillation import NO_SCORES
from kmatch.tables.field_names import FieldNames
from kmatch.text.vectors import AUTO, NONE, is_on_hub
from kmatch.training.catalogue import ENCODERS, OBJECTIVES
from kmatch.training.old_vocabulary import without_training_words
from kmatch.training.settings import Settings


def new_model(settings: Settings, data: Splits, kept: Mapping[str, Any] | None = None) -> Matcher:
    """The model before training. A seed gives the same encoder whatever the objectives."""
    for kind in {type(each) for each in settings.objectives} - {str}:
        _check_is_registered(kind)
    kept_options = (kept or {}).get("objective_options", {})
    keras.utils.set_random_seed(settings.seed)
    terms = [
        OBJECTIVES[each].make(kept_options.get(each))
        if isinstance(each, str)
        else each.from_config(each.get_config())
        for each in settings.objectives
        if each != "none"
    ]
    distils = any(isinstance(each, objectives.Distillation) for each in terms)
    if settings.teacher is not None and not distils:
        terms.append(objectives.Distillation())
    elif distils and data.train.teacher_logits is None:
        raise InputError(NO_SCORES)
    keras.utils.set_random_seed(settings.seed)
    if settings.init is not None:
        earlier = without_training_words(load(settings.init, compile=False))
        return _going_on(earlier, terms, settings.seed, data.train.fields)
    return Matcher(
        _new_encoder(settings, data),
        data.labels,
        terms,
        scale=data.scale,
        head=None if settings.head is None else Head(**settings.head),
        positive_label=settings.positive_label,
        symmetric=settings.symmetric,
        seed=settings.seed,
        fields=data.train.fields,
    )


def _going_on(
    earlier: Matcher, terms: list[objectives.Objective], seed: int, fields: FieldNames | None
) -> Matcher:
    """An uncalibrated model with the encoder and head of `earlier`, and this run's objectives."""
    if dropped := set(map(type, earlier.objectives)) - set(map(type, terms)):
        names = ", ".join(sorted(kind.__name__ for kind in dropped))
        console.caution(f"The model was trained with {names}, and this run goes on without.")
    for each in terms:
        if each.needs_codes and not earlier.head.bottleneck:
            raise InputError(
                f"{type(each).__name__} needs a head with a bottleneck, and the model has none. "
                "Leave out that objective, or train a new model without --init."
            )
    if earlier.assistant is not None:
        console.caution("Only the small model goes on. --assist fits a second stage again.")
    if fields is None or fields.are_whole_texts:  # Such texts stood for the model's own fields.
        fields = earlier.fields or fields
    return Matcher(
        earlier.encoder,
        earlier.labels,
        terms,
        scale=earlier.scale,
        head=earlier.head,
        positive_label=earlier.positive_label,
        symmetric=earlier.symmetric,
        seed=seed,
        fields=fields,
    )


def _new_encoder(settings: Settings, data: Splits) -> encoders.Encoder:
    given, options = settings.encoder, settings.encoder_options
    kind: Any = ENCODERS[given].load_class() if isinstance(given, str) else given
    _check_is_registered(kind)
    encoder: encoders.Encoder
    if settings.is_transformer:
        encoder = kind.from_preset(settings.preset, **options)
    else:
        encoder = kind.from_pairs(data.train, settings.vectors, **options)
    if not isinstance(given, str):
        # The model that trains is a copy, which would fall back on the defaults in silence.
        arguments = options.keys() & inspect.signature(kind.__init__).parameters.keys()
        if lost := sorted(arguments - encoder.get_config().keys()):
            raise InputError(f"{kind.__name__}.get_config must also return {', '.join(lost)}.")
    return encoder


def _check_is_registered(kind: type) -> None:
    if kind not in keras.saving.get_custom_objects().values():
        raise InputError(
            f"A model with {kind.__name__} could not be loaded again. Decorate the class with "
            "@keras.saving.register_keras_serializable()."
        )


def resumed_model(path: Path) -> Matcher:
    """A run's kept model, uncalibrated. A new one might get other words or vectors by now."""
    model = load(path, compile=False)
    model.temperature.assign(1.0)
    model.threshold.assign(0.5)
    return model


def chosen_vectors(model: Matcher) -> str | None:
    """What `vectors="auto"` came to in a new model."""
    return getattr(model.encoder.preprocessor.tokenizer, "source", None)


def pretrained_source(settings: Settings, model: Matcher) -> str | None:
    """What a new model took its pretrained weights from, with the commit if that is on the hub."""
    if settings.init is not None:
        return None
    source = settings.preset
    if settings.matches_softly:
        source = chosen_vectors(model)
        if source is None:
            return "nothing: the model matches by spelling alone"
        source = cache.pinned(source)
    elif not settings.is_transformer and settings.vectors not in (None, AUTO, NONE):
        source = settings.vectors
    if source is None:
        return None
    if is_on_hub(source):
        return at_commit(str(source), cached_commit(str(source)))
    return Path(source).name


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
