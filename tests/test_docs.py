"""Runs the manual's examples, in a folder that holds the files they name.

The README's run stands in for the other runs of its kind. Their commands still read their data and
check their settings. Training is traced only where a page makes a model of its own.
"""

import contextlib
import dataclasses
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

import kmatch
from kmatch import cli
from kmatch.data.known_matches import KnownMatches
from kmatch.hub import pretrained
from kmatch.training import defaults
from kmatch.training.from_matches.entities import split_by_entity
from kmatch.training.run import train_on
from kmatch.training.trained_pairs import SeenPairs
from tests.evaluation.made_up import graded
from tests.made_up import pairs_of
from tests.speed import eagerly

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "exported/README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(cli._app).commands

# The first tables that a page shows: each one's name, and the form of its further rows.
TABLES = {
    "search.md": [("faq.csv", "q{number},{0},topic_{group},Ask us.")],
    "duplicates.md": [
        ("tickets.csv", "a{number},{0}\nb{number},{0} please"),
        ("duplicates.csv", "a{number},b{number}"),
    ],
    "records.md": [
        ("ours.csv", "a{number},{0},Acme,9.50"),
        ("theirs.csv", "b{number},Acme {0},9.5"),
        ("matches.csv", "a{number},b{number}"),
    ],
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("kmatch ")]


def run_examples(page):
    for command in commands(page):
        if "hf://" not in " ".join(command):
            with pytest.raises(SystemExit) as stop:
                cli.main(command)
            assert not stop.value.code, command
    exec("\n".join(blocks(page, "python")), {"__name__": "example"})


def write_files():
    """Made-up rows, under the header and the rows that each job's page shows."""

    def write(name, start, row, pairs):
        rows = enumerate(zip(pairs.texts1, pairs.texts2, pairs.labels, strict=True))
        lines = (row.format(*cells, number=n, group=n // 4 + 2) for n, cells in rows)
        Path(name).write_text(start + "\n".join(lines))

    for name, page, row in (
        ("questions.csv", "duplicates.md", "{},{},{}"),
        ("answers.csv", "ranking.md", "{group},Who sleeps in house {group} at night?,{1},{2}"),
        ("products.csv", "records.md", "{number},{0},Acme,9.50,{number},{1},,9.5,{2}"),
    ):
        write(name, blocks(ROOT / "docs" / page, "csv")[-1], row, pairs_of(40))
        shutil.copy(name, f"new_{name}")
    for name, seed in (("pairs.csv", 0), ("test.csv", 1)):
        write(name, "text1,text2,label\n", "{},{},{}", pairs_of(40, seed))
    for name, seed in (("checked.csv", 2), ("more_pairs.csv", 3)):
        write(name, "text1,text2,label\n", "{},{},{}", pairs_of(200, seed))
    for name, seed in (("scores.csv", 0), ("more_scores.csv", 1)):
        write(name, "text1,text2,score\n", "{},{},{}", graded(40, seed))
    for page, tables in TABLES.items():
        for (name, row), start in zip(tables, blocks(ROOT / "docs" / page, "csv"), strict=False):
            write(name, start, row, pairs_of(12))
    Path("queries.txt").write_text("Where is my card?\nA new PIN, please\n")
    Path("candidates.txt").write_text("Sea otters sleep afloat.\nThe shop opens at nine.\n")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Where the README's examples have run, offline and for one epoch."""
    folder, train = tmp_path_factory.mktemp("manual"), train_on

    def train_briefly(data, out, settings):
        if isinstance(data, KnownMatches):
            split_by_entity(data, 0, SeenPairs().trained)
        elif not (Path("run").exists() and settings.encoder == "re2" and data.labels):
            with eagerly() if isinstance(settings.encoder, str) else contextlib.nullcontext():
                return train(data, out, dataclasses.replace(settings, epochs=1, batch_size=64))
        else:
            defaults.for_data(settings, data)
        shutil.copytree("run", out)
        return json.loads(Path(out, "report.json").read_bytes())

    with pytest.MonkeyPatch.context() as patch, contextlib.chdir(folder):
        patch.setattr(pretrained, "default_pieces", lambda rules, width: None)
        patch.setattr("kmatch.api.training.train_on", train_briefly)
        write_files()
        run_examples(ROOT / "README.md")
        yield folder


def test_the_readmes_commands_lead_to_an_export(folder):
    assert (folder / "exported/mine/1/saved_model.pb").exists()


@pytest.mark.parametrize(
    ("page", "leaves"),
    [
        ("duplicates.md", "clusters.csv"),
        ("search.md", "help.index"),
        ("ranking.md", "runs/answers"),
        ("records.md", "links.csv"),
        ("scores.md", "similarity.keras"),
        ("improving.md", "runs/wide/report.html"),
        ("serving.md", "exported/mine/2"),
        ("keras.md", "mine.keras"),
        ("layers.md", "pair_model.keras"),
        ("extending.md", "runs/bag/model.keras"),
    ],
)
def test_examples_run(page, leaves, folder, monkeypatch):
    def export_again(run, base, format, **limits):
        return shutil.copytree("exported/mine/1", Path(base, "2"))

    monkeypatch.setattr(kmatch, "export", export_again)  # The README's is real.
    with contextlib.nullcontext() if page in ("layers.md", "extending.md") else eagerly():
        run_examples(ROOT / "docs" / page)
    assert (folder / leaves).exists()


def test_the_example_of_a_training_run_works(folder):
    exec(*blocks(ROOT / "docs/training.md", "python"), {})
    assert (folder / "runs/mine/report.html").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_commands_parse_and_links_lead_somewhere(page):
    for name, *arguments in commands(page):
        COMMANDS[name].make_context(name, arguments)
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_command_lines_page_has_every_flag():
    shown = set(re.findall(r"--[a-z0-9-]+", (ROOT / "docs/cli.md").read_text("utf-8")))
    options = [each for command in COMMANDS.values() for each in command.params]
    flags = {flag for each in options for flag in each.opts + each.secondary_opts if flag[0] == "-"}
    assert shown - {"---", "--help", "--version"} == flags
