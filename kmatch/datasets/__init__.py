"""The data sets that load by name. Importing this package loads neither TensorFlow nor TFDS."""

from pathlib import Path

from kmatch import console
from kmatch.errors import InputError

NAMES = ("mrpc", "news", "quora", "rte", "scitail", "sick", "snli", "wikiqa", "wnli")


def fetch(name: str, split: str) -> Path | None:
    """A named set's split as a gzipped, unquoted TSV file, which is prepared on first use.

    It is None where the split's labels are not public.
    """
    # The command line reads NAMES at start-up, and should not wait for an HTTP library.
    from kmatch.datasets.sources import SOURCES
    from kmatch.download import cache_folder, download, sole_writer

    if name not in NAMES:
        raise InputError(f'No data set is named "{name}". Choose from {", ".join(NAMES)}.')
    if split not in ("train", "dev", "test"):
        raise InputError(f'No split is named "{split}". Choose from train, dev, test.')
    source = SOURCES[name]
    if split not in source.sizes:
        return None
    folder = cache_folder() / "pairs" / name
    paths = {part: folder / f"{part}.tsv.gz" for part in source.sizes}
    if not paths[split].exists():
        download(*source.files)
        with sole_writer(folder):
            if not paths[split].exists():
                console.note(f"Preparing {name} in {folder}. This is done once.")
                from kmatch.datasets.preparation import prepare

                prepare(name, folder, paths)
    return paths[split]
