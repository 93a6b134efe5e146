"""Random text in many scripts, and other ways to write the same text."""

import random
import unicodedata

ALPHABETS = [
    "abcdeiknst",
    "ABCIKSX0123456789-/.,'+#",
    "éèñüßåçøłİıǅŉﬁếự\u0301\u0323\u0308",
    "αβςσάΐΣΟΔΩ",
    "абвгйёЖЩЇ",
    "աբևԱբᎠꭰაბ",
    "שלוםָּׁ",
    "سلامآأَّْﻻ۱۲٣\u200c",
    "हिन्दी़्क़१२",
    "বাংলোৌ়্",
    "กำน้ํุ่๑",
    "မြန့်ဦ",
    "བོད་ཱི",
    "한글닭ㄱㅏ",
    "がかパﾊﾟｶﾞー",
    "東京都金。、",
    "ＡＢｃ１２＋－½²™㎏Ⅳ",
    "👍🏽❤\ufe0f≠<€%_\u200b\u00a0\u3000\x00\t\n",
]


def random_texts(count, seed=0):
    draw = random.Random(seed)

    def word():
        letters = "".join(draw.sample(ALPHABETS, draw.choice([1, 1, 2])))
        return "".join(draw.choices(letters, k=draw.choice([1, 2, 3, 5, 8, 40])))

    return [" ".join(word() for _ in range(draw.randrange(5))) for _ in range(count)]


def full_width(text):
    return text.translate({code: code + 0xFEE0 for code in range(0x21, 0x7F)} | {0x20: 0x3000})


REWRITINGS = {
    **{
        form: (lambda t, f=form: unicodedata.normalize(f, t))
        for form in ("NFC", "NFD", "NFKC", "NFKD")
    },
    **{case: getattr(str, case) for case in ("upper", "lower", "title", "casefold")},
    "full width": full_width,
}
