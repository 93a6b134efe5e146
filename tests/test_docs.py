"""Runs each page of the manual as written, in a folder that holds `samples/`.

A page that names `run` also finds that of `kmatch train samples/pairs.csv --out run`. A page that
shows no output trains for one epoch. `tests/manual.py` says what is done with each kind of block.
"""

import contextlib
import dataclasses
import re
import shutil
from pathlib import Path
from unittest import mock

import pytest
import typer

import kmatch
from kmatch import cli
from kmatch.exporting import metadata
from kmatch.exporting.onnx_export import writer
from kmatch.training.run import train_on
from tests.manual import assert_shows, blocks, run_page
from tests.speed import eagerly

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md", ROOT / "exported/README.md", ROOT / "samples/README.md"]
COMMANDS = typer.main.get_command(cli._app).commands
# Their own Keras code must work as a graph too.
TRACED = {"extending.md", "layers.md"}


def name_of(page):
    return str(page.relative_to(ROOT))


def has_examples(page):
    found = (each for each in blocks(page) if "<!-- Not run:" not in each.before)
    return any(each.commands or each.language == "python" for each in found)


@pytest.fixture(scope="module")
def run(real_vectors, tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual") / "run"
    with contextlib.chdir(ROOT):
        kmatch.train("samples/pairs.csv", folder)
    return folder


@pytest.fixture(scope="module")
def exports_once():
    """Several pages export the same run to ONNX. It is converted and checked for the first."""
    files, check, made, checked = writer.files, writer.check, {}, set()

    def files_once(model, **how):
        key = metadata.describe(model)["fingerprint"], *how.items()
        if key not in made:
            made[key] = files(model, **how)
        return made[key]

    def check_once(model, folder):
        if (checksums := (folder / "checksums.json").read_text()) not in checked:
            check(model, folder)
            checked.add(checksums)

    with mock.patch.multiple(writer, files=files_once, check=check_once):
        yield


@pytest.mark.usefixtures("exports_once")
@pytest.mark.parametrize("page", [x for x in MANUAL if has_examples(x)], ids=name_of)
def test_examples_run_and_print_what_is_shown(page, real_vectors, tmp_path, monkeypatch, request):
    def train_briefly(data, out, settings):
        if Path(out) == Path("run"):  # It is finished, and refuses other settings.
            return train_on(data, out, settings)
        with contextlib.nullcontext() if page.name in TRACED else eagerly():
            return train_on(data, out, dataclasses.replace(settings, epochs=1, batch_size=128))

    if any(re.search(r'[ "]run["\s]', each.code) for each in blocks(page)):
        shutil.copytree(request.getfixturevalue("run"), tmp_path / "run")
    if not any(each.is_output for each in blocks(page)):
        monkeypatch.setattr("kmatch.api.training.train_on", train_briefly)
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    run_page(page)


@pytest.mark.parametrize("shown", ["F1 88.0% on 3 rows", "F1 98.0% on 4 rows", "Done\nStarted"])
def test_output_that_was_not_printed_is_noticed(shown):
    real = "Started\nA note\nF1 98.4%  on 3 rows\nDone\n"
    assert_shows("Started\n...\nF1 97.0% on 3 rows", real)
    with pytest.raises(AssertionError):
        assert_shows(shown, real)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_commands_parse_and_links_lead_somewhere(page):
    for block in blocks(page):
        for name, *arguments in block.commands:
            COMMANDS[name].make_context(name, arguments)
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            slugs = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert anchor in slugs, f"{target}#{anchor}"


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)", MANUAL[0].read_text("utf-8")))
    assert linked == {page.name for page in MANUAL[1:]}


def test_the_command_lines_page_has_every_flag():
    shown = set(re.findall(r"--[a-z0-9-]+", (ROOT / "docs/cli.md").read_text("utf-8")))
    options = [each for command in COMMANDS.values() for each in command.params]
    flags = {flag for each in options for flag in each.opts + each.secondary_opts if flag[0] == "-"}
    assert shown - {"---", "--help", "--version"} == flags
