"""The command's manners: where it writes, what it says while compiling, and how it stops."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from rich.console import RenderableType

INTERRUPTED = 130
_GRACE_SECONDS = 0.5


def tell(message: str) -> None:
    """Progress and errors go to standard error, with no code in a label left to steer the terminal."""
    from trailwise.output.cells import printable

    try:
        print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)
    except OSError:  # the work is worth more than the word of it
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """Drop what a stream has yet to write, or Python would fail on it again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def show(*parts: RenderableType) -> None:
    from rich.console import Console

    from trailwise.output.text import WIDTH

    width = None if sys.stdout.isatty() or "COLUMNS" in os.environ else WIDTH
    console = Console(width=width, markup=False, emoji=False, highlight=False)
    with console.capture() as page:
        for part in parts:
            console.print(part)
    write("\n".join(line.rstrip() for line in page.get().splitlines()))


def write(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


@contextmanager
def compile_notice() -> Iterator[None]:
    """Say once that Numba is compiling. Loading from its cache raises no such event."""
    from numba.core import event

    class Notice(event.Listener):  # type: ignore[misc]
        said = threading.Lock()

        def on_start(self, _: Any) -> None:
            if self.said.acquire(blocking=False):
                tell("Compiling for this machine. The code is cached, so later runs start faster.")

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield


@contextmanager
def interruptible() -> Iterator[None]:
    """Ctrl-C unwinds as usual. If a compiler or a thread holds that up, the process ends all the same."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = threading.Event()

    def give_up() -> None:
        if sys.stderr.isatty():
            sys.stderr.write("\r\x1b[K\x1b[?25h")  # a progress bar hides the cursor
        tell("Interrupted.")
        os._exit(INTERRUPTED)

    timer = threading.Timer(_GRACE_SECONDS, give_up)

    def stop(*_: object) -> None:
        if not pressed.is_set():
            pressed.set()
            sys.unraisablehook = lambda _: None  # it may land in a callback of the compiler
            timer.start()
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGINT, stop)
    hook = sys.unraisablehook
    try:
        yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)
        sys.unraisablehook = hook
        if pressed.is_set():  # libraries turn it into errors of their own
            raise KeyboardInterrupt
