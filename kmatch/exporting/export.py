"""Writes numbered versions of a model, in any format, each whole or not at all."""

import contextlib
import dataclasses
import errno
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import kmatch
from kmatch import atomic, console
from kmatch.errors import InputError, KmatchError
from kmatch.exporting import metadata
from kmatch.exporting.formats import DEFAULT_FORMAT, check_format, writer
from kmatch.inference import export as layout
from kmatch.inference.limits import TRANSFORMER_REQUEST_TOKENS, Limits

if TYPE_CHECKING:
    from kmatch.model.matcher import Matcher


def export(
    model: "str | os.PathLike[str] | Matcher",
    folder: str | os.PathLike[str],
    *,
    format: str = DEFAULT_FORMAT,
    int8: bool = False,
    max_text_bytes: int | None = None,
    max_length_product: int | None = None,
    max_request_pairs: int | None = None,
    max_request_bytes: int | None = None,
    max_request_tokens: int | None = None,
) -> Path:
    """Exports a model as the next version in a folder, having checked its answers.

    Args:
        model: A model, or what `kmatch.load` takes. A run's figures go into the export's metadata.
        folder: Gets `1`, then `2`, and so on. If its own name is a number, it is that version.
        format: `"tf_saved_model"`, for TF Serving, or `"onnx"`, for kmatch-lite.
        int8: Whether an ONNX export of a transformer has 8-bit kernels. That is faster, and moves
            the scores a little.
        max_text_bytes: The export cuts a longer text, and flags it. The default is 500,000.
        max_length_product: It cuts and flags a pair whose lengths in tokens multiply to more. The
            default is 100,000,000.
        max_request_pairs: It refuses a request with more. The default is 100,000.
        max_request_bytes: Likewise. The default is 20,000,000.
        max_request_tokens: Likewise. The default is 5,000,000, or 500,000 for a transformer.

    Returns:
        The version's folder.

    Example:
        >>> kmatch.export("runs/sick", "exported/sick")
        PosixPath('exported/sick/1')
    """
    limits = Limits.given_in(locals())
    Limits(**limits)  # All that can be refused is refused before the model is loaded.
    check_format(format, int8)
    base = Path(folder).expanduser()
    _check_base(base)
    atomic.check_folder(base)
    source = None
    if isinstance(model, str | os.PathLike):
        source, model = model, kmatch.load(model)
    return write_next_version(model, base, format=format, int8=int8, source=source, **limits)


def write_next_version(model: "Matcher", base: Path, **how: Any) -> Path:
    """Writes `base/1`, or the number after the highest there. `how` is as for `write_version`."""
    _check_base(base)
    is_one_version = layout.is_numbered(base) and not layout.exported_in(base)
    return write_version(model, base, inside=not is_one_version, **how)


def write_version(
    model: "Matcher",
    folder: Path,
    *,
    inside: bool = False,
    check: bool = True,
    format: str = DEFAULT_FORMAT,
    int8: bool = False,
    source: str | os.PathLike[str] | None = None,
    **limits: int,
) -> Path:
    """Writes a version as `folder`, or under the next number `inside` it, and returns its path.

    With `check`, the version is kept only if it answers as `model` does.
    """
    check_format(format, int8)
    if not inside and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise _taken(folder)
    if any(each.encoder.preprocessor.tokenizer.holds_training_words for each in model.stages()):
        console.warn(
            "This model's vocabulary lists the words of its training text, and so will the "
            "export, to keep its scores. A model that is trained now lists none."
        )
    if model.has_transformer:
        limits.setdefault("max_request_tokens", TRANSFORMER_REQUEST_TOKENS)
    about = metadata.describe(model, source) | {"limits": dataclasses.asdict(Limits(**limits))}
    if int8:
        about["int8"] = True
    target = Path(os.path.realpath(folder))
    base = target if inside else target.parent
    with _plain_write_errors(folder):
        base.mkdir(parents=True, exist_ok=True)
        # A server takes no notice of this name.
        with tempfile.TemporaryDirectory(prefix=atomic.DRAFT_PREFIX, dir=base) as hidden:
            version = Path(hidden) / "version"
            with atomic.writing(version) as draft, _plain_write_errors(folder):
                writer(format).save(model, draft, about)
                metadata.write(draft, format, about)
            if check:
                writer(format).check(model, version)
            if inside:
                folder = _moved_to_next_number(version, folder)
            else:
                atomic.copy_permissions(target, version)
                if not _moved(version, target):
                    raise _taken(folder)
    _warn_of_neighbours(folder, about, format)
    return folder


def _moved_to_next_number(version: Path, base: Path) -> Path:
    """The rename claims the number, so exporters need no lock and the last to end is served."""
    while True:
        highest = max((int(path.name) for path in layout.numbered(base)), default=0)
        if _moved(version, folder := base / str(highest + 1)):
            return folder


def _check_base(base: Path) -> None:
    if base.exists() and not base.is_dir():
        raise InputError(f"{base} is a file. Name a folder to hold the versions.")
    if layout.is_version(base):
        raise InputError(f"{base} is one version. Name the folder above it, to add the next.")


def _warn_of_neighbours(version: Path, about: dict[str, Any], format: str) -> None:
    """Says what would surprise a server that watches the folder, or its clients."""
    if not layout.is_numbered(version):
        return
    base = version.parent
    others = [path for path in layout.numbered(base) if path != version and path.is_dir()]
    if strays := [path.name for path in others if not layout.is_version(path)]:
        console.warn(
            f"{base} has numbered folders that are not models ({', '.join(strays[:5])}), and a "
            "server takes each for a version. Export to a folder of its own."
        )
    if not (models := list(filter(layout.is_version, others))):
        return
    if int(models[-1].name) > int(version.name):
        console.warn(f"A server takes the highest version, which is {models[-1]}, not {version}.")
    with contextlib.suppress(InputError, OSError):
        earlier = layout.read_metadata(models[-1])
        if (other := earlier.get("format", DEFAULT_FORMAT)) != format:
            console.warn(
                f"{version} is in the format {format}, and {models[-1]} in {other}. What serves "
                "one cannot serve the other: give each format a folder of its own."
            )
        for key in ("labels", "scale", "positive_label"):
            if key in earlier and key in about and earlier[key] != about[key]:
                console.warn(
                    f"{version} has {key} {about[key]!r}, and {models[-1]} has {earlier[key]!r}. "
                    "Clients of that version may misread this one."
                )
                break


@contextlib.contextmanager
def _plain_write_errors(shown: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # TensorFlow buries the system's words among the names of nodes and drafts.
        known = [words for code in errno.errorcode if (words := os.strerror(code)) in str(error)]
        cause = max(known, key=len, default=str(error).strip().partition("\n")[0])
        raise KmatchError(f"{shown}: cannot be written: {cause}.") from None


def _moved(version: Path, folder: Path) -> bool:
    """Renames, unless another exporter has just taken the name."""
    try:
        version.rename(folder)
    except OSError as error:
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
            return False
        raise
    return True


def _taken(folder: Path) -> InputError:
    return InputError(f"{folder} exists already, and a server may be using it. Name a new one.")
