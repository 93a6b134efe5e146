"""Solves a job again as its labels change, on a thread of its own, so that no reader waits."""

import dataclasses
import logging
import threading

import numpy as np

from kmatch.errors import KmatchError
from kmatch.matching.records import estimates
from kmatch.matching.records.estimates import AccuracyEstimate
from kmatch.matching.records.job import Job
from kmatch.matching.records.pair_numbers import pair_keys
from kmatch.matching.records.questions import questions
from kmatch.matching.records.rules import Labels
from kmatch.matching.records.solution import Clustering, Linking, Solution
from kmatch.matching.review.groups import Groups

RECENT_LABELS = 30
"""More labels are unlikely to help once this many have hardly changed the result."""

_HARDLY = 0.005
# More than anyone answers while one round is learned.
_QUESTIONS = 300


@dataclasses.dataclass(frozen=True)
class Effect:
    """How a result differs from an earlier one, in pairs of rows that count as one thing."""

    joined: int
    parted: int
    kept: int

    @property
    def is_slight(self) -> bool:
        """Whether hardly any pair has changed."""
        return self.joined + self.parted <= _HARDLY * self.kept


@dataclasses.dataclass(frozen=True)
class Round:
    """The result for one set of labels, with all that is slow to work out from it.

    Attributes:
        questions: `[n, 2]` rows, the most useful first.
        effect: Since the first round.
        recent_effect: Of the last `RECENT_LABELS` or more, if there have been so many.
    """

    number: int
    labels: Labels
    solution: Solution
    groups: Groups
    questions: np.ndarray
    estimate: AccuracyEstimate | None
    effect: Effect
    recent_effect: Effect | None


class Rounds:
    """Learns the first round at once, and later ones in the background.

    Attributes:
        latest: Replaced whole, so any thread may read it.
        failure: Why the newest labels could not be learned, if so.
    """

    def __init__(self, job: Job, labels: Labels, skipped: np.ndarray) -> None:
        self._job, self._wanted = job, (labels, skipped)
        self._first: np.ndarray | None = None
        self._history: list[tuple[int, np.ndarray]] = []
        self._lock, self._is_stopped = threading.Lock(), False
        self._thread: threading.Thread | None = None
        self.failure: str | None = None
        self.latest = self._learn(0, labels, skipped)

    @property
    def is_learning(self) -> bool:
        """Whether `latest` lags behind the labels."""
        return self._thread is not None

    def request(self, labels: Labels, skipped: np.ndarray) -> None:
        """Returns at once. Labels that come during a round are learned together in the next."""
        with self._lock:
            self._wanted = labels, skipped
            if self._thread is None:
                self._thread = threading.Thread(target=self._catch_up)
                self._thread.start()

    def wait(self) -> None:
        """Returns when every label has been learned."""
        if thread := self._thread:
            thread.join()

    def stop(self) -> None:
        """Lets the round under way end, since native code that is cut off at exit can crash."""
        self._is_stopped = True
        self.wait()

    def _catch_up(self) -> None:
        while True:
            wanted = self._wanted
            try:
                self.latest, self.failure = self._learn(self.latest.number + 1, *wanted), None
            except KmatchError as error:
                self.failure = str(error)
            except Exception as error:  # Answers can still be saved, so the page goes on.
                logging.getLogger("kmatch").exception("Learning failed.")
                self.failure = repr(error)
            with self._lock:
                if wanted is self._wanted or self._is_stopped:
                    self._thread = None
                    return

    def _learn(self, number: int, labels: Labels, skipped: np.ndarray) -> Round:
        solution = self._job.solve(labels)
        result = _result(solution)
        self._first = result if self._first is None else self._first
        self._history = [each for each in self._history if each[0] < len(labels)]
        earlier = [each for each in self._history if each[0] <= len(labels) - RECENT_LABELS]
        self._history = [*earlier[-1:], *self._history[len(earlier) :], (len(labels), result)]
        return Round(
            number=number,
            labels=labels,
            solution=solution,
            groups=Groups(solution),
            questions=np.sort(questions(solution, _QUESTIONS, skipped), axis=1),
            estimate=estimates.estimate(solution),
            effect=_effect(solution, self._first),
            recent_effect=_effect(solution, earlier[-1][1]) if earlier else None,
        )


def _result(solution: Solution) -> np.ndarray:
    """Each row's cluster, or a number for each link."""
    if isinstance(solution, Clustering):
        return solution.clusters
    assert isinstance(solution, Linking)
    return pair_keys(solution.links)


def _effect(solution: Solution, earlier: np.ndarray) -> Effect:
    now = _result(solution)
    if isinstance(solution, Linking):
        before, after, kept = len(earlier), len(now), len(np.intersect1d(earlier, now))
    else:
        before, after, kept = map(_pairs_within, (earlier, now, earlier * (now.max() + 1) + now))
    return Effect(joined=after - kept, parted=before - kept, kept=kept)


def _pairs_within(clusters: np.ndarray) -> int:
    sizes = np.unique(clusters, return_counts=True)[1]
    return int(sizes @ (sizes - 1) // 2)
