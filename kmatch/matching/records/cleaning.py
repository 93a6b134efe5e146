"""A cell's plain form: what is left when case, accents, punctuation and fillers are set aside."""

import itertools
import re
import unicodedata

_FILLERS = frozenset(
    {"na", "nan", "nat", "nil", "none", "null", "tba", "tbc", "tbd", "unk", "missing", "blank"}
    | {"unknown", "undefined", "unspecified", "empty", "notknown", "notavailable", "notgiven"}
    | {"notapplicable", "notprovided", "notspecified", "nodata", "noname", "noemail", "nophone"}
    | {"unbekannt", "inconnu", "desconocido", "123456789", "1234567890"}
)
_ONE_KEY_HELD_DOWN = re.compile(r"0{3,}|9{5,}|x{3,}|(\d)\1{6,}")
_NO_ADDRESS = re.compile(r"(?:no[\W_]?(?:e?mail|reply)|none|null|n/?a|unknown)@\S+$", re.IGNORECASE)
# A pattern that starts with a plain character is found many times faster. So here and below, what
# must stand before that character is checked after it.
_DENIAL = re.compile(
    r" (?:not|never|cannot|without|no(?! \d)|non|"
    r"(?:is|are|was|were|do|does|did|has|have|had|ca|wo|could|would|should)nt|"
    r"nicht|kein\w{0,2}|nie|pas|jamais|nunca|nao|niet|не|нет)\b|不|没|沒|未"
)
# Short forms are spelled out, and not the reverse, so that a typo in the long form stays a typo.
_ABBREVIATIONS = """
    st:street saint:street rd:road ave:avenue av:avenue ln:lane dr:drive doctor:drive blvd:boulevard
    pl:place ct:court sq:square ter:terrace cres:crescent hwy:highway pkwy:parkway apt:apartment
    flat:apartment ste:suite fl:floor bldg:building centre:center ctr:center first:1st second:2nd
    third:3rd fourth:4th fifth:5th sixth:6th seventh:7th eighth:8th ninth:9th tenth:10th
    inc:incorporated corp:corporation co:company ltd:limited intl:international univ:university
    dept:department jr:junior sr:senior mfg:manufacturing svc:services svcs:services grp:group
    tech:technologies technology:technologies pharma:pharmaceuticals assoc:associates sys:systems
    assn:association bros:brothers natl:national mgmt:management inst:institute hosp:hospital
"""
_LONG_FORMS = dict(pair.split(":") for pair in _ABBREVIATIONS.split())
# Only those that do not begin as the formal name does. The others are seen to be short forms.
_NICKNAMES = """
    bob:robert bobby:robert bill:william billy:william liam:william dick:richard jim:james
    jimmy:james jack:john chuck:charles hank:henry harry:henry ted:edward ned:edward tony:anthony
    drew:andrew mike:michael tom:thomas joe:joseph larry:lawrence liz:elizabeth beth:elizabeth
    betty:elizabeth peggy:margaret maggie:margaret meg:margaret sue:susan sally:sarah molly:mary
    becky:rebecca trish:patricia cindy:cynthia mandy:amanda tina:christina sandy:alexandra
"""
_FORMAL_NAMES = dict(pair.split(":") for pair in _NICKNAMES.split())
_TITLES = frozenset({"mr", "mrs", "ms", "miss", "mx", "dr", "prof", "jr", "sr", "herr", "frau"})
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")
# These marks are not punctuation: they tell C++ from C#, A+ from A-, -5 from 5, and < from >.
_SIGN = re.compile(
    r"\+(?<=\b[a-z]\+)\+?(?!\w)|#(?<=\b[a-z]#)(?!\w)|-(?<=\b[abo]-)(?!\S)|-(?<!\S-)(?=\d)"
    r"|<(?<= <) |>(?<= >) "
)
_SIGN_NAMES = str.maketrans({"+": "plus", "#": "sharp", "-": "minus", "<": "under", ">": "over"})
# A few letters after a slash are the end of a code, as in NS700H/B.
_SLASH_BETWEEN_CODES = re.compile(r"/(?![a-z]{1,3}\b)")
_SPACE_OUTSIDE_NUMBERS = re.compile(r" (?:(?<!\d )|(?!\d))")
_DIGIT = re.compile(r"\d")


class _Letters(dict[int, str]):
    """A table for `str.translate` that drops accents, and makes a space of each mark."""

    def __missing__(self, point: int) -> str:
        category = unicodedata.category(chr(point))
        if 0x300 <= point <= 0x36F or category == "Cf":
            self[point] = ""
        else:
            self[point] = chr(point) if category[0] in "LMN" or category == "So" else " "
        return self[point]


_LETTERS = _Letters(
    str.maketrans(
        {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "®": " ", "©": " "}
    )
)
_ASCII_LETTERS = bytes(range(128)).decode().translate(_LETTERS).encode().ljust(256)


def plain(cell: str) -> str:
    """The cell's words in lower case, with one space between them. Empty for a filler.

    Example:
        >>> plain("Hélène O'Neil, Jr."), plain("N/A")
        ('helene oneil jr', '')
    """
    if "@" in cell and _NO_ADDRESS.match(cell):
        return ""
    words = " ".join(_letters(_folded(cell)).split())
    letters = words.replace(" ", "")
    return "" if letters in _FILLERS or _ONE_KEY_HELD_DOWN.fullmatch(letters) else words


def spelled_out(words: str) -> str:
    """A plain form with the usual words of addresses and company names in one spelling."""
    each = words.split()
    return " ".join(map(_LONG_FORMS.get, each, each))


def given_and_family(cell: str) -> tuple[str, str]:
    """Those of `Mrs Ann B. Lee` or `Lee, Ann`. One word alone is a given name."""
    words = plain(" ".join(cell.split(",", 1)[::-1])).split()
    names = [word for word in words if word not in _TITLES]
    given, *others = names or [""]
    return _FORMAL_NAMES.get(given, given), others[-1] if others else ""


def unspaced(words: str) -> str:
    """A plain form with no spaces but those that part two numbers, as in `flat 1 23`."""
    return _SPACE_OUTSIDE_NUMBERS.sub("", words) if " " in words else words


def codes(cell: str) -> list[str]:
    """The words that hold a digit, each with its punctuation removed, as `pslx350h`."""
    if cell.isalpha() and cell.isascii():
        return []
    chunks = _SLASH_BETWEEN_CODES.sub(" ", _folded(cell)).split()
    numbered = filter(_DIGIT.search, itertools.filterfalse(str.isalpha, chunks))
    return [_letters(chunk).replace(" ", "") for chunk in numbered]


def is_denial(words: str) -> bool:
    """Whether a plain form holds a word such as `not`."""
    return _DENIAL.search(f" {words}") is not None


def _letters(text: str) -> str:
    if text.isascii():
        return text.encode().translate(_ASCII_LETTERS).decode()
    return text.translate(_LETTERS)


def _folded(cell: str) -> str:
    text = cell if cell.isascii() else unicodedata.normalize("NFKD", cell.replace("™", " "))
    text = text.casefold().replace("'", "").replace("’", "").replace("`", "")
    text = _THOUSANDS.sub("", text) if "," in text else text
    return _SIGN.sub(_sign_name, text)


def _sign_name(sign: re.Match[str]) -> str:
    return sign[0].translate(_SIGN_NAMES)
