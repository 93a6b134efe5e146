import pytest


def test_json_agrees_with_predict_and_the_page_keeps_markup_as_text(cli, run, tmp_path):
    texts = "<script>bax</script> ben", "ben bax"
    found = cli("explain", run, *texts, "--json", "--out", tmp_path / "why.html").record()
    predicted = cli("predict", run, "--pair", *texts, "--json").record()
    assert found["probabilities"] == pytest.approx(predicted["probabilities"], abs=1e-5)
    assert "".join(span["text"] for span in found["sides"]["text1"]) == texts[0]
    page = (tmp_path / "why.html").read_text()
    assert "&lt;" in page and "<script>" not in page


def test_a_cut_pair_is_said_to_be_cut_once(cli, run):
    result = cli("explain", run, "bax ben " * 6, "ben")
    assert "text2: ben" in result.out and "limit of 8 tokens" in result.out
    assert result.err == ""


def test_the_page_cannot_replace_the_model(cli, run):
    assert (
        "belongs to the run" in cli("explain", run, "a", "b", "--out", run / "model.keras").error()
    )
    assert ".html" in cli("explain", run, "a", "b", "--out", run / "other.keras").error()
