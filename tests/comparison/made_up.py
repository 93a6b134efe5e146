"""A stand-in for `kmatch.train` that fills a run's folder from made-up scores."""

import dataclasses
import zlib

import numpy as np

from kmatch.data import Splits
from kmatch.model.scored import Scored
from kmatch.training import defaults
from kmatch.training.folder import RunFolder, as_json, write_scores
from kmatch.training.run_report import build_report, write_report
from kmatch.training.trained_pairs import SeenPairs
from tests.evaluation.made_up import overlapping

DATA = Splits(overlapping(40, 0), overlapping(60, 1), overlapping(200, 2), ("no", "yes"), "made up")


class Trainer:
    """Records its calls. Runs are right 70% of the time, unless `skill[arm, split]` says else."""

    def __init__(self):
        self.calls, self.skill, self.stop_after = [], {}, None

    def __call__(self, data, out, given):
        if len(self.calls) == self.stop_after:
            raise KeyboardInterrupt
        arm = out.parent.name
        self.calls.append((arm, given.seed))
        self.settings = given
        random = np.random.default_rng([zlib.crc32(arm.encode()), given.seed])
        scored = {}
        for split in ("dev", "test") if data.test else ("dev",):
            truth = getattr(data, split).label_ids(data.labels)
            is_right = random.random(len(truth)) < self.skill.get((arm, split), 0.7)
            predicted = np.where(is_right, truth, 1 - truth)
            chance = (predicted + random.random(len(truth))) / 2
            scored[split] = Scored(np.stack([1 - chance, chance], 1), predicted, truth < 0)
        chosen = defaults.for_data(given, data)
        settings = dataclasses.replace(given, **chosen)
        folder = RunFolder(out, given, data)
        folder.begin(chosen)
        write_scores(folder.scores, scored, SeenPairs(is_complete=False))
        history = [{"epoch": n, "information_word1": n / 4} for n in (1, 2, 3)]
        training = {"seconds": 2.0, "best_epoch": 2, "epochs": 3, "history": history}
        report = build_report(
            data,
            labels=data.labels,
            positive=1,
            scored=scored,
            monitor=settings.monitor,
            settings=as_json(settings),
            training=training,
        )
        write_report(report, out)


def stand_in(monkeypatch):
    """Puts a `Trainer` in the place of training, and returns it."""
    trainer = Trainer()
    monkeypatch.setattr(
        "kmatch.comparison.side_by_side.train_in",
        lambda folder, *rest: trainer(rest[0], folder.path, rest[1]),
    )
    monkeypatch.setattr("kmatch.comparison.side_by_side.gc.collect", lambda: None)
    monkeypatch.setattr("kmatch.evaluation.intervals._DRAWS", 1)
    return trainer
