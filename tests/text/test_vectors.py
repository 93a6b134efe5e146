import gzip

import numpy as np
import pytest

from kmatch.errors import InputError
from kmatch.text.vectors import VECTORS, read_vectors
from tests.datasets.server import server, zipped  # noqa: F401

TEXT = "the 0.5 1 -2\ncafé 4 5e-1 6\n"
ROWS = {"the": [0.5, 1, -2], "café": [4, 0.5, 6]}


@pytest.fixture
def read(tmp_path):
    def read(content, wanted=(), extra=100, member=""):
        path = tmp_path / "vectors"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        vectors = read_vectors(path / member, wanted, extra)
        return dict(zip(vectors.words, vectors.table.tolist(), strict=True))

    return read


def test_words_may_hold_spaces_and_the_lower_case_row_wins(inputs):
    vectors = read_vectors(inputs / "vectors-spaces.txt", [], 10)
    assert vectors.words == ["the", ". . .", "at\u00a0home", "café"]
    expected = [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9], [0.01, -0.2, 0.3]]
    np.testing.assert_array_equal(vectors.table, np.float32(expected), strict=True)


def test_a_header_is_not_a_row(inputs):
    vectors = read_vectors(inputs / "vectors-header.vec", [], 10)
    assert (vectors.words, vectors.table.shape) == (["the", "1990"], (2, 3))


def test_a_short_row_is_named_even_if_it_is_not_kept(inputs):
    with pytest.raises(InputError, match=r"vectors-short-row\.txt, line 2: ends in 2 numbers"):
        read_vectors(inputs / "vectors-short-row.txt", ["the"], 0)


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(TEXT.encode(), mtime=0),
        zipped({"README.txt": "Hello", "__MACOSX/._v.txt": "\0", "folder/v.txt": TEXT}),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        TEXT.replace("\n", " \r\n\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace(" ", "\t"),
        TEXT.replace(" ", "  ").strip(),
    ],
    ids=["gzip", "zip", "bom", "utf-16", "windows", "crlf", "cr", "tabs", "spaces"],
)
def test_the_way_a_file_was_saved_changes_nothing(read, content):
    assert read(content) == ROWS


def test_one_file_of_a_zip_is_picked_by_its_path(read):
    archive = zipped({"50d.txt": "a 1 2\n", "100d.txt": TEXT})
    assert read(archive, member="100d.txt") == ROWS
    for member in ("", "200d.txt"):
        with pytest.raises(InputError, match=r"holds 50d.txt, 100d.txt.*as in .*vectors.50d.txt"):
            read(archive, member=member)


def test_odd_words_stay_whole(read):
    text = "at home 1.0 2.0\nwindows 7 3.0 4.0\n.\u00a0. 5.0 6.0\n# 7.0 8.0\nnan 9.0 0.0\n"
    assert read(text) == {
        "at home": [1, 2],
        "windows 7": [3, 4],
        ".\u00a0.": [5, 6],
        "#": [7, 8],
        "nan": [9, 0],
    }


@pytest.mark.parametrize("seed", range(5))
def test_kept_rows_are_the_wanted_and_the_first_others_in_their_best_spelling(read, seed):
    rng = np.random.default_rng(seed)
    spellings = [rng.choice(["w", "W"]) + str(n) for n in rng.integers(3000, size=6000)]
    wanted = {f"w{n}" for n in rng.integers(4000, size=200)}
    extra = int(rng.integers(3000))
    places = {}
    for place, spelling in enumerate(spellings):
        places.setdefault("w" + spelling[1:], []).append(place)
    kept = wanted | set([word for word in places if word not in wanted][:extra])
    expected = [
        (word, [min(found, key=lambda place: spellings[place] != word), 0.5])
        for word, found in places.items()
        if word in kept
    ]
    text = "".join(f"{spelling} {place} 0.5\n" for place, spelling in enumerate(spellings))
    assert list(read(text, wanted, extra).items()) == expected


def test_the_width_is_known_when_no_word_is_kept(inputs):
    assert read_vectors(inputs / "vectors-header.vec", ["dog"], 0).table.shape == (0, 3)


BAD_FILES = {
    "holds no vectors": [b"", b"\n\n", b"0 3\n", zipped({})],
    "is a binary file": [b"1 2\nthe " + np.float32([0.1, 0.2]).tobytes(), b"\xba\x16O/\x0c\0\0\0"],
    "line 1: is not a word and then numbers": [b"text1,text2\n", b"the,0.1,0.2\n"],
    "line 2: .* is not a finite number": [
        b"a 1 2\nb 1 " + bad for bad in (b"NaN", b"-inf", b"1e39", b"0,5", b"1_0")
    ],
    "line 2: ends in 3 numbers, but line 1": [b"a 0.1 0.2\nb 0.1 0.2 0.3\n", b"a 1 2\nb 1 2 3\n"],
    "line 2: ends in 1 numbers": [b"a 1 2\nat home 1\n", b"a 1 2\nb  1\n"],
    "line 2: ends in 0 numbers": [b"a 1\nb\n"],
    "line 2: ends in 2 numbers, but the header": [b"1 3\na 1 2\n"],
    "announces 3 rows, but 2 follow": [b"3 3\n" + TEXT.encode()],
    "cut short": [gzip.compress(TEXT.encode())[:-4], zipped({"v": TEXT})[:-30]],
    "over a million characters": [gzip.compress(b"a" * 3_000_000)],
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_gets_a_clear_error(read, message):
    for content in BAD_FILES[message]:
        with pytest.raises(InputError, match=message):
            read(content)


def test_a_missing_file_and_a_folder_are_told_apart(tmp_path):
    with pytest.raises(InputError, match=r"no such file.*glove\.840B\.300d"):
        read_vectors(tmp_path / "none.txt", [], 1)
    with pytest.raises(InputError, match="is a folder"):
        read_vectors(tmp_path, [], 1)


def test_glove_is_downloaded_by_name_once(server, monkeypatch):  # noqa: F811
    file = server.publish("glove.840B.300d.zip", zipped({"glove.840B.300d.txt": TEXT}))
    monkeypatch.setitem(VECTORS, "glove.840B.300d", file)
    for _ in range(2):
        assert read_vectors("glove.840B.300d", ["café"], 0).table.tolist() == [ROWS["café"]]
    assert server.requested == [file.name]


def test_a_large_file_reads_the_same_behind_a_progress_bar(read, monkeypatch):
    monkeypatch.setattr("kmatch.text.vectors._SLOW_FILE_BYTES", 0)
    monkeypatch.setattr("rich.console.Console.is_terminal", True)
    for content in (TEXT, gzip.compress(TEXT.encode()), zipped({"v": TEXT})):
        assert read(content) == ROWS


def test_real_glove_rows_equal_a_plain_parse(real_data):
    path = real_data / "vectors" / "glove.6B.100d.subset60k.txt.gz"
    with gzip.open(path, "rt", encoding="utf-8") as file:
        lines = file.readlines()
    expected = [line.split() for line in lines[:3] + lines[-1:]]
    vectors = read_vectors(path, [expected[-1][0]], 3)
    assert vectors.words == [row[0] for row in expected]
    np.testing.assert_array_equal(vectors.table, np.float32([row[1:] for row in expected]))
