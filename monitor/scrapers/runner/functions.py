"""Calls a scraper that is a function."""

from __future__ import annotations

import functools
import importlib
import inspect
import re
from base64 import b64decode
from collections.abc import Callable, Iterable
from typing import Any

from . import transports
from .channel import Message
from .failures import RunError
from .results import Run, fields_of

NO_URL = "https://example.invalid/"
_URL_NAME = re.compile(r"(^|_)(url|uri|link|href|address|endpoint)$", re.IGNORECASE)
_BODY_NAME = re.compile(r"html|body|text|content|markup", re.IGNORECASE)


class Function:
    def __init__(self, target: str) -> None:
        module, _, name = target.rpartition(":")
        if not module or not name:
            raise RunError("setup", f"{target!r} is not of the form MODULE:FUNCTION")
        found = importlib.import_module(module.removeprefix("./").removesuffix(".py").replace("/", "."))
        self.code: Any = functools.reduce(getattr, name.split("."), found)
        if not callable(self.code):
            raise RunError("setup", f"{target} is not a function")
        self._takes = _arguments_of(self.code, target)
        self._fetches = all(role == "url" for _, role in self._takes)

    def describe(self) -> Message:
        if not self._fetches or not self._takes:
            return {"takes": "nothing" if self._fetches else "page"}
        parameter = self._takes[0][0]
        return {"takes": "url" if parameter.default is parameter.empty else "url or nothing"}

    def run(self, given: Message, run: Run) -> None:
        url, page = given["url"], given["page"] or {"text": "", "body": "", "url": ""}
        url = url if self._fetches else page["url"] or url
        values = {"text": page["text"], "bytes": b64decode(page["body"]), "url": url or NO_URL}
        # Without a page, a function's own default URL holds.
        takes = [(one, role) for one, role in self._takes if url or role != "url" or one.default is one.empty]
        transports.answer_through(run)
        if given["trace"]:
            run.start_tracing()
        gave = self.code(
            *(values[role] for one, role in takes if one.kind is not one.KEYWORD_ONLY),
            **{one.name: values[role] for one, role in takes if one.kind is one.KEYWORD_ONLY},
        )
        each_result(gave, run.add_item)


def each_result(gave: Any, take: Callable[[Any], None]) -> None:
    """Passes on each thing that a function returned or yielded, whether or not it is asynchronous."""
    if inspect.isawaitable(gave) or inspect.isasyncgen(gave):
        import asyncio

        asyncio.run(_each_awaited(gave, take))
    elif type(gave).__name__ == "DataFrame" and hasattr(gave, "to_dict"):
        each_result(gave.to_dict("records"), take)
    elif isinstance(gave, Iterable) and not isinstance(gave, (str, bytes)) and fields_of(gave) is None:
        for one in gave:
            if one is not None:
                take(one)
    elif gave is not None:
        take(gave)


async def _each_awaited(gave: Any, take: Callable[[Any], None]) -> None:
    while inspect.isawaitable(gave):
        gave = await gave
    if inspect.isasyncgen(gave):
        async for one in gave:
            if one is not None:
                take(one)
    else:
        each_result(gave, take)


def _arguments_of(function: Any, target: str) -> list[tuple[inspect.Parameter, str]]:
    """The parameters to fill, each with what it is given: text, bytes or url."""
    takes: list[tuple[inspect.Parameter, str]] = []
    skipped = False
    for one in inspect.signature(function).parameters.values():
        roles = [role for _, role in takes]
        if one.kind is one.VAR_POSITIONAL and not takes and not skipped:
            return [(one, "text"), (one, "url")]
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            continue
        needed, has_body = one.default is one.empty, bool({"text", "bytes"} & {*roles})
        if skipped:
            one = one.replace(kind=one.KEYWORD_ONLY)
        if "url" not in roles and (_URL_NAME.search(one.name) or (needed and has_body)):
            takes.append((one, "url"))
        elif not has_body and ((needed and not takes) or (_BODY_NAME.search(one.name) and (needed or not takes))):
            takes.append((one, "bytes" if one.annotation in (bytes, "bytes") else "text"))
        elif needed:
            raise RunError("setup", f"{target} needs {one.name!r}, but it can only take (html, url), (url) or nothing")
        else:
            skipped = True
    return takes
