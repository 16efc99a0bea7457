"""A scraper's input and output, as the JSON that the runner reads and writes."""

from base64 import b64encode
from dataclasses import asdict
from typing import Any

from analysis.base.format_names import sniff_format
from analysis.dom.html_parser import decode, sniff_encoding
from analysis.items.output import FailureKind, ScraperRequest
from analysis.items.trace import Place
from monitor.scrapers.process_limits import ScraperError, out_of_memory
from monitor.scrapers.sandbox.sandbox import Sandbox
from monitor.scrapers.scraper import Scraper, ScraperInput, ScraperKind, ScraperResponse

Message = dict[str, Any]


def input_message(given: ScraperInput, kind: ScraperKind) -> Message:
    return {
        "response": response_message(given.response),
        "parents": [response_message(parent) for parent in given.parents],
        "text": decode(given.response.body, given.response.content_type) if kind is ScraperKind.CALL else None,
    }


def response_message(response: ScraperResponse) -> Message:
    return {
        "request": asdict(response.request),
        "url": response.final_url or response.request.url,
        "status": response.status,
        "content_type": response.content_type,
        "likely_type": None if response.content_type else _likely_type(response.body),
        "body": b64encode(response.body).decode(),
    }


def _likely_type(body: bytes) -> str:
    """For a capture that was imported without its headers."""
    name = sniff_format(body) or "html"
    return f"text/html; charset={sniff_encoding(body)}" if name == "html" else f"application/{name}"


def read_request(message: Message) -> ScraperRequest:
    return ScraperRequest(**message)


def read_failure(message: Message, scraper: Scraper, sandbox: Sandbox) -> ScraperError:
    place = Place(**message["place"]) if message["place"] else None
    if message["kind"] == "memory":
        return out_of_memory(scraper, place)
    text = sandbox.with_real_paths(message["message"])
    return ScraperError(sandbox.refusal_in(text) or FailureKind(message["kind"]), text, place)
