"""`kmatch rank`."""

from collections.abc import Sequence
from typing import Annotated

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
    from kmatch.cli.stored_model import StoredModel
    from kmatch.data.candidates import read_candidates

    options.checked_text(query)
    stored = StoredModel(run)
    candidates = read_candidates(
        options.or_stdin(file), columns, encoding=encoding, separator=separator, header=header
    )
    if not candidates:
        raise InputError(f"{file}: is empty. Put one candidate on each line.")
    label = _label_to_rank_by(stored.labels, positive_label)
    model = stored.model
    label = label or str(model.positive_label)

    found = []
    with console.progress("Scoring", len(candidates)) as advance:
        scored = stored.predictions(((query, text, ()) for text in candidates.values()), advance)
        for (line, text), (_, prediction) in zip(candidates.items(), scored, strict=True):
            others = prediction.probabilities
            score = others.pop(label)
            # Where a probability rounds to 1, what is left for the others still tells rows apart.
            found.append((-score, sum(others.values()), line, text, prediction.truncated))
    stored.warn_of_cuts([line for _, _, line, _, cut in found if cut], len(candidates), "line")

    if not as_json:
        output.say(f"{'rank':>6}  {'score':>6}  {'line':>6}  candidate")
    for place, (negated, _, line, text, cut) in enumerate(sorted(found)[:top], 1):
        if as_json:
            output.print_json(
                {"rank": place, "score": -negated, "line": line, "text": text, "truncated": cut}
            )
        else:
            output.say(f"{place:>6}  {-negated:.4f}  {line:>6}  {text}")


def _label_to_rank_by(labels: Sequence[str], name: str | None) -> str | None:
    """The class that was named or that means a match. None leaves it to a two-class model."""
    from kmatch.data.labels import guess_positive_label, is_number, named_positive_label

    if name is not None:
        return named_positive_label(labels, name)
    if len(labels) == 2:
        return None
    # Among 0, 1 and 2, the 1 means nothing.
    words = [label for label in labels if not is_number(label)]
    matches = [label for label in words if guess_positive_label([label, "?"]) == label]
    if len(matches) != 1:
        raise InputError(
            f"The model's classes are {', '.join(labels)}. Say which to rank by with "
            "--positive-label NAME."
        )
    console.note(f'Ranking by the probability of "{matches[0]}". --positive-label picks another.')
    return matches[0]
