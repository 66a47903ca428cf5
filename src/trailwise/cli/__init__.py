"""The `trailwise` command. Flags build a study, and the study package runs it."""

from __future__ import annotations

import atexit
import gc
import sys
from collections.abc import Sequence

from trailwise.cli import terminal
from trailwise.core.errors import TrailwiseError

BAD_INPUT, BROKEN_PIPE = 2, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    if arguments is None:  # the process is ours, and the cycle collector would slow a short run
        gc.freeze()
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        with terminal.interruptible():
            from trailwise.cli.commands import execute

            execute(list(sys.argv[1:] if arguments is None else arguments))
            sys.stdout.flush()
    except TrailwiseError as error:
        terminal.tell(f"Error: {error}")
        return BAD_INPUT
    except MemoryError:
        terminal.tell(
            "Error: There is not enough memory. Carry fewer columns with --keep, or use fewer --threads."
        )
        return BAD_INPUT
    except KeyboardInterrupt:
        terminal.tell("Interrupted.")
        return terminal.INTERRUPTED
    except BrokenPipeError:  # the reader, such as head, has what it wants
        terminal.discard(sys.stdout)
        return BROKEN_PIPE
    except OSError as error:  # such as a full disk behind standard output
        terminal.discard(sys.stdout)
        terminal.tell(f"Error: The output is incomplete: {error}.")
        return BAD_INPUT
    return 0
