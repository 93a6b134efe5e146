"""Tells which encoding a file's bytes are in."""

import codecs
import re

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
# charset-normalizer tells scripts apart well, but not the Latin encodings: it takes French for
# Baltic. Those are told apart by whether their letters all belong to one language.
_OTHER_SCRIPTS = "cp1251 cp1253 cp1255 cp1256 cp874 cp932 cp949 cp950 gb18030 euc_jp koi8_r"
_WESTERN = "äöüßé àâçéèêëîïôùûüœ áéíóúñü¿¡ àáâãçéêíóôõú àèéìòù åäöæøé áðéíóúýþæö"
_CENTRAL = "ąćęłńóśźż áčďéěíňóřšťúůýž áäčďéíĺľňóôŕšťúýž áéíóöőúüű ăâîşţ čćđšž"
_ALPHABETS = {
    "cp1252": _WESTERN,
    "cp1250": _CENTRAL,
    "cp1254": "çğıİöşüâî",
    "cp1257": "ąčęėįšųūž āčēģīķļņšūž äõöüšž",
    "iso8859_2": _CENTRAL,
    "mac_roman": _WESTERN,
    "cp850": _WESTERN,
}
_NOT_LETTERS = re.compile("[\x00-\x7f\xa0«»“”„‘’…–—•€£°§©®™´·ºª]+")
_RUN = re.compile(rb"[\x80-\xff]{4,}")


def marked_encoding(head: bytes) -> str | None:
    """The encoding that a byte-order mark, or UTF-16's zero bytes, give away."""
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 20 + 4 * min(even, odd):
        encoding = "utf-16-le" if odd > even else "utf-16-be"
        text = head.decode(encoding, "ignore")
        if ("\n" in text or "\r" in text) and not is_binary(text.encode()):
            return encoding
    return None


def is_binary(head: bytes) -> bool:
    """Whether there are more control bytes than a few stray ones."""
    return len(_CONTROL.findall(head)) > 2 + len(head) / 20


def guess_encoding(sample: bytes) -> str | None:
    """The likeliest encoding of lines that are not all UTF-8; None if they are damaged UTF-8."""
    as_utf8 = sample.decode("utf-8", "replace")
    if _count_non_ascii(as_utf8) >= 2 * as_utf8.count("\ufffd"):
        return None
    in_runs = sum(map(len, _RUN.findall(sample)))
    if in_runs < _count_non_ascii(sample.decode("latin-1")) / 4:
        for encoding, alphabets in _ALPHABETS.items():
            if _fits(sample, encoding, alphabets.split(), 0.97):
                return encoding
        if _fits(sample, "cp1252", [_WESTERN], 0.7):
            return "cp1252"

    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=_OTHER_SCRIPTS.split()).best()
    return best.encoding if best else "cp1252"


def _fits(sample: bytes, encoding: str, alphabets: list[str], share: float) -> bool:
    letters = _NOT_LETTERS.sub("", sample.decode(encoding, "replace"))
    # A handful of letters fits some alphabet by chance.
    if encoding != "cp1252" and len(letters) < 6:
        return False
    return any(
        sum(map(letters.count, {*alphabet, *alphabet.upper()})) >= share * len(letters)
        for alphabet in alphabets
    )


def _count_non_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))
