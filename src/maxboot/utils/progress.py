"""The progress bar."""

import sys
import time
from collections.abc import Iterator

lazy from rich.console import Console
lazy from rich.progress import Progress

DELAY_SECONDS = 1.0


def track_progress[Item](
    items: Iterator[Item], total: int, label: str, show: bool | None
) -> Iterator[Item]:
    """Yield ``items``. If ``show`` is None, an interactive session gets a bar after a delay."""
    if show is False or (show is None and not _is_interactive()):
        yield from items
        return
    completed, deadline = 0, time.monotonic() + DELAY_SECONDS
    if show is None:
        for item in items:
            yield item
            completed += 1
            if time.monotonic() > deadline:
                break
        else:
            return

    with Progress(console=Console(stderr=True), transient=show is None) as bar:
        task = bar.add_task(label, total=total, completed=completed)
        for item in items:
            yield item
            bar.advance(task)


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
