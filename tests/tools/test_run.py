"""`tools/run`, with stand-ins for Python and uv that install nothing."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs bash")

OLD = "#!/bin/sh\nexit 1\n"
NEW = """#!/bin/sh
if [ "$2" = venv ]; then
  rm -rf "$4" && mkdir -p "$4/bin" && cp "$0" "$4/bin/python" && cp "$0" "$4/bin/uv"
fi
"""


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def run(tmp_path):
    """Runs a copy of the script, on a machine whose `python3` is too old."""
    write_program(tmp_path / "tools/run", (Path(__file__).parents[2] / "tools/run").read_text())
    (tmp_path / "pyproject.toml").touch()
    write_program(tmp_path / "bin/python3", OLD)
    for name in ("bash", "cmp", "cp", "dirname", "echo", "mkdir", "rm"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    command, env = [tmp_path / "tools/run", "echo", "ran"], {"PATH": str(tmp_path / "bin")}
    return lambda: subprocess.run(command, env=env, capture_output=True, text=True)


def test_with_no_python_that_suits_it_says_which_is_needed_and_leaves_nothing(run, tmp_path):
    done = run()
    assert done.returncode == 1 and "needs Python 3.11 or later" in done.stderr
    assert not (tmp_path / ".venv").exists()


def test_it_finds_a_newer_python_and_replaces_an_environment_of_an_old_one(run, tmp_path):
    write_program(tmp_path / ".venv/bin/python", OLD)
    write_program(tmp_path / "bin/python3.12", NEW)
    assert run().stdout == "ran\n"
    assert (tmp_path / ".venv/bin/python").read_text() == NEW
