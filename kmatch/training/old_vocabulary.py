"""Keeps the training words that an earlier release stored out of a model that goes on from it."""

import keras

from kmatch import console
from kmatch.encoders.soft_vocabulary import tokenizer_for
from kmatch.model.matcher import Matcher
from kmatch.text.rarity import counts_from_idf
from kmatch.tokenizers.soft_tokenizer import SoftMatchTokenizer


def without_training_words(model: Matcher) -> Matcher:
    """The model, or a copy that counts its listed words in hashed buckets, as a new model would."""
    old = model.encoder.preprocessor.tokenizer
    if not old.holds_training_words:
        return model
    if not isinstance(old, SoftMatchTokenizer):  # It has learned what each word's vector means.
        console.warn(
            "The model to go on from lists the words of its training text, and needs them, so the "
            "new one will too. A model that is trained without --init lists none."
        )
        return model
    old_idf = model.encoder.table.idf
    counts = counts_from_idf(old.vocabulary, old_idf.numpy()[1 + old.buckets :])
    tokenizer, idf = tokenizer_for(counts, old.rules, old.pieces, old.subwords)
    config = model.get_config()
    preprocessor = config["encoder"]["config"]["preprocessor"]["config"]
    preprocessor["tokenizer"] = keras.saving.serialize_keras_object(tokenizer)
    copy = Matcher.from_config(config)
    copy.set_weights([idf if each is old_idf else each.numpy() for each in model.weights])
    return copy
