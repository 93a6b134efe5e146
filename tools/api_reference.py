"""Writes the two reference pages from the signatures and docstrings of the public names."""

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

DOCS = Path(__file__).parents[1] / "docs"

# Each page's sections, and their names in order. A package stands for all its names.
SECTIONS = {
    "api.md": {
        "Deduplicate and link": "dedupe link review RecordExplanation",
        "Search": "index search add remove load_index Index SearchResult SearchFigures",
        "Train": "inspect train Settings evaluate calibrate compare",
        "Use a trained model": "predict Prediction rank RankedCandidate explain Explanation export",
        "Serve": "serve",
        "Read data": "data.load data.read data.read_known_matches data.record_text",
        "Errors": "KmatchError InputError KmatchWarning",
    },
    "keras-api.md": {
        "The model": "load Matcher Head",
        "Data": "data.Pairs data.Splits data.KnownMatches",
        "Encoders": "encoders",
        "Objectives": "objectives",
        "Layers": "layers",
        "For scripts like the recipes": "command_line best_on_dev print_report is_chief",
    },
}
_INTRODUCTIONS = {
    "api.md": """# Python reference

Each [command](cli.md) has a function of the same name. Where one reads a file, `encoding`,
`separator` and `header` override what it detects, and `skip_bad_rows` leaves out damaged rows.
Only the names here and in the [Keras reference](keras-api.md) are public.""",
    "keras-api.md": """# Keras reference

The parts for [your own `fit`](keras.md), and for [your own encoder or objective](extending.md).
The [Python reference](api.md) has the functions that do a whole job.""",
}
_NOTICE = "<!-- Written by tools/api_reference.py from the docstrings. Edit those, and run it. -->"
_SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises|Examples?):\n((?: .*\n|\n)*)", re.M)
_READING_OPTION = re.compile(r"^(encoding|separator|header|skip_bad_rows):.*\n( .*\n)*", re.M)
# Users get these from a function, and never construct them.
_RESULTS = {"Index", "Explanation", "Prediction", "RankedCandidate", "Splits", "KnownMatches"}
_RESULTS |= {"RecordExplanation"}
# Keras and kmatch call these, and users do not.
_PLUMBING = {
    *("build", "get_config", "from_config", "compute_mask", "compute_output_shape"),
    *("train_step", "test_step", "predict_step", "metrics_names", "traced_logits"),
    *("warn_of_cuts", "as_first_release", "is_transformer", "matches_softly", "helpers"),
    *("calibrated", "calibration", "check_labels", "search_each", "prepare", "positive", "where"),
    *("on_layout", "score_owners", "label_ids", "encode_strings", "choose_head", "start_head"),
    *("local_maps", "read_queries", "strength", "classify", "logits", "for_epoch"),
    *("fingerprint", "token_features", "read", "inputs", "feature_width"),
    *("write", "adding", "without", "read_query_table", "has_transformer", "stages"),
}
# These are as in any `keras.Model`.
_STOCK = {"train_on_batch", "test_on_batch", "predict_on_batch", "summary"}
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


def render(page: str) -> str:
    """One of the pages in `SECTIONS`."""
    parts, public = [_INTRODUCTIONS[page], _NOTICE], public_names()
    for title, names in SECTIONS[page].items():
        parts.append(f"## {title}")
        for name in names.split():
            for path in filter(re.compile(rf"kmatch\.{name}(\..*)?").fullmatch, public):
                value = public[path]
                call, text = _entry(path, value)
                parts += [f"### {path}", _fenced(call), text]
                for member_name, member in _members(value) if inspect.isclass(value) else ():
                    parts += _member_entry(f"{value.__name__}.{member_name}", member)
    return "\n\n".join(filter(None, parts)) + "\n"


def _members(owner: type) -> Iterator[tuple[str, Any]]:
    """Its documented methods and properties, with those from bases that have no entry."""
    public, seen = list(public_names().values()), _PLUMBING | _STOCK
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


def _member_entry(name: str, value: Any) -> list[str]:
    """A paragraph if the call and its description are short, and otherwise a section."""
    call, text = _entry(name, value)
    if "\n" in call + text:
        return [f"#### {name}", _fenced(call), text]
    return [f"**`{call or name}`**: {text}"]


def _fenced(code: str) -> str:
    return f"```text\n{code}\n```" if code else ""


def _signature(name: str, value: Any) -> str:
    """The call with its defaults. Annotations are left out: the text says what each one takes."""
    if isinstance(value, property) or value.__name__ in _RESULTS:
        return ""
    if inspect.isclass(value) and issubclass(value, Exception | dict):
        return ""
    is_plain_class = inspect.isclass(value) and not issubclass(value, tuple)
    signature = inspect.signature(value.__init__ if is_plain_class else value)
    parameters = [
        each.replace(annotation=each.empty, default=_default(each.default))
        for each in signature.parameters.values()
        if each.name not in ("self", "cls")
    ]
    call = f"{name}{inspect.Signature(parameters)}"
    return textwrap.fill(call, _WIDTH, subsequent_indent="    ")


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
        body = _READING_OPTION.sub("", body + "\n").strip()
        body = re.sub(r"^(\S[^:\n]*):", r"- `\1`:", body, flags=re.M)
    return f"**{title}**\n\n{body}\n\n"


if __name__ == "__main__":
    for page in SECTIONS:
        atomic.write_text(DOCS / page, render(page))
