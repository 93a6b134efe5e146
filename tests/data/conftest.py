import pytest


@pytest.fixture
def write(tmp_path):
    """Makes a file from its content."""

    def make(content, name="pairs.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return make
