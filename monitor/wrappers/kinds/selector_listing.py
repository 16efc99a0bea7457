"""What is shown of a file of selectors: the fields that it lists, and what they read from a page's history."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from analysis.extraction.selector import Selector
from analysis.selector_files.definition import SelectorFile
from monitor.home import Home
from monitor.wrappers.kinds.interface import Period, Record, UsedSelector
from monitor.wrappers.kinds.selector_history import audit, values_over_time
from monitor.wrappers.readers import given_pages
from monitor.wrappers.registry import Project, Wrapper
from monitor.wrappers.status import WrapperStatus
from snapshots.tables.pages import Page


@dataclass(frozen=True)
class SelectorListing:
    file: SelectorFile
    source_columns = ("page", "capture_id", "captured_at")
    data_column = "values"

    def registration_lines(self, project: Project) -> list[str]:
        return [f"Registered {project.name}. Edits to {project.file} take effect at the next check."]

    def field_count(self, status: WrapperStatus) -> int:
        return len(list(self.file.walk()))

    def selectors(self, home: Home, wrappers: Sequence[Wrapper]) -> Iterator[UsedSelector]:
        for field in self.file.walk():
            is_brittle = not field.own_jmespath and Selector.read(field.selector).is_brittle
            steps = field.regex, field.jmespath, field.optional, self.file.engine
            yield UsedSelector(wrappers[0].name, field.path, field.selector, is_brittle, *steps)

    def audit(self, home: Home, wrappers: Sequence[Wrapper], pages: Sequence[Page]) -> Iterator[Record]:
        for page in pages or given_pages(home.store, wrappers[0]):
            yield from audit(home, page, self.file)

    def extracted(
        self, home: Home, wrappers: Sequence[Wrapper], pages: Sequence[Page], period: Period
    ) -> Iterator[Record]:
        for page in pages or given_pages(home.store, wrappers[0]):
            yield from values_over_time(home, page, self.file, *period)

    def value_lines(self, record: Record) -> Iterator[Record]:
        return _lines(record["values"], "", ())


def _lines(values: dict[str, Any], prefix: str, rows: tuple[int, ...]) -> Iterator[Record]:
    for name, listed in values.items():
        for number, value in enumerate(listed, start=1):
            if isinstance(value, dict):
                yield from _lines(value, f"{prefix}{name}.", (*rows, number))
            else:
                yield {"field": prefix + name, "row": ".".join(map(str, rows or (number,))), "value": value}
