"""`kmatch rank`."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from kmatch import console
from kmatch.cli import options, output
from kmatch.errors import InputError


def rank(
    run: options.Run,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="The text1 of every pair.")],
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A table, or one candidate a line; - for standard input."
        ),
    ],
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Show only the best N.")
    ] = None,
    positive_label: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The class to rank by. By default, that of a match."),
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="A table's column of candidates. Join fields with +."),
    ] = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    as_json: options.Json = False,
) -> None:
    """Order candidates by how well they match a query."""
    from kmatch.cli.stored_model import scorer
    from kmatch.data.candidates import read_candidates

    options.checked_text(query)
    stored = scorer(run)
    candidates = read_candidates(
        options.or_stdin(file),
        columns,
        encoding=encoding,
        separator=separator,
        header=header,
        fields=stored.fields,
    )
    if not candidates:
        raise InputError(f"{file}: is empty. Put one candidate on each line.")
    task = stored.task
    label = _label_to_rank_by(task.labels, positive_label) or task.positive_label
    threshold = stored.threshold
    if task.positive is not None:
        console.note(f'The threshold for "{task.positive_label}" is {threshold:.1%}.')

    found: list[tuple[tuple[float, float], dict[str, Any]]] = []
    with console.progress("Scoring", len(candidates)) as advance:
        scored = stored.predictions(((query, text, ()) for text in candidates.values()), advance)
        for (line, text), (_, (record, cut)) in zip(candidates.items(), scored, strict=True):
            relevance = task.relevance(record, label)
            row = {"score": relevance[0], "line": line, "text": text, "truncated": cut}
            found.append(
                (relevance, row | {"is_match": record["label"] == label} if label else row)
            )
    cut_lines = [row["line"] for _, row in found if row["truncated"]]
    stored.warn_of_cuts(cut_lines, len(candidates), "line")

    if not as_json:
        output.say(f"{'rank':>6}  {'score':>8}{'  match' * bool(label)}  {'line':>6}  candidate")
    found.sort(key=lambda each: each[0], reverse=True)
    for place, (_, row) in enumerate(found[:top], 1):
        if as_json:
            output.print_json({"rank": place, **row})
        else:
            match = f"  {'yes' if row['is_match'] else 'no':>5}" if label else ""
            output.say(f"{place:>6}  {row['score']:8.4f}{match}  {row['line']:>6}  {row['text']}")


def _label_to_rank_by(labels: Sequence[str], name: str | None) -> str | None:
    """The class that was named or that means a match. None leaves it to the model's task."""
    from kmatch.data.labels import guess_positive_label, named_positive_label
    from kmatch.evaluation.ranking import grades_of
    from kmatch.tables.cell_values import is_number

    if name is not None and not labels:
        raise InputError("--positive-label names a class, and this model predicts scores.")
    if name is not None:
        return named_positive_label(labels, name)
    if len(labels) <= 2:
        return None
    if grades_of(labels) is not None:
        console.caution(
            f"Ranking by expected grade, from {', '.join(labels)}. If these are not grades, name a "
            "class with --positive-label."
        )
        return None
    # Among more than two classes, a 1 means nothing.
    words = [label for label in labels if not is_number(label)]
    matches = [label for label in words if guess_positive_label([label, "?"]) == label]
    if len(matches) != 1:
        raise InputError(
            f"The model's classes are {', '.join(labels)}. Say which to rank by with "
            "--positive-label NAME."
        )
    console.caution(
        f'Ranking by the probability of "{matches[0]}". --positive-label picks another.'
    )
    return matches[0]
