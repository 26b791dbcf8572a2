"""A progress bar for long computations."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

# Shorter computations show nothing, and do not import rich.
_DISPLAY_DELAY_SECONDS = 1.0
_LOG_INTERVAL_SECONDS = 30.0


@contextmanager
def track_progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with each increment of completed work.

    A terminal or a notebook gets a bar with the remaining time; a log gets a periodic line.
    """
    start_time = time.monotonic()
    completed = 0.0
    update_display: Callable[[float], None] | None = None
    with ExitStack() as stack:

        def advance_progress(amount: float) -> None:
            nonlocal completed, update_display
            completed += amount
            if update_display is None and time.monotonic() - start_time > _DISPLAY_DELAY_SECONDS:
                update_display = _create_display(stack, description, total, start_time)
            if update_display is not None:
                update_display(completed)

        yield advance_progress


def _create_display(
    stack: ExitStack, description: str, total: float | None, start_time: float
) -> Callable[[float], None]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    if console.is_terminal or console.is_jupyter:
        bar = stack.enter_context(Progress(console=console, transient=True))
        task = bar.add_task(escape(description), total=total)
        return lambda completed: bar.update(task, completed=completed)

    last_log_time = start_time

    def log_progress(completed: float) -> None:
        nonlocal last_log_time
        now = time.monotonic()
        if total and completed and now - last_log_time > _LOG_INTERVAL_SECONDS:
            last_log_time = now
            remaining = (now - start_time) * (total - completed) / completed
            console.out(f"{description}: {completed / total:.0%}, about {remaining:,.0f} s left")

    return log_progress
