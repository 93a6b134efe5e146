"""Cuts words into subwords in plain Python, as WordPiece does."""

from collections.abc import Container

from kmatch.text.rules import LONGEST_WORD

CONTINUES = "##"


def longest_pieces(
    word: str, pieces: Container[str], later: str = CONTINUES, longest: int = LONGEST_WORD
) -> list[str]:
    """Cuts a word from the left into its longest pieces, with `later` before all but the first.

    A character that starts no piece gives the empty string. No piece is longer than `longest`.
    """
    found, start, mark = [], 0, ""
    while start < len(word):
        piece = mark + word[start : start + longest]
        while piece != mark and piece not in pieces:
            piece = piece[:-1]
        found.append("" if piece == mark else piece)
        start, mark = start + (len(piece) - len(mark) or 1), later
    return found
