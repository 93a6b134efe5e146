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
# What spreadsheets save in, besides Windows-1252.
# Leaving out the rare ones stops the detector from picking them.
_LEGACY = (
    "cp1250 cp1251 cp1253 cp1254 cp1255 cp1256 cp1257 cp874 cp932 cp949 cp950 gb18030 "
    "euc_jp koi8_r iso8859_2 mac_roman cp850"
)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
# What other encodings look like when taken for Windows-1252.
_NOT_WESTERN = re.compile(
    r"[^\x00-\x7f\s«»“”„‘’…–—]{4}|[a-z][À-ÖØ-ÞŠŒŽŸ]|[^\W\d][ƒ†‡ˆ‰˜‚„¡-¬¯-±³¶¸¹¼-¿×÷][^\W\d]|\ufffd"
)
_ENOUGH_TO_TELL_LANGUAGES = 200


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
    from charset_normalizer import from_bytes

    as_utf8 = sample.decode("utf-8", "replace")
    broken = as_utf8.count("\ufffd")
    if _count_non_ascii(as_utf8) - broken >= broken:
        return None
    western = sample.decode("cp1252", "replace")
    accents = _count_non_ascii(western)
    plausible = "\ufffd" not in western and len(_NOT_WESTERN.findall(western)) <= accents / 50
    # With only a few accents to go on, the detector picks among the Latin encodings at random.
    if plausible and accents < _ENOUGH_TO_TELL_LANGUAGES:
        return "cp1252"
    candidates = ["cp1252"] * plausible + _LEGACY.split()
    matches = from_bytes(sample, cp_isolation=candidates, preemptive_behaviour=False)
    if (best := matches.best()) is None:
        return None if "\ufffd" in western else "cp1252"
    # Among equally likely encodings, the commonest wins.
    close = [
        match
        for match in matches
        if match.chaos <= best.chaos + 0.01 and match.coherence >= best.coherence - 0.02
    ]
    names = {name for match in close for name in match.could_be_from_charset}
    return next((name for name in candidates if name in names), best.encoding)


def _count_non_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))
