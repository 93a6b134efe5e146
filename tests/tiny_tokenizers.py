"""Tiny tokenizer.json files of RoBERTa's and XLM-RoBERTa's kinds."""

import base64
import collections
import itertools
import random
import string

import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from kmatch.tokenizers.byte_pairs import BYTE_LETTERS
from tests.scripts import ALPHABETS, random_texts

_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]
_WORDS = "The the a an dog cat runs sleeps animal plays woman it 's 11 111 aa aaa café 東京 한글"


def awkward_texts(count):
    """Random text in many scripts, and random mixes of spaces, marks and special tokens."""
    parts = [*_WORDS.split(), *"   \t\n\r\xa0\x85\u2028\u200d\u0301\ufe0f▁1a'ｶﾞº<", "<mask>", "</s>"]
    draw = random.Random(0)
    mixes = ["".join(draw.choices(parts, k=draw.randrange(12))) for _ in range(count)]
    return [*mixes, *random_texts(count), "a" * 301, "1" * 7]


def byte_pairs(prefix_space=False):
    """Merges are learned in the usual way, from a few words."""
    spelled = (f"{space}{word}".encode() for word in _WORDS.split() for space in ("", " ", "  "))
    words, merges = [" ".join(BYTE_LETTERS[byte] for byte in word) for word in spelled], []
    for _ in range(60):
        pairs = collections.Counter(p for word in words for p in itertools.pairwise(word.split()))
        merges.append(pairs.most_common(1)[0][0])
        before, after = " {}  {} ".format(*merges[-1]), " {}{} ".format(*merges[-1])
        words = [f" {'  '.join(word.split())} ".replace(before, after) for word in words]
    pieces = [*_SPECIALS, *BYTE_LETTERS, *map("".join, merges), "<mask>"]
    ids = {piece: number for number, piece in enumerate(pieces)}
    spacing = {"add_prefix_space": prefix_space, "trim_offsets": True}
    return _file(
        pieces,
        model={"type": "BPE", "vocab": ids, "merges": [" ".join(pair) for pair in merges]},
        pre_tokenizer={"type": "ByteLevel", **spacing},
        post_processor={"type": "RobertaProcessing", "cls": ["<s>", 0], "sep": ["</s>", 2]}
        | spacing,
    )


def unigram(folds=False):
    """With `folds`, it has SentencePiece's usual normalisation and pieces of many scripts."""
    letters = "▁" + string.ascii_letters + "1.,?'" + ("".join(ALPHABETS)[::2] if folds else "")
    words = [start + word for word in _WORDS.split() for start in ("", "▁")]
    pieces = [piece for piece in dict.fromkeys([*letters, *words]) if piece.isprintable()]
    scores = [0.0] * 4 + [-5 - number * 37 % 101 / 32 for number in range(len(pieces))] + [0.0]
    pieces = [*_SPECIALS, *pieces, "<mask>"]
    normalizer = None
    if folds:
        rules = sentencepiece.SentencePieceNormalizer(rule_name="nmt_nfkc").serialized_model_proto()
        compiled = base64.b64encode(
            ModelProto.FromString(rules).normalizer_spec.precompiled_charsmap
        )
        normalizer = {"type": "Precompiled", "precompiled_charsmap": compiled.decode()}
    metaspace = {"type": "Metaspace", "replacement": "▁", "add_prefix_space": True}
    return _file(
        pieces,
        model={"type": "Unigram", "unk_id": 3, "vocab": list(zip(pieces, scores, strict=True))},
        normalizer=normalizer,
        pre_tokenizer={
            "type": "Sequence",
            "pretokenizers": [{"type": "WhitespaceSplit"}, metaspace],
        },
        post_processor=template("<s> A </s> </s> B </s>"),
    )


def template(pair, types=None, single="<s> A </s>"):
    """A post-processor that frames one text, and a pair with these token types."""

    def places(text, types=None):
        return [
            {"Sequence" if name in "AB" else "SpecialToken": {"id": name, "type_id": kind}}
            for name, kind in zip(text.split(), types or itertools.repeat(0), strict=False)
        ]

    tokens = {t: {"id": t, "ids": [n], "tokens": [t]} for n, t in enumerate(_SPECIALS)}
    frames = {"single": places(single), "pair": places(pair, types)}
    return {"type": "TemplateProcessing", **frames, "special_tokens": tokens}


def _file(pieces, **stages):
    flags = {"special": True, "single_word": False, "rstrip": False, "normalized": False}
    added = [
        {"id": pieces.index(token), "content": token, "lstrip": token == "<mask>", **flags}
        for token in [*_SPECIALS, "<mask>"]
    ]
    unused = dict.fromkeys(["truncation", "padding", "normalizer", "decoder"])
    return {"version": "1.0", "added_tokens": added, **unused, **stages}
