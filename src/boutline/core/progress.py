"""Progress and notes, on standard error."""

import time
from collections.abc import Iterable, Iterator
from operator import length_hint

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress, TimeElapsedColumn

from boutline.core.parallel import is_worker

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def note(message: str) -> None:
    console.print(message)


def with_progress[T](items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items` under a progress bar. A log file gets one line at the end instead.

    No thread draws it: a loop left by an error is closed by the garbage collector, at a moment
    when waiting for a thread can hang.
    """
    if is_worker():  # The loop that shares out the work has the bar.
        yield from items
        return
    start = drawn = time.monotonic()
    if not console.is_terminal:
        yield from items
        note(f"{description}: {time.monotonic() - start:.1f} s")
        return
    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    with Progress(*columns, console=console, auto_refresh=False, redirect_stdout=False) as bar:
        task = bar.add_task(escape(f"{description:<24}"), total=total or length_hint(items) or None)
        for item in items:
            yield item
            bar.advance(task)
            if time.monotonic() - drawn > 0.1:
                bar.refresh()
                drawn = time.monotonic()
