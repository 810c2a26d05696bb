"""Putting off SIGTERM until a checkpoint is written. Slurm sends it shortly before it kills."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from boutline.core.parallel import Abandoned, is_worker

_asked = threading.Event()
is_asked = _asked.is_set


@contextmanager
def postponed() -> Iterator[None]:
    """Within it, SIGTERM ends the process only at `obey`, or as the block is left.

    A program that handles the signal itself is left alone.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda *_: _asked.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        obey()


def obey() -> None:
    """End the process as SIGTERM would have, if one came. A worker can only end its own task."""
    if is_asked() and is_worker():
        raise Abandoned
    if is_asked():
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
