"""Messages advise the command line's flags. In Python, they end with the arguments to use."""

import contextlib
from collections.abc import Iterator

# Those of `kmatch.data.load` and `kmatch.Settings`. A test checks that each exists.
ARGUMENTS = {
    "--columns": "columns=...",
    "--encoding": "encoding=...",
    "--header": "header=True",
    "--keep-labels": "keep_labels=...",
    "--no-header": "header=False",
    "--separator": "separator=...",
    "--skip-bad-rows": "skip_bad_rows=True",
    "--task": "task=...",
    "--class-weight": "class_weight=...",
    "--monitor": "monitor=...",
    "--positive-label": "positive_label=...",
    "--vectors": "vectors=...",
}

_on_command_line = False


@contextlib.contextmanager
def kept() -> Iterator[None]:
    """Leaves messages as they are written."""
    global _on_command_line
    before, _on_command_line = _on_command_line, True
    try:
        yield
    finally:
        _on_command_line = before


def for_reader(message: str) -> str:
    """The message, and then the arguments for the flags in it, unless this is the command line."""
    if _on_command_line:
        return message
    words = dict.fromkeys(word.strip("().,:;") for word in message.split())
    arguments = [ARGUMENTS[word] for word in words if word in ARGUMENTS]
    # A message that quotes another error has that one's arguments already.
    unsaid = [argument for argument in arguments if argument not in message]
    return f"{message} (In Python: {', '.join(unsaid)})" if unsaid else message
