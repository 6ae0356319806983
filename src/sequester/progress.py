"""A progress bar for long work, silent off a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[int, int], None]
"""Called with the units done so far and the units in all."""


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    """Yield a callback that draws a bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return

    from rich import console, markup, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(markup.escape(description), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
