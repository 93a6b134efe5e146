import os
from pathlib import Path

import pytest

import kmatch  # noqa: F401  Sets TensorFlow's environment before any test imports it.


@pytest.fixture(scope="session")
def inputs():
    """The folder of small, awkward files."""
    return Path(__file__).parent / "inputs"


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which the repository does not hold."""
    if not os.environ.get("KMATCH_DATA"):
        pytest.skip("needs real data: set KMATCH_DATA")
    return Path(os.environ["KMATCH_DATA"])
