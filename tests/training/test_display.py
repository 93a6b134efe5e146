from kmatch.training.display import Terminal
from kmatch.training.folder import Progress


def test_each_line_says_what_was_kept_and_by_what(capsys):
    progress = Progress()
    terminal = Terminal(progress, "accuracy", rounds=3, steps=1)
    for epoch, (accuracy, best) in enumerate([(0.9213, 0), (0.9151, 1), (0.85, 1)]):
        logs = {"epoch": epoch + 1, "dev_accuracy": accuracy, "dev_log_loss": 0.25}
        progress.history.append(logs | {"loss": 0.3, "pairs_per_second": 100})
        progress.best = best
        terminal.on_epoch_end(epoch, progress.history[-1])
    assert [line.partition("a second. ")[2] for line in capsys.readouterr().err.splitlines()] == [
        "Kept for the best dev accuracy.",
        "Kept for its dev log loss of 0.2500: its accuracy counts as a tie with the best, 0.9213.",
        "Epoch 2 stays.",
    ]
