"""Writes docs/api.md from the signatures and docstrings of the public names."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import kmatch
from kmatch import atomic

PAGE = Path(__file__).parents[1] / "docs" / "api.md"

_INTRODUCTION = """# API reference

These are all the public names. Anything else may change in any release.

<!-- Written by tools/api_reference.py from the docstrings. Edit those, and run it again. -->"""
_SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises|Examples?):\n((?: .*\n|\n)*)", re.M)
# Keras and kmatch call these, and users do not.
_PLUMBING = {
    *("build", "get_config", "from_config", "compute_mask", "compute_output_shape"),
    *("train_step", "test_step", "predict_step", "metrics_names", "traced_logits", "feed_logits"),
    *("warn_of_cuts", "as_first_release", "is_transformer", "matches_softly"),
    *("calibrated", "calibration", "check_labels", "search_each", "prepare", "positive", "where"),
    *("on_layout", "score_owners", "label_ids", "encode_strings", "choose_head", "start_head"),
    *("serving", "local_maps", "read_queries"),
}
_WIDTH = 100


def public_names(module: ModuleType = kmatch) -> dict[str, Any]:
    """What `kmatch.__all__` lists, and what its packages list in turn, by dotted path."""
    found, packages = {}, []
    for name in module.__all__:
        if isinstance(value := getattr(module, name), ModuleType):
            packages.append(value)
        else:
            found[f"{module.__name__}.{name}"] = value
    for package in packages:
        found |= public_names(package)
    return found


def render() -> str:
    """The whole page."""
    parts, package = [_INTRODUCTION], ""
    for path, value in public_names().items():
        if (home := path.rpartition(".")[0]) != package:
            parts.append(f"## {home}")
            package = home
        parts += [f"### {path}", *_entry(path, value)]
        for name, member in _members(value) if inspect.isclass(value) else ():
            parts += [f"#### {value.__name__}.{name}", *_entry(name, member)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _members(owner: type) -> Iterator[tuple[str, Any]]:
    """Its documented methods and properties, with those from bases that have no entry."""
    public, seen = list(public_names().values()), set(_PLUMBING)
    for base in owner.__mro__:
        if base is not owner and (base in public or not base.__module__.startswith("kmatch.")):
            break
        for name, member in vars(base).items():
            member = getattr(member, "__func__", member)
            is_code = inspect.isfunction(member) or isinstance(member, property)
            if is_code and member.__doc__ and not name.startswith("_") and name not in seen:
                seen.add(name)
                yield name, member


def _entry(name: str, value: Any) -> list[str]:
    text = inspect.cleandoc(value.__doc__ or "") + "\n"
    return [_signature(name, value), _SECTION.sub(_section, text).strip()]


def _signature(name: str, value: Any) -> str:
    """The call with its defaults. Annotations are left out: the text says what each one takes."""
    if isinstance(value, property) or (
        inspect.isclass(value) and issubclass(value, Exception | dict)
    ):
        return ""
    is_plain_class = inspect.isclass(value) and not issubclass(value, tuple)
    signature = inspect.signature(value.__init__ if is_plain_class else value)
    parameters = [
        each.replace(annotation=each.empty, default=_default(each.default))
        for each in signature.parameters.values()
        if each.name not in ("self", "cls")
    ]
    call = f"{name}{inspect.Signature(parameters)}"
    return "```text\n" + textwrap.fill(call, _WIDTH, subsequent_indent="    ") + "\n```"


def _default(value: Any) -> Any:
    """The value, unless it has no literal: its `repr` may then hold an address."""
    if value is inspect.Parameter.empty:
        return value
    try:
        return ast.literal_eval(repr(value))
    except (ValueError, SyntaxError):
        return _Omitted()


class _Omitted:
    def __repr__(self) -> str:
        return "..."


def _section(match: re.Match[str]) -> str:
    title, body = match[1], textwrap.dedent(match[2]).strip()
    if title.startswith("Example"):
        return f"```pycon\n{body}\n```\n\n"
    if title in ("Args", "Attributes"):
        body = re.sub(r"^(\S[^:\n]*):", r"- `\1`:", body, flags=re.M)
    return f"**{title}**\n\n{body}\n\n"


if __name__ == "__main__":
    atomic.write_text(PAGE, render())
