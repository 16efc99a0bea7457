"""Work in stages, for several pages at a time.

Code that runs for one page after another stays in the processor's caches. Taking each page through all its stages
before the next costs half as much CPU again.
"""

from collections.abc import Generator, Iterable
from typing import TypeVar

Result = TypeVar("Result")
# It yields at the end of each stage, and never within a transaction.
Staged = Generator[None, None, Result]


def in_step(tasks: Iterable[Staged[Result]]) -> list[Result]:
    """Every task's first stage, then every task's second, and so on. The results are in the order of the tasks."""
    running = dict(enumerate(tasks))
    results: dict[int, Result] = {}
    while running:
        for place, task in list(running.items()):
            try:
                next(task)
            except StopIteration as end:
                results[place] = end.value
                del running[place]
    return [results[place] for place in sorted(results)]
