"""The names that people give to columns."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from kmatch.tables.record_names import count_record_names, name_words


def _tiers(*tiers: str) -> tuple[frozenset[str], ...]:
    return tuple(frozenset(tier.split()) for tier in tiers)


# In each role, a name of an earlier tier wins over one of a later.
TEXT1 = _tiers(
    "premise question query anchor claim prompt left first questiontext querytext "
    "frage pregunta pergunta domanda vraag вопрос 问题 質問 질문",
    "title headline source summary original titel titre titulo título заголовок 标题",
)
TEXT2 = _tiers(
    "hypothesis answer passage document doc body positive sentence response candidate evidence "
    "right second answertext passagetext antwort réponse reponse respuesta resposta risposta "
    "antwoord ответ 答案 回答 답변",
    "text article content context abstract description paragraph reply target translation "
    "texte texto текст 正文",
)
LABEL = _tiers(
    "label goldlabel",
    "labels gold class isduplicate duplicate ismatch match isparaphrase issimilar isrelevant "
    "relevant relevance iscorrect entailment entailmentjudgment entailmentlabel judgment "
    "judgement klasse étiquette etiqueta метка 标签 ラベル 라벨",
    "target y quality relation paraphrase similar same correct score similarity verdict decision",
)
GROUP = _tiers("group groupid", "qid questionid queryid")
# These describe a row more often than they judge it.
ABOUT = frozenset({"category", "topic", "section", "genre", "type", "source", "author", "domain"})
BOOKKEEPING = frozenset(
    {"id", "index", "idx", "pairid", "split", "fold", "lang", "language", "date", "year", "url"}
)
SAVED_INDEX = frozenset({"column1", "unnamed0", "indexlevel0", "nulldaskindex"})
ANY_LABEL = frozenset().union(*LABEL)
NOT_TEXT = ANY_LABEL.union(*GROUP, BOOKKEEPING)
TEXT_STEMS = frozenset(
    {"", "text", "sentence", "sent", "string", "question", "s", "q", "t", "satz", "phrase", "句子"}
)

_SCORE = re.compile(
    r".*(?:score|rating|similarity|relatedness|relevance)|grade|stars|sim|bewertung"
)
_NAME_WORDS = frozenset({"name", "title", "text", "description", "address", "id", "label"})
(_FIELDS,) = _tiers(
    "id name firstname lastname surname fullname company email emailaddress phone phonenumber "
    "address street city zip postcode country timestamp title description brand price sku"
)
_SIDES = (("1", "2"), ("a", "b"), ("left", "right"), ("first", "second"), ("0", "1"), ("x", "y"))
_KNOWN = frozenset().union(*TEXT1, *TEXT2, *LABEL, *GROUP, BOOKKEEPING) - {"y"}
_NUMBERED_TEXT = re.compile(rf"(?:{'|'.join(TEXT_STEMS - {'', 's', 'q', 't'})})[12ab]|[12]string")


def name_key(name: str) -> str:
    """What `Question 1`, `question_1` and `QUESTION1` share."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name[:200]).casefold())


def count_known(cells: Iterable[str]) -> int:
    """How many different cells of a row are usual names for a column."""
    short = [cell for cell in cells if len(cell) < 40]
    keys = set(map(name_key, short))
    known = sum(key in _KNOWN or _NUMBERED_TEXT.fullmatch(key) is not None for key in keys)
    return max(known, count_record_names(short))


def count_fields(cells: Iterable[str]) -> int:
    """How many different cells of a row are usual names for a record's field."""
    return len(_FIELDS.intersection(map(name_key, cells)))


def is_score_name(key: str) -> bool:
    """Whether a column by this name is likelier to hold scores than classes."""
    return _SCORE.fullmatch(key) is not None


def looks_like_name(cell: str) -> bool:
    """Whether a cell is written as a column's name is: `vendor_code` or `Company Name`."""
    return ("_" in cell and " " not in cell) or not _NAME_WORDS.isdisjoint(name_words(cell))


def twins(keys: list[str]) -> list[tuple[str, int, int]]:
    """The stem and places of names that differ only in their side, such as `s_a` and `s_b`."""
    places = {key: place for place, key in reversed(list(enumerate(keys)))}
    found = {}
    for key, place in places.items():
        for one, other in _SIDES:
            stem = key.removesuffix(one)
            if stem != key and stem + other in places:
                found[place, places[stem + other]] = stem
            stem = key.removeprefix(one)
            if stem != key and other + stem in places:
                found[place, places[other + stem]] = stem
    return [(stem, *pair) for pair, stem in found.items()]


def distinct_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, with `_2`, `_3` and so on after those that are in use."""
    used, found = set(taken), []
    for name in names:
        candidate, number = name, 1
        while candidate in used:
            number += 1
            candidate = f"{name}_{number}"
        used.add(candidate)
        found.append(candidate)
    return found


def beside(names: Iterable[str], ours: Sequence[str]) -> list[str]:
    """Distinct names for the user's columns that leave `ours` free, since programs rely on them."""
    return distinct_names(f"input_{name}" if name in ours else name for name in names)
