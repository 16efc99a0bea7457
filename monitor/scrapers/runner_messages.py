"""A scraper's input and output, as the JSON that the runner reads and writes."""

from base64 import b64encode
from dataclasses import asdict
from typing import Any

import webencodings

from analysis.dom.html_parser import charset_of, sniff_encoding
from analysis.items.output import FailureKind, ScraperRequest
from analysis.items.trace import Place
from monitor.scrapers.limited_process import ScraperError, out_of_memory, without_secrets
from monitor.scrapers.scraper import Scraper, ScraperInput, ScraperKind, ScraperResponse

Message = dict[str, Any]

_HEAD_BYTES = 16_384


def input_message(given: ScraperInput, kind: ScraperKind) -> Message:
    return {
        "response": response_message(given.response),
        "parents": [response_message(parent) for parent in given.parents],
        "text": _text_of(given.response) if kind is ScraperKind.CALL else None,
    }


def response_message(response: ScraperResponse) -> Message:
    return {
        "request": asdict(response.request),
        "url": response.final_url or response.request.url,
        "status": response.status,
        "content_type": response.content_type,
        "body": b64encode(response.body).decode(),
    }


def read_request(message: Message) -> ScraperRequest:
    return ScraperRequest(**message)


def read_failure(message: Message, scraper: Scraper) -> ScraperError:
    place = Place(**message["place"]) if message["place"] else None
    if message["kind"] == "memory":
        return out_of_memory(scraper, place)
    return ScraperError(FailureKind(message["kind"]), without_secrets(message["message"], scraper), place)


def _text_of(response: ScraperResponse) -> str:
    encoding = webencodings.lookup(charset_of(response.content_type) or "")
    if encoding is None:
        try:
            return response.body.decode("utf-8-sig")
        except UnicodeDecodeError:
            # Only the analysis worker parses whole pages. The last byte keeps the head from passing as UTF-8.
            encoding = webencodings.lookup(sniff_encoding(response.body[:_HEAD_BYTES] + b"\xff"))
    text: str = webencodings.decode(response.body, encoding or webencodings.UTF8, "replace")[0]
    return text
