"""Work in stages, for several pages at a time.

Code that runs for one page after another stays in the processor's caches, which saves a round a tenth of its CPU.
"""

import time
from collections.abc import Generator, Iterable
from typing import TypeVar

Result = TypeVar("Result")
# It yields at the end of each stage, and never within a transaction.
Staged = Generator[None, None, Result]


def interleave(tasks: Iterable[Staged[Result]], seconds: float = 1.0) -> list[Result]:
    """Every task's first stage, then every task's second, and so on. The results are in the order of the tasks.

    After `seconds`, each is finished before the next goes on, so that a slow one holds up none that is ahead of it.
    """
    running = dict(enumerate(tasks))
    results: dict[int, Result] = {}
    deadline = time.monotonic() + seconds
    while running:
        for place, task in list(running.items()):
            try:
                next(task)
            except StopIteration as end:
                results[place] = end.value
                del running[place]
            if time.monotonic() >= deadline:
                break
    return [results[place] for place in sorted(results)]
