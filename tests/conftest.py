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

# The slow tier: these, and tests marked `slow`. Plain `pytest` leaves it out.
_SLOW = (
    "tests/cli/test_calibrate.py",
    "tests/cli/test_scores.py",
    "tests/comparison/",
    "tests/exporting/",
    "tests/hub/test_real_models.py",
    "tests/model/",
    "tests/objectives/test_learning.py",
    "tests/recipes/",
    "tests/training/",
    "tests/test_contract.py",
    "tests/test_default_model.py",
    "tests/test_docs.py",
    "tests/test_stored.py",
)
_LIGHT_CORE = ("data", "evaluation", "inference", "matching", "server", "store", "tables", "text")
_KERAS_HALF = ("keras", "keras_hub", "tensorflow", "tensorflow_datasets", "tensorflow_text")
_WITH_GRAPPLER = ("tests/exporting/", "tests/test_default_model.py", "tests/test_stored.py")

# Each worker has one core, and so has each process that it starts. More threads would only spin.
for variable in ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


# Importing TensorFlow and tracing make millions of objects, which Python would sweep over and over.
gc.set_threshold(100_000)


def pytest_addoption(parser):
    parser.addoption(
        "--without-tensorflow",
        action="store_true",
        help="Run the light core's tests, with TensorFlow and Keras impossible to import.",
    )


def pytest_configure(config):
    """Naming a path, a marker or a keyword chooses from both tiers."""
    names_paths = config.args_source == pytest.Config.ArgsSource.ARGS
    if config.getoption("without_tensorflow"):
        sys.modules.update(dict.fromkeys(_KERAS_HALF))
        config.option.markexpr = config.option.markexpr or "light"
    elif not (names_paths or config.option.markexpr or config.option.keyword):
        config.option.markexpr = "not slow"


def pytest_ignore_collect(collection_path, config):
    is_light = collection_path.name in _LIGHT_CORE
    is_top = collection_path.parent == Path(__file__).parent
    return True if config.getoption("without_tensorflow") and is_top and not is_light else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the tiers. Slow files start first, so that no worker is left alone with one."""
    for item in items:
        if item.nodeid.startswith(_SLOW):
            item.add_marker("slow")
        if item.nodeid.split("/")[1] in _LIGHT_CORE and not item.get_closest_marker("tensorflow"):
            item.add_marker("light")
    items.sort(key=lambda item: not item.nodeid.startswith(_SLOW))


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Grappler takes a quarter of a tiny model's time, so it runs only where it could matter."""
    if sys.modules.get("tensorflow"):
        from tests.speed import optimise_graphs

        optimise_graphs(item.nodeid.startswith(_WITH_GRAPPLER))


def _seed():
    random.seed(0)  # Keras draws the seeds of its layers from here.
    np.random.seed(0)
    if sys.modules.get("keras"):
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


@pytest.fixture(scope="module")
def own_cache(tmp_path_factory):
    """For a module that must not find the scores that another's teachers have cached."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KMATCH_CACHE", cache_with_tiny_vectors(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def real_vectors(real_cache):
    """For tests whose results depend on what words mean. Gives the name of the vectors' model."""
    from tests.hub.test_real_models import fetched

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KMATCH_CACHE", str(real_cache))
        yield fetched("hf://sentence-transformers/all-MiniLM-L6-v2")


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
def cut_from_real_data(real_data):
    """The folder of small, awkward files that the repository may not hold."""
    folder = real_data.parent / "inputs/matching"
    if not folder.exists():
        pytest.skip("needs inputs/matching beside KMATCH_DATA")
    return folder


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which the repository does not hold."""
    if not os.environ.get("KMATCH_DATA"):
        pytest.skip("needs real data: set KMATCH_DATA")
    return Path(os.environ["KMATCH_DATA"])


@pytest.fixture(scope="session")
def samples():
    """The folder of the manual's sample files."""
    return Path(__file__).parents[1] / "samples"
