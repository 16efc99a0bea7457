"""What a scraper reads from a page."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import sha256
from typing import Any

from analysis.extraction.engines import EngineName, Namespaces
from analysis.extraction.json_values import jmespath_in


@dataclass(frozen=True)
class Field:
    path: str  # Its name, after those of the fields that it is nested in: "rows.price".
    selector: str  # For JSON, the JMESPath after "jmespath:".
    regex: str | None = None
    jmespath: str | None = None
    optional: bool = False
    fields: tuple["Field", ...] = ()

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    def is_within(self, path: str) -> bool:
        """It is that field, or is nested in it."""
        return f"{self.path}.".startswith(f"{path}.")

    @property
    def own_jmespath(self) -> str | None:
        """If that is all its selector."""
        return jmespath_in(self.selector)

    def step_for(self, selector: str) -> tuple[str, str]:
        """The step that a repair replaces, and its new text. JSON inside a page keeps its selector."""
        expression = jmespath_in(selector)
        return ("jmespath", expression) if expression and self.jmespath else ("selector", selector)

    def replaced_by(self, selector: str) -> str:
        """The present text of that step."""
        return self.selector if self.step_for(selector)[0] == "selector" else f"jmespath:{self.jmespath}"

    def with_changed(self, path: str, changes: dict[str, Any]) -> "Field":
        inner = tuple(field.with_changed(path, changes) for field in self.fields)
        return replace(self, fields=inner, **(changes if path == self.path else {}))


@dataclass(frozen=True)
class Wrapper:
    name: str
    fields: tuple[Field, ...]
    engine: EngineName = "parsel"
    owner: str | None = None
    pages: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()
    namespaces: Namespaces = ()

    def walk(self) -> Iterator[Field]:
        """Each field before those nested in it."""
        pending = list(reversed(self.fields))
        while pending:
            yield (field := pending.pop())
            pending += reversed(field.fields)

    def above(self, field: Field) -> list[Field]:
        """The fields that it is nested in, the outermost first."""
        return [other for other in self.walk() if field.path.startswith(other.path + ".")]

    def selectors_to(self, field: Field) -> dict[str, str]:
        """Its own and those of the fields that it is nested in, by their paths."""
        return {step.path: step.selector for step in (*self.above(field), field)}

    def key_of(self, field: Field) -> str:
        """It changes when the field would read something else, so that what was learned of it no longer holds."""
        steps = [
            self.engine,
            [other.selector for other in self.above(field)],
            field.selector,
            field.regex,
            field.jmespath,
            *self.namespaces,
        ]
        return sha256(repr(steps).encode()).hexdigest()[:16]

    def only(self, field: Field) -> "Wrapper":
        """With just that field, in the fields that it is nested in."""
        kept = replace(next(known for known in self.walk() if known.path == field.path), fields=())
        for outer in reversed(self.above(field)):
            kept = replace(outer, fields=(kept,))
        return replace(self, fields=(kept,))

    def with_selector(self, path: str, selector: str) -> "Wrapper":
        steps = [field.step_for(selector) for field in self.walk() if field.path == path]
        return self.with_changed(path, **dict(steps))

    def with_changed(self, path: str, **changes: Any) -> "Wrapper":
        return replace(self, fields=tuple(field.with_changed(path, changes) for field in self.fields))

    def with_selectors(self, selectors: Mapping[str, str]) -> "Wrapper":
        changed = self
        for path, selector in selectors.items():
            changed = changed.with_selector(path, selector)
        return changed

    def attaches_to(self, name: str, url: str, tags: Collection[str]) -> bool:
        by_url = bool(self.urls) and any(map(_pattern_of(self.urls).fullmatch, (url, url.partition("://")[2])))
        return by_url or name in self.pages or url in self.pages or any(tag in tags for tag in self.tags)


@lru_cache(maxsize=1_000)
def _pattern_of(urls: tuple[str, ...]) -> re.Pattern[str]:
    """Only `*` is special, since URLs are full of `?` and `[`."""
    return re.compile("|".join(".*".join(map(re.escape, url.split("*"))) for url in urls))
