import numpy as np

from kmatch.report.alignment_image import alignment_image, side_by_side


def test_the_full_colour_lies_where_the_weight_is():
    weights = np.zeros((2, 3))
    weights[1, 0] = 1
    image = alignment_image(["a", "b"], ["c", "d", "e"], weights)
    assert image.dtype == np.uint8
    rows, columns = np.nonzero((image == (29, 78, 216)).all(axis=2))
    # Cells are 20 pixels, and end 6 from the edge: this is the last row, third column from last.
    assert set((image.shape[0] - 7 - rows) // 20) == {0}
    assert set((image.shape[1] - 7 - columns) // 20) == {2}


def test_tokens_look_different_even_with_no_font_for_them():
    images = [alignment_image([word], ["x"], np.ones((1, 1))) for word in "ab北京\U00013000\0"]
    assert len({image.tobytes() for image in images}) == 6


def test_a_long_text_is_cropped_and_shows_by_how_much():
    images = [alignment_image(["a"], ["w" * 99] * n, np.ones((1, n))) for n in (5000, 6000)]
    assert images[0].shape == images[1].shape
    assert max(images[0].shape) < 1000
    assert (images[0] != images[1]).any()


def test_pictures_stand_side_by_side_under_their_titles():
    dark, grey = (np.full((30, 50, 3), shade, np.uint8) for shade in (0, 128))
    row = side_by_side({"one": dark, "two": grey})
    assert (row[20:, :50] == dark).all() and (row[20:, 70:120] == grey).all()
    assert row[:20, :50].min() < 255 and (row[:20, :50] != row[:20, 70:120]).any()


def test_empty_texts_give_a_picture():
    assert alignment_image([], [], np.zeros((0, 0))).min() == 255
