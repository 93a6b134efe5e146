"""What `link` may write over."""

import shutil
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[1]
TABLES = [SHARED / "inputs" / "tables" / name for name in ("left.csv", "right.csv")]


@pytest.mark.parametrize(
    ("name", "matches", "message"),
    [
        ("other.csv", "left_id,right_id\n1,11\n", "is not an earlier result"),
        ("links.csv", "left_id,right_id,probability\n1,11,0.9\n", "learned from"),
    ],
)
def test_link_keeps_the_matches_that_the_run_was_trained_on(cli, write, name, matches, message):
    out = write(name, matches)
    run = shutil.copytree(SHARED / "stored" / "2" / "matches_run", out.with_name("run"))
    report = run / "report.json"
    report.write_text(report.read_text().replace("The matches", "links.csv"))
    assert message in cli("link", run, *TABLES, "--out", out).error()
    assert out.read_text() == matches
