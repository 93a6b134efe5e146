"""The two distributions agree, and a light install says what it lacks. See also .ci/wheels."""

import importlib.metadata
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import kmatch
from kmatch import runtime

ROOT = Path(__file__).parents[1]
FULL, LITE = (
    tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
    for folder in (ROOT, ROOT / "lite")
)


def requirements(project, *extras):
    optional = project["optional-dependencies"]
    return {*project["dependencies"], *(line for extra in extras for line in optional[extra])}


def test_both_distributions_have_one_version_command_and_licence():
    assert FULL["version"] == LITE["version"] == kmatch.__version__
    assert FULL["scripts"] == LITE["scripts"]
    assert (ROOT / "lite" / LITE["license-files"][0]).read_text() == (ROOT / "LICENSE").read_text()


def test_kmatch_holds_all_of_kmatch_lite_at_the_same_floors():
    formats, own = ("excel", "parquet"), {"kmatch-lite[tables]"}
    assert requirements(LITE, "tables", "serve", *formats) - own <= requirements(FULL, *formats)


def admits(name, version):
    wanted = map(Requirement, requirements(FULL, "excel", "parquet"))
    (requirement,) = (each for each in wanted if each.name == name)
    return version in requirement.specifier


def test_floors_admit_the_versions_of_colab_and_mlflow():
    theirs = {"numpy": "2.1.3", "scipy": "1.16.3", "scikit-learn": "1.6.1", "pillow": "11.3"}
    theirs |= {"rich": "13.9.4", "requests": "2.32.4", "pyarrow": "23", "huggingface-hub": "1.17"}
    assert [name for name, version in theirs.items() if not admits(name, version)] == []


def test_the_manual_names_the_macs_that_cannot_install():
    assert not admits("onnxruntime", "1.23.2")  # The last for Intel Macs and for macOS 13.
    manual = " ".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    assert "Apple silicon and macOS 14 or later" in " ".join(manual.split())


def test_each_package_of_the_extra_tables_is_advised_as_such():
    wanted = {Requirement(line).name for line in LITE["optional-dependencies"]["tables"]}
    providers = importlib.metadata.packages_distributions()
    assert wanted <= {name.lower() for module in runtime._TABLES for name in providers[module]}


def test_without_tensorflow_commands_and_names_say_what_to_install(tmp_path):
    (tmp_path / "pairs.csv").write_text("text1,text2,label\na dog,a pup,yes\na dog,a car,no\n")
    model = ROOT / "tests/stored/2/re2.keras"
    program = f"""
import contextlib, sys
sys.path.insert(0, {str(ROOT)!r})
import kmatch
sys.modules.update(dict.fromkeys(kmatch.runtime._FULL))
sys.stderr = sys.stdout
from kmatch import cli
for command in (["evaluate", {str(model)!r}, "pairs.csv"], ["export", {str(model)!r}, "out"]):
    with contextlib.suppress(SystemExit):
        cli.main(command)
for call in (lambda: kmatch.Matcher, lambda: kmatch.layers, lambda: kmatch.load({str(model)!r})):
    try:
        call()
    except ImportError as error:
        print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.count("`pip install .`, which has TensorFlow.") == 5, done.stdout
    assert "Traceback" not in done.stdout


def test_the_failed_import_of_another_package_is_left_alone():
    with pytest.raises(ModuleNotFoundError), runtime.explaining_missing_packages():
        importlib.import_module("a_plugin_of_the_users")
