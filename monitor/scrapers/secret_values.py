"""Keeps the values of the variables that a scraper is given out of what is stored and sent."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from analysis.base.errors import InputError
from analysis.items.output import ScraperOutput, ScraperRequest
from monitor.base.secrets import conceal, expand
from monitor.scrapers.scraper import Scraper


def concealed(output: ScraperOutput, scraper: Scraper) -> ScraperOutput:
    """Its items and its failure. Its requests are left whole, so that they can be made."""
    failure = output.failure and replace(output.failure, message=without_secrets(output.failure.message, scraper))
    return replace(output, items=without_secrets(output.items, scraper), failure=failure)


def concealed_request(request: ScraperRequest, scraper: Scraper) -> ScraperRequest:
    return ScraperRequest(**without_secrets(vars(request), scraper))


def revealed_request(request: ScraperRequest) -> ScraperRequest:
    """As the scraper made it, so that it knows the request again."""
    with suppress(InputError):
        return replace(request, url=expand(request.url), body=request.body and expand(request.body))
    return request


def without_secrets(value: Any, scraper: Scraper) -> Any:
    if not scraper.env:
        return value
    if isinstance(value, str):
        return conceal(value, "".join(f"${{{name}}}" for name in scraper.env))
    if isinstance(value, list):
        return [without_secrets(inner, scraper) for inner in value]
    if isinstance(value, dict):
        return {without_secrets(key, scraper): without_secrets(inner, scraper) for key, inner in value.items()}
    return value
