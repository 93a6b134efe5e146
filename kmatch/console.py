"""Notes, warnings and progress. The library logs and warns; only a command line prints."""

import contextlib
import logging
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import Any, Protocol

from rich.console import Console

from kmatch import errors, flags
from kmatch.errors import KmatchError, is_silenced

# Users' text passes through here, so none of it may be read as markup.
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_CONTROLS = {
    code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0)) if chr(code) not in "\n\t"
}
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Advance(Protocol):
    """Adds to a progress bar, and sets the words beside it."""

    def __call__(self, amount: int, detail: str = "") -> None: ...


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        stderr.print(record.getMessage())


class _Signalled(KeyboardInterrupt):
    """A signal to stop, which unwinds the program as Ctrl-C does. Its argument is the number."""


_logger, _printer = logging.getLogger("kmatch"), _Printer()


def printable(text: str) -> str:
    """Spells out control characters, which a terminal would otherwise obey."""
    return text.translate(_CONTROLS)


def counted(number: int, noun: str) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def note(message: str) -> None:
    """Logs what was read or chosen, at level INFO of the logger `kmatch`."""
    if not _hears_notes():
        return
    message = printable(flags.for_reader(message))
    if _logger.hasHandlers():
        _logger.info(message, stacklevel=2)
    else:  # The level alone was set, which has always been enough to see the notes.
        stderr.print(message)


def caution(message: str, applies: bool = True) -> None:
    """Logs a loss of rows or a fallible guess at level WARNING, which Python shows by default.

    Unless it `applies`, the message is only a note.
    """
    if not applies:
        note(message)
    elif not is_silenced.get():
        _logger.warning(printable(flags.for_reader(message)), stacklevel=2)


def warn(message: str) -> None:
    errors.warn(printable(flags.for_reader(message)), stacklevel=3)


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Drops this thread's notes and warnings, as when a file is read a second time."""
    token = is_silenced.set(True)
    try:
        yield
    finally:
        is_silenced.reset(token)


def _hears_notes() -> bool:
    return _logger.isEnabledFor(logging.INFO) and not is_silenced.get()


def draws_progress() -> bool:
    """Whether this is a command line, on a terminal, that has not been silenced."""
    return _printer in _logger.handlers and _hears_notes() and stderr.is_terminal


@contextlib.contextmanager
def progress(
    title: str, total: int | None = None, *, done: int = 0, shown: bool = True
) -> Iterator[Advance]:
    """Shows a bar while the block runs, if `draws_progress`. With no `total`, it pulses."""
    if not (shown and draws_progress()):
        yield lambda amount, detail="": None
        return
    from rich import progress as bars

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.fields[detail]}", markup=False),
        console=stderr,
        transient=True,
        refresh_per_second=2,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(title, total=total, completed=done, detail="")
        yield lambda amount, detail="": bar.update(task, advance=amount, detail=detail)


@contextlib.contextmanager
def printing_notes() -> Iterator[None]:
    """Sends notes and progress to standard error, and has messages name flags."""
    level, propagate, handlers = _logger.level, _logger.propagate, _logger.handlers[:]
    _logger.addHandler(_printer)
    _logger.setLevel(level or logging.INFO)
    _logger.propagate = False  # A library may have given the root logger a handler too.
    try:
        with flags.kept():
            yield
    finally:
        _logger.setLevel(level)
        _logger.propagate = propagate
        if _printer not in handlers:
            _logger.removeHandler(_printer)


@contextlib.contextmanager
def command_line() -> Iterator[None]:
    """Makes a script behave as the `kmatch` command does.

    Notes and progress bars go to standard error, and warnings take one line. An expected failure
    exits with its message and no traceback. SIGTERM cleans up as Ctrl-C does.

    Example:
        >>> with kmatch.command_line():
        ...     kmatch.train(kmatch.data.load("sick"), "runs/sick")
    """
    with printing_notes(), warnings.catch_warnings(), unwinding_on_signals():
        warnings.showwarning = lambda message, *_, **__: stderr.print(f"Warning: {message}")
        try:
            yield
        except (KmatchError, OSError) as error:
            stderr.print(f"Error: {printable(_describe(error))}")
            sys.exit(1)
        except KeyboardInterrupt as stop:
            with contextlib.suppress(OSError):  # After SIGHUP there is no terminal.
                stderr.print("Interrupted.")
            sys.exit(128 + (stop.args[0] if isinstance(stop, _Signalled) else signal.SIGINT))


@contextlib.contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Makes SIGTERM and SIGHUP raise `KeyboardInterrupt`, unless they have handlers already."""

    def stop(number: int, frame: Any) -> None:
        raise _Signalled(number)

    is_main = threading.current_thread() is threading.main_thread()
    with contextlib.ExitStack() as stack:
        for number in _STOP_SIGNALS if is_main else ():
            if signal.getsignal(number) == signal.SIG_DFL:  # Not under `nohup`, for one.
                signal.signal(number, stop)
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    return str(error)
