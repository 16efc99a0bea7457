"""Keeps a scraper's variables, and the credentials that it sent, out of what is stored and told of its run."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from analysis.base.secrets import HIDDEN, hide, hide_values, is_secret_name
from analysis.items.output import Failure, ScraperOutput, ScraperRequest
from analysis.items.recording import Answer, Recording
from monitor.scrapers.scraper import Scraper

_SHORTEST_IN_A_BODY = 6
# A cookie as short as `visit=1` is a setting, and the site may need it to be as it was.
_COOKIE_VALUE = re.compile(r"^([^=;]*=)[^;]{6,}")


class HiddenValues:
    def __init__(self, scraper: Scraper) -> None:
        self._variables = scraper.variables
        given = (value for name, value in scraper.arguments + scraper.settings if is_secret_name(name))
        self.values = dict.fromkeys((value for value in given if "${" not in value), HIDDEN) | self._variables

    def add(self, credentials: Iterable[str]) -> None:
        self.values = dict.fromkeys(credentials, HIDDEN) | self.values

    def text(self, text: str) -> str:
        return hide(text, self.values)

    def request(self, request: ScraperRequest) -> ScraperRequest:
        # A form's first field has no sign before it to show that it is a parameter.
        body = request.body and self.text("&" + request.body)[1:].replace("\0", "")
        return replace(request, url=self.text(request.url), body=body)

    def output(self, output: ScraperOutput) -> ScraperOutput:
        steps = [
            replace(
                step,
                output=self.output(step.output),
                site_error=step.site_error and step.site_error._replace(text=self.text(step.site_error.text)),
                dropped=step.dropped and self.text(step.dropped),
            )
            for step in output.steps
        ]
        items = self._in_values(output.items) if self.values else output.items
        return replace(output, items=items, failure=self._failure(output.failure), steps=steps)

    def recording(self, recording: Recording) -> Recording:
        return replace(
            recording,
            answers=tuple(map(self.answer, recording.answers)),
            visits=tuple(replace(visit, request=self.request(visit.request)) for visit in recording.visits),
            arguments={name: hide_values(value, self.values) for name, value in recording.arguments.items()},
        )

    def answer(self, answer: Answer) -> Answer:
        body = answer.body
        for value, name in self._in_bodies():
            body = body.replace(value, name)
        headers = tuple((name, self._header(name, value)) for name, value in answer.headers)
        error, url = (text and self.text(text) for text in (answer.error, answer.url))
        return replace(answer, request=self.request(answer.request), headers=headers, body=body, error=error, url=url)

    def revealed(self, answer: Answer) -> Answer:
        """Return a recorded answer with the variables' values back in its body."""
        body = answer.body
        for value, name in self._in_bodies():
            body = body.replace(name, value)
        return answer if body == answer.body else replace(answer, body=body)

    def _in_bodies(self) -> list[tuple[bytes, bytes]]:
        pairs = self._variables.items()
        return [(os.fsencode(value), name.encode()) for value, name in pairs if len(value) >= _SHORTEST_IN_A_BODY]

    def _header(self, name: str, value: str) -> str:
        if name.lower() == "set-cookie":
            return _COOKIE_VALUE.sub(rf"\1{HIDDEN}", value)
        return HIDDEN if is_secret_name(name) else self.text(value)

    def _failure(self, failure: Failure | None) -> Failure | None:
        return failure and replace(failure, message=self.text(failure.message))

    def _in_values(self, value: Any) -> Any:
        """Items are judged as they are read, so a field keeps its value even if its name is `token`."""
        if isinstance(value, list):
            return [self._in_values(inner) for inner in value]
        if isinstance(value, dict):
            return {self._in_values(key): self._in_values(inner) for key, inner in value.items()}
        return hide_values(value, self.values) if isinstance(value, str) else value
