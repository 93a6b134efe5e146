import json
import shutil
from pathlib import Path

import pytest

import kmatch_lite

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="session")
def stored():
    return STORED / "3" / "onnx"


@pytest.fixture(scope="session")
def model(stored):
    return kmatch_lite.load(stored, threads=1)


@pytest.fixture(scope="session")
def without_fields():
    return kmatch_lite.load(STORED / "2" / "onnx", threads=1)


@pytest.fixture
def edited(stored, tmp_path):
    """Makes version 1 of a copy, with other metadata or limits."""

    def edit(**changes):
        version = shutil.copytree(stored, tmp_path / "light" / "1")
        path = version / "assets.extra/kmatch.json"
        about = json.loads(path.read_bytes())
        for name, value in changes.items():
            (about["limits"] if name.startswith("max_") else about)[name] = value
        path.write_text(json.dumps(about))
        return version

    return edit
