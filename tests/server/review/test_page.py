"""The review page in a real browser."""

import csv

import pytest
from selenium.webdriver import Keys

import kmatch
from tests.server.review.browser import CHROMIUM, DRIVER, laptop_browser, review_process

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (CHROMIUM and DRIVER), reason="needs chromium and chromedriver on PATH"),
]

MARKUP = "<img src=x onerror=alert(1)><b>Kate</b>"


@pytest.fixture(scope="module")
def tab():
    with laptop_browser() as tab:
        yield tab


def saved(path):
    with path.open(encoding="utf-8") as file:
        return [[x["left_id"], x["right_id"], x["label"]] for x in csv.DictReader(file)]


def test_label_undo_restart_split_and_join_by_keyboard(tab, samples, tmp_path):
    table, labels = tmp_path / "customers.csv", tmp_path / "labels.csv"
    text = (samples / "customers.csv").read_text("utf-8")
    table.write_text(text.replace("Walsh, Kate", f"Walsh, {MARKUP}"), "utf-8")
    with (samples / "customers_truth.csv").open() as file:
        entity = dict(csv.reader(file))

    with review_process(table, "--labels", labels) as (process, port):
        tab.open(port)
        given = []
        for _ in range(4):
            one, other = tab.pair
            is_same = entity[one] == entity[other]
            tab.press("s" if is_same else "d")
            given.append([one, other, str(int(is_same))])
            assert saved(labels) == given
        tab.press("z")
        assert (tab.pair, saved(labels)) == (given[-1][:2], given[:-1])
        tab.press("u")
        given[-1][2] = "unsure"
        assert tab.driver.get_log("browser") == []
        process.terminate()
        assert process.wait() == 0

    tab.press("s")
    assert "is not running" in tab.texts("#message")[0] and saved(labels) == given

    with review_process(table, "--labels", labels, "--port", port):
        tab.open(port)
        assert tab.pair not in [each[:2] for each in given]
        tab.press("4")
        assert tab.texts(".answer")[0] == "unsure" and len(tab.texts(".answer")) == 4

        tab.press("3", "C001", Keys.TAB, "C003", Keys.ENTER)
        assert f"Walsh, {MARKUP}" in tab.texts(".cell")
        assert tab.texts("#content img, #content b") == []

        tab.press("2", "/", "C143", Keys.ENTER)
        assert sorted(tab.texts("[data-row]:not(.outside) bdi")) == ["C004", "C143", "C202"]
        tab.press("x")
        tab.wait_for("tbody", 2)  # It stays in view, as a row on its own.

        tab.press("/", "C002", Keys.ENTER, "j", "/", "C001", Keys.ENTER)
        assert tab.texts(".current bdi") == ["C001"]
        tab.press("j")
        assert "are joined" in tab.texts("#message")[0]
        assert tab.texts("#content img, #content b") == []

    cluster = {row["id"]: row["cluster"] for row in kmatch.dedupe(table, labels=labels)}
    assert cluster["C143"] not in (cluster["C004"], cluster["C202"])
    assert cluster["C001"] == cluster["C002"]
    for one, other, label in given[:3]:
        assert (cluster[one] == cluster[other]) == (label == "1")


def test_two_tabs_keep_each_others_answers(tab, samples, tmp_path):
    tables, labels = (samples / "shop.csv", samples / "supplier.csv"), tmp_path / "labels.csv"
    with review_process(*tables, "--labels", labels) as (_, port):
        tab.open(port)
        first, pair = tab.driver.current_window_handle, tab.pair
        tab.driver.switch_to.new_window("tab")
        tab.open(port)
        tab.press("d")
        tab.driver.switch_to.window(first)
        tab.press("s")
        assert "answered elsewhere" in tab.texts("#message")[0]
        second = tab.pair
        tab.press("s")
        assert saved(labels) == [[*pair, "0"], [*second, "1"]]
