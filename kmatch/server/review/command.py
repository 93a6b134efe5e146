"""`kmatch.review`."""

import contextlib
import os
import webbrowser
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from kmatch import console
from kmatch.api.record_jobs import JobOptions, Location, model_and_either, open_job, read_labels
from kmatch.errors import InputError, KmatchError
from kmatch.matching.review.label_file import LabelFile, claimed
from kmatch.matching.review.session import ReviewSession
from kmatch.server.review.app import review_app
from kmatch.server.running import Listener, serving, wait_for
from kmatch.tables.records import Fields
from kmatch.training.own_files import check_file


def review(
    *sources: Any,
    labels: Location | Sequence[Any],
    port: int = 0,
    browser: bool = True,
    must_agree: str | Sequence[str] | None = None,
    threshold: float | None = None,
    one_to_one: bool = False,
    columns: str | Sequence[Fields] | None = None,
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
) -> None:
    """Opens a local page on which to label pairs and correct a result, until Ctrl-C.

    The keywords after `browser` are those of `link` and `dedupe`.

    Args:
        *sources: One table to deduplicate or two to link, after any model.
        labels: The `.csv` file for the answers, which need not exist yet. In a list it comes last,
            after labels that are only read.
        port: The port on 127.0.0.1. By default, any free one.
        browser: Whether to open the page in the web browser.

    Example:
        >>> kmatch.review("customers.csv", labels="labels.csv")
    """
    model, tables = model_and_either(sources, None)
    options = JobOptions.given_in(locals())
    with (
        Listener(port) as listener,
        open_session(tables, options) as session,
        serving(review_app(session), listener) as ended,
        contextlib.suppress(KeyboardInterrupt),
    ):
        print(f"Review at {listener.url} until you press Ctrl-C.", flush=True)
        if browser:
            webbrowser.open(listener.url)
        wait_for(ended)
        raise KmatchError("The server has stopped by itself.")
    if answers := len(session.file.answers):
        job = "link" if session.view.is_link else "dedupe"
        console.note(f"Answers in {session.file.path}: {answers:,}. Give it to {job} as --labels.")


@contextlib.contextmanager
def open_session(tables: Sequence[Any], options: JobOptions) -> Iterator[ReviewSession]:
    """Solves the job, and holds the last of its files of labels until the block ends."""
    *others, last = options.label_sources or [None]
    if not isinstance(last, str | os.PathLike):
        raise InputError("--labels must end with the name of the file for the answers.")
    path = Path(last).expanduser()
    check_file(path)
    with claimed(path):
        job = open_job(tables, options)
        given = read_labels(job, others, options.skip_bad_rows)
        session = ReviewSession(job, LabelFile(path, job, options.skip_bad_rows), given)
        try:
            yield session
        finally:
            session.rounds.stop()
