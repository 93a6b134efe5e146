"""A review: what to ask next, and what each answer or correction does to the labels."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kmatch.errors import InputError
from kmatch.matching.records.job import Job
from kmatch.matching.records.rules import Labels
from kmatch.matching.review.label_file import Judgement, LabelFile, RowPair, in_order, with_changes
from kmatch.matching.review.rounds import Rounds
from kmatch.matching.review.row_view import RowView


class Change(NamedTuple):
    """A pair's new answer, and the one that it is meant to replace. None is no answer."""

    row: int
    other: int
    answer: Judgement | None
    was: Judgement | None = None


class AnsweredElsewhereError(InputError):
    """A change would overwrite an answer that its author has not seen."""


class ReviewSession:
    """Use it from one thread at a time. Each correction returns the changes that undo it.

    Args:
        given: Labels from other files, which are obeyed and never changed.
    """

    def __init__(self, job: Job, file: LabelFile, given: Labels) -> None:
        self.view, self.file = RowView(job), file
        self._job, self._given = job, given
        self.rounds = Rounds(job, *self._labels(file.answers))
        self._rules = job.rules_of_rows(self.rounds.latest.labels)

    def refresh(self) -> None:
        """Takes in what was changed in the file by hand."""
        if self.file.refresh():
            labels, skipped = self._labels(self.file.answers)
            self.rounds.request(labels, skipped)
            self._rules = self._job.rules_of_rows(labels)

    def next_pair(self) -> RowPair | None:
        """The best question that the answers so far leave open, even those not yet learned."""
        pairs = self.rounds.latest.questions
        is_open = self._rules.verdicts(pairs) == 0
        if self._job.one_to_one:
            is_open &= ~np.isin(pairs, self._rules.labels.matches).any(axis=1)
        found = ((row, other) for row, other in pairs[is_open].tolist())
        return next((pair for pair in found if pair not in self.file.answers), None)

    def answer(self, changes: Sequence[Change]) -> list[Change]:
        """Makes all the changes or none."""
        for row, other, answer, was in changes:
            now = self.file.answers.get(self.pair(row, other))
            if now not in (was, answer):
                raise AnsweredElsewhereError(
                    f"{self._named(row, other)} have meanwhile been answered elsewhere, as "
                    f'"{now or "no answer"}". That stands.'
                )
        return self._save({in_order(each.row, each.other): each.answer for each in changes})

    def split(self, row: int, group: Sequence[int]) -> list[Change]:
        """Says that a row differs from each of the others in its cluster or link."""
        pairs = [self.pair(row, other) for other in group if other != row]
        return self._save(dict.fromkeys(pairs, Judgement.DIFFERENT))

    def join(self, group: Sequence[int], others: Sequence[int]) -> list[Change]:
        """Says that two clusters are one, with the fewest labels that connect all their rows."""
        if not (group and others):
            raise InputError("Joining takes two clusters.")
        pairs = {*itertools.product(group, others[-1:]), *itertools.product(group[-1:], others)}
        ours, theirs = set(group), set(others)
        for row, other in self.file.answers:
            if (row in ours and other in theirs) or (row in theirs and other in ours):
                pairs.add((row, other))
        return self._save({self.pair(*pair): Judgement.SAME for pair in sorted(pairs)})

    def pair(self, row: int, other: int) -> RowPair:
        """Two rows, if they could match."""
        if row == other:
            raise InputError("Choose two different rows.")
        if self.view.is_link and self.view.side(row) == self.view.side(other):
            raise InputError(f"{self._named(row, other)} are in one table. Choose one of each.")
        return in_order(row, other)

    def _save(self, answers: Mapping[RowPair, Judgement | None]) -> list[Change]:
        old = self.file.answers
        changes = {pair: answer for pair, answer in answers.items() if answer != old.get(pair)}
        if not changes:
            return []
        for row in itertools.chain(*changes):
            if not self.view.text(row):
                raise InputError(f'"{self.view.ids[row][:80]}" has no text, so it matches nothing.')
        labels, skipped = self._labels(with_changes(old, changes))
        rules = self._job.rules_of_rows(labels)
        chances = self.rounds.latest.solution.chances(np.array(list(changes)))
        self.file.write(changes, chances.tolist())
        self._rules = rules
        self.rounds.request(labels, skipped)
        return [Change(*pair, old.get(pair), answer) for pair, answer in changes.items()]

    def _labels(self, answers: Mapping[RowPair, Judgement]) -> tuple[Labels, np.ndarray]:
        """All the labels, and the pairs that were answered as unsure."""
        same, different, unsure = (
            np.array([pair for pair in answers if answers[pair] == kind], np.int64).reshape(-1, 2)
            for kind in (Judgement.SAME, Judgement.DIFFERENT, Judgement.UNSURE)
        )
        return self._given + Labels(same, different), unsure

    def _named(self, row: int, other: int) -> str:
        return " and ".join(f'"{self.view.ids[each][:80]}"' for each in (row, other))
