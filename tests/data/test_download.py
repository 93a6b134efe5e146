import dataclasses
import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from rich.console import Console

from kmatch import console
from kmatch.download import cache_folder, download
from kmatch.errors import InputError, KmatchError
from tests.datasets.server import server, zipped  # noqa: F401

# ruff: noqa: F811  Fixtures are imported, then named as arguments.


def cached_names():
    return sorted(
        path.name for path in (cache_folder() / "downloads").glob("*") if path.name != ".lock"
    )


def test_a_file_is_downloaded_once_even_when_several_ask_at_once(server):
    file = server.publish("a.txt", b"words\n" * 50_000)
    with ThreadPoolExecutor() as pool:
        list(pool.map(download, [file] * 3))
    download(file)
    assert file.path.read_bytes() == b"words\n" * 50_000
    assert server.requested == ["a.txt"]


def test_a_terminal_shows_progress(server, monkeypatch, capsys):
    screen = io.StringIO()
    monkeypatch.setattr(
        console,
        "stderr",
        Console(file=screen, force_terminal=True, force_interactive=True, _environ={}),
    )
    download(server.publish("a.txt", b"x" * 200_000))
    assert "200k/200k" in capsys.readouterr().err


def test_a_publisher_is_told_that_it_is_kmatch_that_asks(server):
    download(server.publish("a.txt", b"words"))
    assert server.user_agent == "kmatch"


@pytest.mark.parametrize(
    ("served", "checked", "cut_at", "reason"),
    [
        (b"other", True, None, "has SHA-256 d9298a10.*not the published"),
        (b"<!DOCTYPE html><p>Sign in", False, None, "a web page"),
        (b"PK\x03\x04", False, None, "not a whole zip"),
        (b"", False, None, "is empty"),
        (zipped({"a": "b"}), False, 20, "broke off"),
        (None, True, None, "answered with 404"),
    ],
    ids=["changed", "page", "half a zip", "empty", "cut", "gone"],
)
def test_a_bad_download_is_explained_and_leaves_nothing(server, served, checked, cut_at, reason):
    file = server.publish("a.zip", zipped({"a": "b"}))
    server.files, server.cut_at = {} if served is None else {"a.zip": served}, cut_at
    with pytest.raises(KmatchError, match=reason):
        download(file if checked else dataclasses.replace(file, sha256=None))
    assert cached_names() == []


def test_offline_the_error_says_where_each_file_goes_and_they_are_then_used(server):
    files = [server.publish(name, name.encode()) for name in ("a.txt", "b.txt")]
    server.shutdown()
    server.server_close()
    with pytest.raises(KmatchError, match="does not answer") as error:
        download(*files)
    for file in files:
        assert f"{file.url}\n    as {file.path}" in str(error.value)
        file.path.write_text(file.name)
    download(*files)


def test_a_wrong_file_put_by_hand_is_refused_and_kept(server):
    file = server.publish("a.txt", b"right")
    file.path.parent.mkdir(parents=True)
    file.path.write_text("wrong")
    with pytest.raises(InputError, match=r"a\.txt: has SHA-256"):
        download(file)
    assert file.path.read_text() == "wrong"


def test_the_mirror_serves_when_the_first_address_fails(server):
    mirror = server.publish("copy.txt", b"repacked")
    file = dataclasses.replace(server.publish("a.txt", b"first"), mirror=mirror.url)
    del server.files["a.txt"]
    download(file)
    download(file)
    assert file.path.read_bytes() == b"repacked"


def test_what_a_killed_download_left_is_cleared(server):
    file = server.publish("a.txt", b"whole")
    (file.path.parent / ".partial-kmatch-old").mkdir(parents=True)
    download(file)
    assert cached_names() == ["a.txt"]


def test_an_unusable_cache_names_the_way_out(server, tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(KmatchError, match="Set KMATCH_CACHE"):
        download(server.publish("a.txt", b"whole"))
