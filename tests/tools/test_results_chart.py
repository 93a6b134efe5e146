import json
from xml.etree import ElementTree

from tools.results import chart


def test_results_reach_the_readmes_picture(tmp_path):
    baselines = {"tfidf": 0.5, "char_ngrams": 0.6}
    record = {"metric": "f1", "figures": [0.7, 0.8], "baselines": baselines}
    (tmp_path / "abt_buy.json").write_text(json.dumps(record))
    (tmp_path / "assisted").mkdir()
    (tmp_path / "assisted/abt_buy.json").write_text(json.dumps({"seeds": [{"figure": 0.81}]}))
    chart.write(tmp_path, tmp_path / "assisted", tmp_path)
    picture = ElementTree.parse(tmp_path / "docs/images/defaults.svg").getroot()
    assert {"Abt-Buy", "75.0%", "60.0%", "81.0%"} <= set(picture.itertext())
