"""Carries a run from its settings, or its last evaluation, to its report."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kmatch import console
from kmatch.console import counted
from kmatch.data import Pairs, Splits
from kmatch.errors import KmatchError
from kmatch.hub.pretrained import DEFAULT_VECTORS
from kmatch.model import inputs
from kmatch.model.feed import PairBatches
from kmatch.model.matcher import Matcher
from kmatch.model.scoring import score
from kmatch.text.vectors import AUTO
from kmatch.training import assembly, cluster, defaults, devices, display, graph_memory, strategies
from kmatch.training.distillation import soft_labels
from kmatch.training.folder import Progress, RunFolder, as_json, write_scores
from kmatch.training.keeper import Keeper, StopOnNaN, changing_variables
from kmatch.training.run_report import Taught, build_report, write_report
from kmatch.training.schedule import WarmupDecay
from kmatch.training.settings import Settings

_CLIP_NORM = 5.0
# The most pairs between evaluations, and so the most work that a kill can lose.
_ROUND_PAIRS = 100_000
_TRANSFORMER_ROUND_PAIRS = 25_000


@dataclasses.dataclass(frozen=True)
class _Plan:
    """A run's steps. A round is the stretch between evaluations, and one of `fit`'s epochs."""

    rounds: int
    rounds_per_pass: int
    steps_per_round: int
    pairs_per_step: float


@graph_memory.released_afterwards()
def run_training(
    data: Splits, train: Pairs, given: Settings, chosen: dict[str, Any], folder: RunFolder
) -> None:
    """Trains on `train` with the `given` settings and the `chosen` defaults, and fills `folder`."""
    strategy = strategies.choose_strategy()
    settings = dataclasses.replace(given, **chosen)
    taught, readable = None, data
    if settings.teacher is not None:
        train, taught = soft_labels.teach(train, data, settings, folder)
        readable = dataclasses.replace(data, train=train)
    elif left_out := len(data.train) - len(train):
        console.caution(f"Leaving out {left_out:,} training pairs whose group has no right answer.")
    if folder.checkpoint.exists() and folder.model.exists():
        twin = assembly.resumed_model(folder.model)
    else:
        twin = assembly.new_model(settings, readable, folder.kept_defaults)
        folder.pretrained = assembly.pretrained_source(settings, twin)
    rate = settings.learning_rate or defaults.learning_rate(settings, twin.encoder.count_params())
    chosen = {**chosen, "learning_rate": rate}
    if settings.vectors == AUTO:  # A resumed run must not choose again.
        chosen["vectors"] = assembly.chosen_vectors(twin)
    if not folder.model.exists():  # A run that has begun keeps its caps, on any hardware.
        chosen |= _larger_caps(strategy, given, chosen, len(train), twin)
    settings = dataclasses.replace(settings, **chosen)
    with strategy.scope():
        model = assembly.copy_in_precision(twin, settings.precision)
    feed = _training_feed(model, train, settings)
    plan = _plan(feed, settings)
    with strategy.scope():
        _compile(model, settings, plan)
    progress = folder.restore(changing_variables(model))
    if not _workers_agree(strategy, len(progress.history)):
        raise KmatchError(f"The workers see different runs in {folder.path}: they must share it.")
    fallbacks = (settings.vectors is None) + 2 * (settings.vectors == DEFAULT_VECTORS)
    if not _workers_agree(strategy, fallbacks):
        raise KmatchError("Only some workers reach the hub. Give --vectors a folder, or none.")
    if cluster.is_chief():
        folder.begin(chosen)
        if chosen.get("monitor") == "f1":
            display.note_rare_matches(twin, data.train)
        devices.announce(strategy)
        _announce(twin, settings, feed, progress)
    with _saying_what_is_kept(folder):
        _fit(model, twin, feed, data, settings, plan, folder, progress)
        if cluster.is_chief():
            _report(twin, feed, data, settings, folder, progress, taught)
    strategies.mean_over_workers(strategy, [0])  # The others wait for the report.


def _larger_caps(
    strategy: tf.distribute.Strategy,
    given: Settings,
    chosen: dict[str, Any],
    rows: int,
    model: Matcher,
) -> dict[str, int]:
    """The caps on a batch that were left open, where the hardware can take more than one CPU."""
    replicas, caps = strategy.num_replicas_in_sync, {}
    # A mean is the same on every worker, as the plan must be.
    factor = replicas * int(strategies.mean_over_workers(strategy, [devices.memory_factor()])[0])
    if given.batch_size is None:
        caps["batch_size"] = defaults.for_replicas(chosen["batch_size"], rows, replicas)
    if given.batch_tokens is None and factor > 1:
        caps["batch_tokens"] = model.encoder.batch_tokens * factor
    return caps


def _workers_agree(strategy: tf.distribute.Strategy, value: int) -> bool:
    mean, mean_square = strategies.mean_over_workers(strategy, [int(value), value**2])
    return math.isclose(mean**2, mean_square, rel_tol=1e-5)


def _weighs_classes(train: Pairs, settings: Settings) -> bool:
    return bool(settings.class_weight and not train.negatives)


def _training_feed(model: Matcher, train: Pairs, settings: Settings) -> PairBatches:
    class_weight = None
    if _weighs_classes(train, settings):
        counts = train.label_counts()
        class_weight = {name: sum(counts.values()) / len(counts) / n for name, n in counts.items()}
    targets = inputs.targets(model.task, class_weight=class_weight)
    assert settings.batch_size
    replicas = model.distribute_strategy.num_replicas_in_sync
    tokens = settings.batch_tokens or model.encoder.batch_tokens
    return PairBatches(
        model.feeder, train, settings.batch_size, targets, settings.seed, replicas, tokens
    )


def _plan(feed: PairBatches, settings: Settings) -> _Plan:
    assert settings.epochs
    steps = feed.steps_per_pass()
    most = _TRANSFORMER_ROUND_PAIRS if settings.is_transformer else _ROUND_PAIRS
    rounds = math.ceil(len(feed) / most)
    return _Plan(rounds * settings.epochs, rounds, math.ceil(steps / rounds), len(feed) / steps)


def _compile(model: Matcher, settings: Settings, plan: _Plan) -> None:
    assert settings.learning_rate
    rate = WarmupDecay(
        settings.learning_rate,
        (settings.warmup_pairs or 0) / plan.pairs_per_step,
        plan.rounds * plan.steps_per_round,
        settings.decay and (settings.decay[0], settings.decay[1] / plan.pairs_per_step),
    )
    decay = settings.weight_decay or None
    loss = model.task.measures(model.threshold).smoothed_loss(settings.label_smoothing or 0.0)
    averaged_steps = (settings.weight_averaging or 0) * rate.total_steps
    optimizer = keras.optimizers.Adam(
        rate,
        weight_decay=decay,
        global_clipnorm=_CLIP_NORM,
        use_ema=averaged_steps > 1,
        ema_momentum=1 - 1 / max(averaged_steps, 1),
    )
    model.compile(optimizer, loss)
    model.optimizer.build(model.trainable_weights)


def _announce(model: Matcher, settings: Settings, feed: PairBatches, progress: Progress) -> None:
    options = "".join(f", {name} {value}" for name, value in settings.encoder_options.items())
    added = "".join(f", with {type(each).__name__}" for each in model.objectives)
    console.note(
        f"{type(model.encoder).__name__}{options}{added}: {_served_weights(model):,} trainable "
        f"weights. Up to {counted(settings.epochs or 0, 'epoch')} of {len(feed):,} pairs, in "
        f"batches of up to {settings.batch_size}."
    )
    if settings.init is not None:
        console.note(f"Going on from {settings.init}. Its calibration is made afresh, on dev data.")
    model.warn_of_cuts(int(feed.truncated().sum()), len(feed))
    if progress.history:
        console.note(f"Resuming after epoch {progress.history[-1]['epoch']:g}.")


def _fit(
    model: Matcher,
    twin: Matcher,
    feed: PairBatches,
    data: Splits,
    settings: Settings,
    plan: _Plan,
    folder: RunFolder,
    progress: Progress,
) -> None:
    monitor, patience = settings.monitor, settings.patience
    assert monitor and patience
    if progress.is_stale(patience) or len(progress.history) == plan.rounds:
        return
    callbacks: list[keras.callbacks.Callback] = [StopOnNaN()]
    with ExitStack() as stack:
        if cluster.is_chief():
            share = 1 / plan.rounds_per_pass
            is_weighed = _weighs_classes(feed.pairs, settings)
            keeper = Keeper(twin, data.dev, folder, progress, monitor, patience, share, is_weighed)
            terminal = display.Terminal(progress, monitor, plan.rounds, plan.steps_per_round)
            board = display.Board(folder.logs, twin, data.dev, as_json(settings))
            stack.enter_context(terminal.bar())
            stack.callback(board.writer.close)
            callbacks += [display.Pace(plan.pairs_per_step), keeper, board, terminal]
        alone = cluster.worker_count() == 1
        fit: Any = model.fit if alone else functools.partial(strategies.fit_on_workers, model)
        fit(
            feed,
            callbacks=callbacks,
            initial_epoch=len(progress.history),
            epochs=plan.rounds,
            steps_per_epoch=plan.steps_per_round,
            verbose=0,
        )


def _report(
    model: Matcher,
    feed: PairBatches,
    data: Splits,
    settings: Settings,
    folder: RunFolder,
    progress: Progress,
    taught: Taught | None,
) -> None:
    assert settings.monitor
    model.load_weights(folder.model)
    held_out = {"dev": data.dev, "test": data.test}
    training = {
        "best_epoch": progress.history[progress.best]["epoch"],
        "epochs": progress.history[-1]["epoch"],
        "seconds": round(progress.seconds, 1),
        "rows": len(feed),
        "cut_rows": int(feed.truncated().sum()),
        "pretrained": folder.pretrained,
        "weights": _served_weights(model),
        "temperature": model.calibration.temperature,
        "threshold": None if model.positive is None else model.calibration.threshold,
        "history": progress.history,
    }
    scored = {name: score(model, pairs) for name, pairs in held_out.items() if pairs}
    steps = (progress.best + 1) * _plan(feed, settings).steps_per_round
    epochs = math.ceil(steps / feed.steps_per_pass())
    seen = folder.inherited.after_training(feed.pairs, epochs, settings.seed)
    write_scores(folder.scores, scored, seen)
    report = build_report(
        data,
        labels=model.labels,
        positive=model.positive,
        scored=scored,
        monitor=settings.monitor,
        settings=as_json(settings),
        training=training,
        taught=taught,
    )
    write_report(report, folder.path)
    folder.checkpoint.unlink()
    folder.teacher.unlink(missing_ok=True)


def _served_weights(model: Matcher) -> int:
    weights = [*model.encoder.trainable_weights, *model.head.trainable_weights]
    return int(sum(np.prod(weight.shape) for weight in weights))


@contextmanager
def _saying_what_is_kept(folder: RunFolder) -> Iterator[None]:
    try:
        try:
            yield
        except (tf.errors.ResourceExhaustedError, tf.errors.PermissionDeniedError) as error:
            raise KmatchError(f"Out of memory or disk: {error.message.splitlines()[0]}") from None
        except (tf.errors.UnavailableError, tf.errors.AbortedError):
            raise KmatchError("A worker was lost. Start them all again to resume.") from None
    except (KeyboardInterrupt, KmatchError) as error:
        if folder.model.exists():
            again = " The same command resumes." if isinstance(error, KeyboardInterrupt) else ""
            console.note(f"The best model so far is kept in {folder.model}.{again}")
        raise
