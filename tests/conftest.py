import os
from pathlib import Path

import pytest

import kmatch  # Sets TensorFlow's environment before any test imports it.
import kmatch.console


@pytest.fixture(autouse=True)
def command_line_messages():
    """Tests read notes on standard error, with flags. test_console.py has what Python users get."""
    with kmatch.console.printing_notes():
        yield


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
