"""Each command has a Python twin."""

import dataclasses
import inspect
import json

import pandas
import pytest
import typer

import kmatch
from kmatch.cli import _app
from kmatch.report.results import Figures, Report

COMMANDS = typer.main.get_command(_app).commands
TWINS = ("inspect", "train", "compare", "evaluate", "calibrate", "predict", "rank", "explain")
TWINS += ("export", "index", "search", "add", "remove", "link", "dedupe", "review", "serve")


@pytest.mark.parametrize("name", TWINS)
def test_each_option_is_a_keyword_of_the_twin(name):
    parameters = inspect.signature(getattr(kmatch, name)).parameters
    assert {option.name for option in COMMANDS[name].params} - {"as_json"} <= parameters.keys()
    assert all(each.kind is not each.VAR_KEYWORD for each in parameters.values())


def test_train_takes_a_path_and_keywords(training, splits):
    run, result = training
    report = kmatch.train(splits, run, epochs=1, max_length=8, batch_size=16, seed=3)
    assert report == result.record()
    assert report.keys() <= Report.__annotations__.keys()
    assert report["dev"].keys() <= Figures.__annotations__.keys()


def test_a_keyword_replaces_its_setting_and_none_is_ignored(splits, tmp_path, monkeypatch):
    monkeypatch.setattr("kmatch.api.training.train_on", lambda data, out, settings: settings)
    base = kmatch.Settings(epochs=9, patience=2, seed=5, symmetric=True)
    assert kmatch.train(splits, tmp_path, base, epochs=3) == dataclasses.replace(base, epochs=3)
    with pytest.raises(kmatch.InputError, match="columns is for data that is still to be read"):
        kmatch.train(kmatch.data.load(splits), tmp_path, columns="text2,text1,label")


def test_predict_gives_the_commands_answers_for_each_form(cli, run, model, splits, tmp_path):
    path = splits / "dev.csv"
    printed, frame = cli("predict", run, path, "--json").records(), pandas.read_csv(path)
    for data in (path, frame, (frame["text1"], frame["text2"])):
        found = kmatch.predict(model, data)
        assert [each.probabilities for each in found] == [row["probabilities"] for row in printed]
        assert [each.label for each in found] == [row["label"] for row in printed]
    kmatch.predict(model, frame, out=tmp_path / "out.jsonl")
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())) == printed


def test_rank_takes_a_list_records_or_a_table(cli, run, model, write):
    texts = ["kip kot rum", "bip ben bax"]
    printed = cli("rank", run, "bax ben bip", write("a.txt", "\n".join(texts)), "--json").records()
    for given in (texts, [{"text": text} for text in texts], pandas.DataFrame({"text": texts})):
        found = list(map(vars, kmatch.rank(model, "bax ben bip", given)))
        assert found == [each | {"stage": None} for each in printed]


def test_explain_and_inspect_return_what_their_commands_print(cli, run, model, splits):
    explained = dataclasses.asdict(kmatch.explain(model, "bax ben", "ben bax"))
    assert explained == cli("explain", run, "bax ben", "ben bax", "--json").record()
    assert kmatch.inspect(splits) == cli("inspect", splits, "--json").record()
    assert kmatch.inspect(pandas.read_csv(splits / "dev.csv"))["rows"] == 30
