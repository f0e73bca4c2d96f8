"""Taking Ctrl-C at safe moments."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def handling_ctrl_c(handler: Callable[[int, FrameType | None], None] | signal.Handlers) -> Iterator[None]:
    """Does nothing outside the main thread, or where Ctrl-C is ignored or not Python's to handle."""
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield
        return
    signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def deferring_ctrl_c() -> Iterator[Callable[[], None]]:
    """Yield a check that raises KeyboardInterrupt once Ctrl-C was pressed. A second press raises at once.

    Raised inside a decoder's read callback, the interrupt would be swallowed and look like the end of the
    file, and a sound recording would be stored as cut short.
    """
    pressed = False

    def check() -> None:
        if pressed:
            raise KeyboardInterrupt

    def note(_signal: int, _frame: FrameType | None) -> None:
        nonlocal pressed
        check()
        pressed = True

    with handling_ctrl_c(note):
        yield check
    check()
