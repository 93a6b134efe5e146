import json
from pathlib import Path
from xml.etree import ElementTree

from tools.results import chart

ROOT = Path(__file__).parents[2]


def test_results_reach_the_readmes_table_and_picture(tmp_path):
    (tmp_path / "README.md").write_bytes((ROOT / "README.md").read_bytes())
    baselines = {"tfidf": 0.5, "char_ngrams": 0.6}
    record = {"metric": "f1", "figures": [0.7, 0.8], "baselines": baselines}
    (tmp_path / "abt_buy.json").write_text(json.dumps(record))
    for _ in range(2):
        chart.write(tmp_path, tmp_path)
    readme = (tmp_path / "README.md").read_text("utf-8")
    assert readme.count("| F1 | 75.0% | 60.0% |") == 1 and "## Manual" in readme
    picture = ElementTree.parse(tmp_path / "docs/images/defaults.svg").getroot()
    assert {"Abt-Buy", "75.0%", "60.0%"} <= set(picture.itertext())
