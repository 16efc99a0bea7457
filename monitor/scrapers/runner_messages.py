"""What a run is given and what it asks, as the JSON that the runner reads and writes."""

from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

from analysis.base.format_names import sniff_format
from analysis.base.secrets import HIDDEN
from analysis.dom.html_parser import decode, sniff_encoding
from analysis.items.output import Failure, FailureKind
from analysis.items.recording import Answer, Recording
from analysis.items.trace import Place
from monitor.base.secrets import expand
from monitor.scrapers.answers import SentRequest
from monitor.scrapers.process_limits import ScraperError, out_of_memory
from monitor.scrapers.sandbox.sandbox import Sandbox
from monitor.scrapers.scraper import Scraper

Message = dict[str, Any]


def run_message(scraper: Scraper, recording: Recording, trace: bool) -> Message:
    """Raises InputError if a variable in an argument or a setting is not set."""
    page, present = recording.page, dict(scraper.arguments)
    arguments = {
        name: present.get(name, value) if HIDDEN in value else value for name, value in recording.arguments.items()
    }
    return {
        "do": "run",
        "target": scraper.target,
        "trace": trace,
        "time": recording.at.timestamp(),
        "zone": recording.zone,
        "page": page and _page_message(page),
        "url": recording.url and expand(recording.url),
        "arguments": {name: _filled_in(value, recording) for name, value in (present | arguments).items()},
        "settings": {name: _filled_in(value, recording) for name, value in scraper.settings},
        "entry": recording.entry and vars(recording.entry),
    }


def answer_message(answer: Answer) -> Message:
    headers = [line for line in answer.headers if line[0].lower() != "content-length" or not answer.body]
    if answer.body and not answer.headers:
        headers.append(("Content-Type", _likely_type(answer.body)))
    headers += [("Content-Length", str(len(answer.body)))] * bool(answer.body)
    return {"status": answer.status, "url": answer.url, "headers": headers, "body": b64encode(answer.body).decode()}


def read_sent(message: Message) -> SentRequest:
    body = b64decode(message["body"]) if message["body"] else None
    return replace(SentRequest(**message), headers=[(name, value) for name, value in message["headers"]], body=body)


def read_failure(message: Message, scraper: Scraper, sandbox: Sandbox) -> Failure:
    place = Place(**message["place"]) if message["place"] else None
    if message["kind"] == "memory":
        return out_of_memory(scraper, place).failure
    text = sandbox.with_real_paths(message["message"])
    if "'playwright_page'" in text and not scraper.network:
        return Failure(FailureKind.CONNECTION, "it drives a browser of its own", place)
    return ScraperError(sandbox.refusal_in(text) or FailureKind(message["kind"]), text, place).failure


def _page_message(page: Answer) -> Message:
    text = decode(page.body, page.header("content-type"))
    return {"url": page.url or page.request.url, "text": text, "body": b64encode(page.body).decode()}


def _filled_in(value: str, recording: Recording) -> str:
    today = recording.at.date()
    with suppress(KeyError, ValueError, OSError):
        today = recording.at.astimezone(ZoneInfo(recording.zone or "UTC")).date()
    return expand(value.replace("{today}", str(today)).replace("{yesterday}", str(today - timedelta(days=1))))


def _likely_type(body: bytes) -> str:
    """For a capture that was imported without its headers."""
    name = sniff_format(body) or "html"
    return f"text/html; charset={sniff_encoding(body)}" if name == "html" else f"application/{name}"
