"""Messages are written with the command line's flags. In Python they name the arguments."""

import contextlib
import functools
import re
import sys
from collections.abc import Iterator
from types import CodeType

# Each flag that has an argument in Python, with the values that may follow it in a message.
FLAGS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("--columns", "--encoding", "--separator", "--keep-labels"), ()),
    **dict.fromkeys(("--dev", "--test", "--out", "--seed", "--seeds", "--preset"), ()),
    **dict.fromkeys(("--teacher", "--transfer", "--mine", "--positive-label"), ()),
    **dict.fromkeys(("--epochs", "--batch-size", "--learning-rate", "--max-length"), ()),
    **dict.fromkeys(("--header", "--no-header", "--skip-bad-rows", "--symmetric"), ()),
    **dict.fromkeys(("--objective", "--format"), ()),
    "--class-weight": ("balanced",),
    "--encoder": ("re2", "esim", "bert", "sbert"),
    "--monitor": ("accuracy", "macro_f1", "f1", "map", "mrr", "ndcg", "spearman", "pearson"),
    "--negatives": ("random", "hard"),
    "--precision": ("float32", "mixed_bfloat16", "mixed_float16"),
    "--task": ("classes", "score"),
    "--vectors": ("auto", "none"),
}
_IRREGULAR = {
    "--header": "header=True",
    "--no-header": "header=False",
    "--skip-bad-rows": "skip_bad_rows=True",
    "--symmetric": "symmetric=True",
    "--objective": "`objectives`",
}
# A command in backticks, or a flag and then perhaps a placeholder such as TEXT1,TEXT2 or a word.
_MENTION = re.compile(
    r"`[^`]*`|(?<![\w-])(?P<flag>--[a-z]+(?:-[a-z]+)*)"
    r"(?: (?:(?P<placeholder>[A-Z]{3}[A-Z0-9,\[\]]*[A-Z0-9\]])|(?P<word>[a-z0-9_]+)))?"
)

_on_command_line = False


@contextlib.contextmanager
def kept() -> Iterator[None]:
    """Leaves the flags in messages as they are written."""
    global _on_command_line
    before, _on_command_line = _on_command_line, True
    try:
        yield
    finally:
        _on_command_line = before


def for_reader(message: str) -> str:
    """The message with arguments in place of flags, unless this is the command line.

    A message also holds users' text and file names, which may look like flags. So only whole
    phrases that stand in kmatch's own source are reworded.
    """
    if _on_command_line or "--" not in message:
        return message
    modules = [name for name in list(sys.modules) if re.match(r"kmatch\.(?!cli\b|flags$)", name)]
    found = {phrase for name in modules for phrase in _phrases(name) if phrase in message}
    for phrase in sorted(found, key=len, reverse=True):
        message = message.replace(phrase, _MENTION.sub(_as_argument, phrase))
    return message


def _as_argument(mention: re.Match[str]) -> str:
    flag = mention["flag"]
    if flag not in FLAGS:
        return mention[0]
    name, rest = flag.removeprefix("--").replace("-", "_"), mention[0].removeprefix(flag)
    if flag in _IRREGULAR:
        return _IRREGULAR[flag] + rest
    if mention["placeholder"] or mention["word"] in FLAGS[flag]:
        return f'{name}="{rest.strip()}"'
    return f"`{name}`{rest}"


@functools.cache
def _phrases(module: str) -> list[str]:
    """A module's string literals, and fixed parts of f-strings, that have a flag and more."""
    spec = getattr(sys.modules[module], "__spec__", None)
    if spec is None or not hasattr(spec.loader, "get_code"):
        return []
    literals = _literals(spec.loader.get_code(spec.name))
    return [text for text in literals if "--" in text and text.strip(" .,") not in FLAGS]


def _literals(constant: object) -> Iterator[str]:
    if isinstance(constant, str):
        yield constant
    elif isinstance(constant, CodeType | tuple):
        for each in constant.co_consts if isinstance(constant, CodeType) else constant:
            yield from _literals(each)
