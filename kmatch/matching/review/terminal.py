"""A pair's waterfall, as text on standard output."""

from rich.text import Text

from kmatch.matching.review.explanation import RecordExplanation
from kmatch.report.printing import cell, new_table, say, screen


def print_waterfall(pair: RecordExplanation) -> None:
    """Prints each step's evidence, and the sum so far."""
    table, total = new_table(""), 0.0
    for row_id in (pair.left_id, pair.right_id):
        table.add_column(cell(row_id), overflow="fold")
    for name in ("evidence", "sum"):
        table.add_column(name, justify="right", no_wrap=True)
    for step in pair.steps:
        total += step.weight
        weight = Text(f"{step.weight:+z.2f}", "blue" if step.weight >= 0 else "red")
        table.add_row(cell(step.name), *map(cell, step.cells or ("", "")), weight, f"{total:+z.2f}")
    console = screen()
    console.print(table, "")
    verdict = f"The sum is the log odds of a match: a probability of {pair.probability:.1%}."
    say(console, f"{verdict} {pair.outcome}")
