"""What a Python program hears from kmatch, and what a command line adds."""

import inspect
import io
import logging
import threading

import pytest
from rich.console import Console

import kmatch
from kmatch import InputError, console, flags
from kmatch.text import vectors


@pytest.fixture(autouse=True)
def command_line_messages():
    """In place of the fixture that makes every other test a command line."""
    yield
    logging.disable(logging.NOTSET)
    logging.getLogger("kmatch").setLevel(logging.NOTSET)


@pytest.fixture
def screen(monkeypatch):
    file = io.StringIO()
    terminal = Console(
        file=file, force_terminal=True, force_interactive=True, highlight=False, _environ={}
    )
    monkeypatch.setattr(console, "stderr", terminal)
    return file


def speak():
    with console.progress("Scoring", 2) as advance:
        advance(2)
        console.note("100% read")


def test_the_library_prints_nothing_and_logs_to_those_who_listen(screen, caplog):
    speak()
    assert caplog.record_tuples == []
    with caplog.at_level(logging.INFO):
        speak()
        console.note("\x1b[2J")
    assert caplog.record_tuples == [("kmatch", 20, "100% read"), ("kmatch", 20, "\\x1b[2J")]
    assert screen.getvalue() == ""


def test_a_command_line_prints_notes_and_bars_until_it_ends(screen):
    with kmatch.command_line():
        speak()
    shown = screen.getvalue()
    assert "100% read" in shown and "Scoring" in shown
    speak()
    assert screen.getvalue() == shown


@pytest.mark.parametrize(
    "silence",
    [lambda: logging.disable(logging.CRITICAL), lambda: logging.getLogger("kmatch").setLevel(30)],
)
def test_logging_silences_a_command_line_too(silence, screen):
    silence()
    with kmatch.command_line():
        speak()
    assert screen.getvalue() == ""


def test_the_loggers_level_alone_shows_the_notes(screen, monkeypatch):
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    logging.getLogger("kmatch").setLevel(logging.INFO)
    speak()
    assert screen.getvalue() == "100% read\n"


def test_a_large_file_of_vectors_is_read_under_a_bar(screen, inputs, monkeypatch):
    monkeypatch.setattr(vectors, "_SLOW_FILE_BYTES", 0)
    path = inputs / "vectors-header.vec"
    with kmatch.command_line(), vectors._open_text(path) as file:
        assert len(list(file)) == 3
    assert "Vectors" in screen.getvalue() and "42/42 bytes" in screen.getvalue()


def test_python_gets_the_argument_and_the_command_line_the_flag(inputs, capsys, caplog):
    with pytest.raises(InputError, match=r"is empty.* \(In Python: skip_bad_rows=True\)$"):
        kmatch.data.read(inputs / "empty-cell.csv")
    with pytest.raises(InputError, match=r"--columns TEXT1.*In Python: columns="):
        kmatch.data.read(inputs / "shapes/faq-with-department.csv")
    with caplog.at_level(logging.INFO):
        kmatch.data.load(inputs / "shapes/graded-relevance.csv")
    assert "learns from their order. (In Python: task=...)" in caplog.text
    with pytest.raises(SystemExit), kmatch.command_line():
        kmatch.data.read(inputs / "empty-cell.csv")
    assert capsys.readouterr().err.endswith(" --skip-bad-rows.\n")


def test_users_text_that_looks_like_a_flag_is_left_alone(tmp_path):
    path = tmp_path / "try --skip-bad-rows or --task score.csv"
    path.write_text("text1,use --no-header,label\na b,c d,1\ne f,,0\n")
    with pytest.raises(InputError) as raised:
        kmatch.data.read(path, columns="1,2,3", header=True)
    message = str(raised.value)
    assert message.startswith(str(path)) and '"use --no-header"' in message
    assert "--skip-bad-rows. (In Python: skip_bad_rows=True" in message


def test_other_programs_flags_are_left_alone():
    message = (
        "Check the name and the network, or run `hf download a/b --local-dir FOLDER` elsewhere and "
        "give that folder in its place."
    )
    assert str(InputError(message)) == message


def test_every_advised_argument_exists():
    takers = kmatch.data.load, kmatch.Settings
    known = {name for taker in takers for name in inspect.signature(taker).parameters}
    assert {argument.split("=")[0] for argument in flags.ARGUMENTS.values()} <= known


def test_an_error_that_quotes_another_names_each_argument_once():
    inner = InputError("Use --no-header.")
    assert str(InputError(f"{inner} Or --task.")).count("header=False") == 1


@pytest.mark.parametrize(
    ("header", "row", "said"),
    [
        ("text1,text2,label", lambda n: ("0", "1", "")[n % 3], "left out 10 rows"),
        ("text1,text2,id", str, "every row is taken for a match"),
        ("text1,text2,label", lambda n: ("1.1", "1.2", "2.1")[n % 3], "use --task classes"),
    ],
)
def test_lost_rows_and_guesses_show_by_default(tmp_path, monkeypatch, capsys, header, row, said):
    monkeypatch.setattr(logging.getLogger("kmatch"), "propagate", False)  # Past pytest's handlers.
    monkeypatch.setattr(logging.getLogger("kmatch"), "handlers", [])
    path = tmp_path / "a.csv"
    path.write_text("\n".join([header, *(f"ask {n},tell {n},{row(n)}" for n in range(30))]))
    kmatch.data.load(path)
    assert said in capsys.readouterr().err
    logging.disable(logging.WARNING)
    kmatch.data.load(path)
    assert capsys.readouterr().err == ""


def test_silence_in_one_thread_leaves_the_others_heard(caplog):
    other = threading.Thread(target=console.caution, args=["theirs"])
    with console.silenced():
        console.caution("ours")
        other.start()
        other.join()
    assert caplog.messages == ["theirs"]
