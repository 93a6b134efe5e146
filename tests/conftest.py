import gc
import os
import random
import sys
from pathlib import Path

import numpy as np
import pytest

import kmatch  # Sets TensorFlow's environment before any test imports it.
import kmatch.console
from kmatch.download import cache_folder
from tests.tiny_vectors import cache_with_tiny_vectors

_SLOWEST = (
    "tests/model/",
    "tests/recipes/",
    "tests/exporting/",
    "tests/training/",
    "tests/test_contract.py",
    "tests/test_default_model.py",
    "tests/test_docs.py",
    "tests/test_stored.py",
)
_WITH_GRAPPLER = ("tests/exporting/", "tests/test_default_model.py", "tests/test_stored.py")

# Each worker has one core, and so has each process that it starts. More threads would only spin.
for variable in ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


# Importing TensorFlow and tracing make millions of objects, which Python would sweep over and over.
gc.set_threshold(100_000)


def pytest_collection_modifyitems(items):
    """Starts the slowest files first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith(_SLOWEST))


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Grappler takes a quarter of a tiny model's time, so it runs only where it could matter."""
    if "tensorflow" in sys.modules:
        from tests.speed import optimise_graphs

        optimise_graphs(item.nodeid.startswith(_WITH_GRAPPLER))


def _seed():
    random.seed(0)  # Keras draws the seeds of its layers from here.
    np.random.seed(0)
    if "keras" in sys.modules:
        sys.modules["keras"].utils.set_random_seed(0)


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(fixturedef):
    """Shared fixtures are made before `seeded` runs, after whichever test came last."""
    if fixturedef.scope != "function":
        _seed()


@pytest.fixture(autouse=True)
def seeded():
    _seed()


@pytest.fixture(scope="session", autouse=True)
def real_cache(tmp_path_factory):
    """The user's own cache. Tests get another, in which the default vectors are tiny."""
    real = cache_folder()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KMATCH_CACHE", cache_with_tiny_vectors(tmp_path_factory.mktemp("cache")))
        yield real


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
