"""An alignment as a labelled picture, for TensorBoard."""

import contextlib
import functools
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_MAX_TOKENS = 40
_MAX_LETTERS = 16
_CELL, _FONT_SIZE, _GAP = 20, 13, 6
_INK, _FULL = (30, 35, 45), np.array([29, 78, 216])
# Looked for among the system's fonts; Pillow's own, which has little more than ASCII, comes last.
_FONTS = ("DejaVuSans.ttf", "NotoSansCJK-Regular.ttc", "Arial Unicode.ttf", "arial.ttf", "msyh.ttc")

_Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


def alignment_image(
    tokens1: Sequence[str], tokens2: Sequence[str], weights: np.ndarray
) -> np.ndarray:
    """Draws `weights` with a row for each of `tokens1` and a column for each of `tokens2`.

    A long text is cropped, and its last label says by how much. A token that no installed font
    can draw is written as code points.

    Returns:
        RGB pixels, uint8 `[height, width, 3]`.
    """
    rows, columns = _labels(tokens1), _labels(tokens2)
    left, top = (max((label.width for label in side), default=0) for side in (rows, columns))
    size = left + _CELL * len(columns) + _GAP, top + _CELL * len(rows) + _GAP
    image = Image.new("RGB", size, "white")
    for i, label in enumerate(rows):
        image.paste(label, (left - label.width, top + i * _CELL))
    for i, label in enumerate(columns):
        image.paste(label.rotate(90, expand=True), (left + i * _CELL, top - label.width))

    shown = np.nan_to_num(np.asarray(weights, np.float32)[:_MAX_TOKENS, :_MAX_TOKENS])
    # Against the largest weight, or a long text's thinly spread attention would look blank.
    shades = shown.clip(0) / max(shown.max(initial=0), 1e-9)
    colours = 246 + shades[..., None] * (_FULL - 246)
    draw = ImageDraw.Draw(image)
    for row, column in np.ndindex(shades.shape):
        x, y = left + column * _CELL, top + row * _CELL
        fill = tuple(colours[row, column].astype(int).tolist())
        draw.rectangle((x, y, x + _CELL - 2, y + _CELL - 2), fill)
    return np.array(image)


def side_by_side(images: Mapping[str, np.ndarray]) -> np.ndarray:
    """Pictures from `alignment_image` in a row, each under its title."""
    width = sum(each.shape[1] + _CELL for each in images.values())
    height = max(len(each) for each in images.values()) + _CELL
    row, left = Image.new("RGB", (width, height), "white"), 0
    for title, pixels in images.items():
        row.paste(Image.fromarray(pixels), (left, height - len(pixels)))
        ImageDraw.Draw(row).text((left + _GAP, 1), title, _INK, _fonts()[0])
        left += pixels.shape[1] + _CELL
    return np.array(row)


def _labels(tokens: Sequence[str]) -> list[Image.Image]:
    cropped = [f"(+{len(tokens) - _MAX_TOKENS:,} more)"] if len(tokens) > _MAX_TOKENS else []
    return [_label(text) for text in (*tokens[:_MAX_TOKENS], *cropped)]


def _label(text: str) -> Image.Image:
    start = text[: _MAX_LETTERS + 1]
    able = (font for font in _fonts() if all(_can_draw(font, letter) for letter in start))
    if (font := next(able, None)) is None:
        font, text = _fonts()[0], start.encode("unicode_escape").decode()
    if len(text) > _MAX_LETTERS:
        text = f"{text[: _MAX_LETTERS - 2]}..."
    label = Image.new("RGB", (int(font.getlength(text)) + 2 * _GAP, _CELL), "white")
    ImageDraw.Draw(label).text((_GAP, 1), text, _INK, font)
    return label


@functools.cache
def _fonts() -> list[_Font]:
    fonts: list[_Font] = []
    for name in _FONTS:
        with contextlib.suppress(OSError):
            fonts.append(ImageFont.truetype(name, _FONT_SIZE))
    return [*fonts, ImageFont.load_default(_FONT_SIZE)]


@functools.lru_cache(4096)
def _can_draw(font: _Font, letter: str) -> bool:
    if letter.isascii() or not letter.isprintable():
        return letter.isprintable()
    # A font draws all that it lacks as one placeholder, and no font has U+FFFF.
    return bytes(font.getmask(letter)) != bytes(font.getmask("\uffff"))
