"""Reads a pretrained model's tokenizer, and how it joins the texts of a pair."""

import base64
import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from kmatch import console
from kmatch.errors import KmatchError
from kmatch.hub.character_map import read_folds
from kmatch.hub.preset import Preset
from kmatch.hub.settings import read_transformer_module
from kmatch.tokenizers.byte_pairs import BYTE_LETTERS, BytePairTokenizer
from kmatch.tokenizers.scored_pieces import AddedToken
from kmatch.tokenizers.subword_tokenizer import SubwordTokenizer
from kmatch.tokenizers.unigram import LONGEST_FOLDED_BYTES, WORD_START, UnigramTokenizer
from kmatch.tokenizers.wordpiece import SPECIAL_TOKENS, WordPieceTokenizer

_ANGLED_TOKENS = {"unk": "<unk>", "cls": "<s>", "sep": "</s>"}
# Classes of transformers, less "Fast", and the one that a type of model has if it names none.
_CLASSES = {
    "bert": "BertTokenizer",
    "distilbert": "DistilBertTokenizer",
    "roberta": "RobertaTokenizer",
    "xlm-roberta": "XLMRobertaTokenizer",
}
_GENERIC_CLASSES = "PreTrainedTokenizer", "TokenizersBackend"
_WITHOUT_TOKEN_TYPES = {
    *("DistilBertTokenizer", "MPNetTokenizer", "RobertaTokenizer", "XLMRobertaTokenizer"),
    *_GENERIC_CLASSES,
}


class PairFormat(NamedTuple):
    """How many separators stand between two texts, and whether the second has token type 1."""

    separators: int
    has_types: bool


def read_tokenizer(preset: Preset) -> SubwordTokenizer:
    full = preset.json("tokenizer.json")
    if not full and not preset.has("vocab.txt") and "Roberta" in _class_name(preset):
        raise preset.error(
            "tokenizer.json is missing. Load the tokenizer in transformers and call "
            "save_pretrained, which writes it."
        )
    with _reading(preset):
        model = full.get("model") or {}
        if "merges" in model:
            return _byte_pairs(preset, full)
        if isinstance(model.get("vocab"), list):
            return _unigram(preset, full)
        return _wordpiece(preset, full)


def read_pair_format(preset: Preset) -> PairFormat:
    """What the tokenizer puts around a pair. Any other template than these two is refused."""
    config = preset.json("tokenizer_config.json")
    if inputs := config.get("model_input_names"):
        gives_types = "token_type_ids" in inputs
    else:
        gives_types = _class_name(preset) not in _WITHOUT_TOKEN_TYPES
    with _reading(preset):
        steps = _steps(preset.json("tokenizer.json").get("post_processor"), "processors")
        if "RobertaProcessing" in steps:
            return PairFormat(2, False)
        if "TemplateProcessing" not in steps:
            return PairFormat(1, gives_types)
        places = [next(iter(place.values())) for place in steps["TemplateProcessing"]["pair"]]
        cls, *rest = [place["id"] for place in places]
        types, sep = [place["type_id"] for place in places], rest[-1]
    separators = len(rest) - 3
    is_usual = rest == ["A", *[sep] * separators, "B", sep] and separators in (1, 2)
    has_types = gives_types and any(types)
    if not is_usual or cls == "A" or (has_types and types != [0] * 3 + [1] * (separators + 1)):
        raise preset.error(
            f"it joins a pair as {' '.join([cls, *rest])}, with the token types {types}. kmatch "
            "has only BERT's way and RoBERTa's."
        )
    return PairFormat(separators, has_types)


def check_frame(preset: Preset, tokenizer: SubwordTokenizer) -> None:
    """Refuses a model that does not read one text as `[CLS] text [SEP]`, in its own tokens."""
    usual = [tokenizer.vocabulary[tokenizer.cls_id], "A", tokenizer.vocabulary[tokenizer.sep_id]]
    with _reading(preset):
        steps = _steps(preset.json("tokenizer.json").get("post_processor"), "processors")
        if template := steps.get("TemplateProcessing"):
            frame = [next(iter(place.values()))["id"] for place in template["single"]]
        else:
            is_framed = steps.keys() & {"BertProcessing", "RobertaProcessing"}
            frame = usual if is_framed or _class_name(preset) not in _GENERIC_CLASSES else ["A"]
    if frame != usual:
        raise preset.error(
            f"it reads a text A as {' '.join(frame)}, and kmatch has only {' '.join(usual)}."
        )


def read_vocabulary(preset: Preset) -> list[str]:
    """A WordPiece model's subwords, in the order of their ids."""
    model = preset.json("tokenizer.json").get("model")
    if model is None:
        return preset.text("vocab.txt").removesuffix("\n").split("\n")
    if model.get("continuing_subword_prefix") != "##" or "merges" in model:
        raise preset.error(
            "its tokenizer is not WordPiece or Unigram. For many languages, try "
            "hf://sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2."
        )
    return _by_id(model["vocab"])


def _wordpiece(preset: Preset, full: dict[str, Any]) -> WordPieceTokenizer:
    config, normalizer = preset.json("tokenizer_config.json"), full.get("normalizer") or {}
    vocabulary = read_vocabulary(preset)
    if "Japanese" in _class_name(preset) or (full and normalizer.get("type") != "BertNormalizer"):
        raise _own_way(preset, "BERT")
    specials = _special_tokens(preset, SPECIAL_TOKENS)
    added = [token["content"] for token in full.get("added_tokens", ())]
    _warn_of_added(preset, [token for token in added if token not in specials.values()])
    lowercase = config.get("do_lower_case", normalizer.get("lowercase", True))
    strip_accents = config.get("strip_accents", normalizer.get("strip_accents"))
    return WordPieceTokenizer(
        vocabulary,
        lowercase or read_transformer_module(preset).get("do_lower_case", False),
        lowercase if strip_accents is None else strip_accents,
        config.get("tokenize_chinese_chars", normalizer.get("handle_chinese_chars", True)),
        specials,
    )


def _unigram(preset: Preset, full: dict[str, Any]) -> UnigramTokenizer:
    normalizers = _steps(full.get("normalizer"), "normalizers")
    splitters = _steps(full.get("pre_tokenizer"), "pretokenizers")
    if _class_name(preset) == "XLMRobertaTokenizer":  # It keeps only the character map of these.
        is_usual = preset.json("tokenizer_config.json").get("add_prefix_space", True)
    else:
        usual = {"replacement": WORD_START, "prepend_scheme": "always", "add_prefix_space": True}
        is_usual = (
            set(normalizers) <= {"Precompiled"}
            and list(splitters) == ["WhitespaceSplit", "Metaspace"]
            and all(splitters["Metaspace"].get(key, value) == value for key, value in usual.items())
            and not full["model"].get("byte_fallback")
        )
    if not is_usual:
        raise _own_way(preset, "XLM-RoBERTa")
    compiled = base64.b64decode(normalizers.get("Precompiled", {}).get("precompiled_charsmap", ""))
    vocabulary, scores = map(list, zip(*full["model"]["vocab"], strict=True))
    return UnigramTokenizer(
        folds=read_folds(compiled, LONGEST_FOLDED_BYTES) if compiled else {},
        **_scored_pieces(preset, full, vocabulary, scores),
    )


def _byte_pairs(preset: Preset, full: dict[str, Any]) -> BytePairTokenizer:
    model, splitters = full["model"], _steps(full.get("pre_tokenizer"), "pretokenizers")
    options = "continuing_subword_prefix", "end_of_word_suffix", "dropout", "ignore_merges"
    merged = ["".join(m.split(" ") if isinstance(m, str) else m) for m in model["merges"]]
    if (
        list(splitters) != ["ByteLevel"]
        or not splitters["ByteLevel"].get("use_regex", True)
        or _steps(full.get("normalizer"), "normalizers")
        or any(model.get(option) for option in options)
        or len(set(merged)) < len(merged)  # A piece's one score could not rank both its merges.
    ):
        raise _own_way(preset, "RoBERTa")
    prefix_space = splitters["ByteLevel"].get("add_prefix_space", False)
    if _class_name(preset) == "RobertaTokenizer":
        prefix_space = preset.json("tokenizer_config.json").get("add_prefix_space", False)
    scores = dict.fromkeys(BYTE_LETTERS, 0) | {piece: -n for n, piece in enumerate(merged, 1)}
    vocabulary = _by_id(model["vocab"])
    return BytePairTokenizer(
        prefix_space=bool(prefix_space),
        **_scored_pieces(preset, full, vocabulary, [scores.get(piece) for piece in vocabulary]),
    )


def _scored_pieces(
    preset: Preset, full: dict[str, Any], vocabulary: list[str], scores: list[Any]
) -> dict[str, Any]:
    """The arguments of a `ScoredPieceTokenizer`, with the added tokens in its vocabulary."""
    if read_transformer_module(preset).get("do_lower_case"):
        raise preset.error("it sets do_lower_case, which kmatch honours only for WordPiece.")
    listed = full.get("added_tokens", ())
    _warn_of_added(preset, [token["content"] for token in listed if token.get("single_word")])
    added = {
        t["content"]: AddedToken(t["content"], t["id"], t["lstrip"], t["rstrip"])
        for t in listed
        if not t.get("single_word")
    }
    ids = {piece: number for number, piece in enumerate(vocabulary)}
    ids |= {token.content: token.id for token in added.values()}
    special_ids = {}
    for role, piece in _special_tokens(preset, _ANGLED_TOKENS).items():
        if piece not in ids:
            raise preset.error(f'its vocabulary lacks the token "{piece}".')
        special_ids[role] = ids[piece]
        added.setdefault(piece, AddedToken(piece, ids[piece], False, False))
    later = _by_id(ids)[len(vocabulary) :]
    return {
        "vocabulary": vocabulary + later,
        "scores": scores + [None] * len(later),
        "special_ids": special_ids,
        "added_tokens": list(added.values()),
    }


def _class_name(preset: Preset) -> str:
    config = preset.json("config.json")
    named = preset.json("tokenizer_config.json").get("tokenizer_class")
    named = named or config.get("tokenizer_class") or _CLASSES.get(str(config.get("model_type")))
    return str(named).removesuffix("Fast")


def _special_tokens(preset: Preset, usual: dict[str, str]) -> dict[str, str]:
    config = preset.json("tokenizer_config.json")
    tokens: dict[str, Any] = {role: config.get(f"{role}_token") or usual[role] for role in usual}
    return {role: t["content"] if isinstance(t, dict) else t for role, t in tokens.items()}


def _steps(stage: dict[str, Any] | None, key: str) -> dict[str, Any]:
    """A stage of tokenizer.json, which is nothing, one step or a sequence, as steps by type."""
    return {step["type"]: step for step in stage.get(key, [stage])} if stage else {}


def _by_id(ids: dict[str, int]) -> list[str]:
    pieces = {number: piece for piece, number in ids.items()}
    return [pieces.get(number, "") for number in range(max(pieces) + 1)]


def _warn_of_added(preset: Preset, tokens: list[str]) -> None:
    if tokens:
        console.warn(
            f'{preset.name} has {len(tokens):,} added tokens, such as "{tokens[0]}". '
            "kmatch splits them like other text."
        )


def _own_way(preset: Preset, family: str) -> KmatchError:
    return preset.error(f"it cleans or splits text in its own way, and kmatch has only {family}'s.")


@contextlib.contextmanager
def _reading(preset: Preset) -> Iterator[None]:
    try:
        yield
    except KmatchError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise preset.error(
            "tokenizer.json does not hold the usual settings. Fetch it again."
        ) from error
