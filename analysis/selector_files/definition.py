"""The fields of a file of selectors."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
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
        """Tell whether it is that field, or is nested in it."""
        return f"{self.path}.".startswith(f"{path}.")

    @property
    def own_jmespath(self) -> str | None:
        """Its JMESPath, if that is all its selector."""
        return jmespath_in(self.selector)

    def step_for(self, selector: str) -> tuple[str, str]:
        """Return the step that a repair replaces, and its new text. JSON inside a page keeps its selector."""
        expression = jmespath_in(selector)
        return ("jmespath", expression) if expression and self.jmespath else ("selector", selector)

    def replaced_by(self, selector: str) -> str:
        """Return the present text of the step that this selector would replace."""
        return self.selector if self.step_for(selector)[0] == "selector" else f"jmespath:{self.jmespath}"

    def with_changed(self, path: str, changes: dict[str, Any]) -> "Field":
        inner = tuple(field.with_changed(path, changes) for field in self.fields)
        return replace(self, fields=inner, **(changes if path == self.path else {}))


@dataclass(frozen=True)
class SelectorFile:
    name: str
    fields: tuple[Field, ...]
    engine: EngineName = "parsel"
    namespaces: Namespaces = ()

    def walk(self) -> Iterator[Field]:
        """Yield each field before those nested in it."""
        pending = list(reversed(self.fields))
        while pending:
            yield (field := pending.pop())
            pending += reversed(field.fields)

    def above(self, field: Field) -> list[Field]:
        """Return the fields that it is nested in, the outermost first."""
        return [other for other in self.walk() if field.path.startswith(other.path + ".")]

    def key_of(self, field: Field) -> str:
        """Return a text that changes when an edit makes the field read something else."""
        steps = [
            self.engine,
            [other.selector for other in self.above(field)],
            field.selector,
            field.regex,
            field.jmespath,
            *self.namespaces,
        ]
        return sha256(repr(steps).encode()).hexdigest()[:16]

    def only(self, field: Field) -> "SelectorFile":
        """Return the file with just that field, in the fields that it is nested in."""
        kept = replace(next(known for known in self.walk() if known.path == field.path), fields=())
        for outer in reversed(self.above(field)):
            kept = replace(outer, fields=(kept,))
        return replace(self, fields=(kept,))

    def with_selector(self, path: str, selector: str) -> "SelectorFile":
        steps = [field.step_for(selector) for field in self.walk() if field.path == path]
        return self.with_changed(path, **dict(steps))

    def with_changed(self, path: str, **changes: Any) -> "SelectorFile":
        return replace(self, fields=tuple(field.with_changed(path, changes) for field in self.fields))

    def with_selectors(self, selectors: Mapping[str, str]) -> "SelectorFile":
        changed = self
        for path, selector in selectors.items():
            changed = changed.with_selector(path, selector)
        return changed
