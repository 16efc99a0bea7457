"""Tells when a capture is not the page."""

from http import HTTPStatus

from analysis.base.content_types import media_type_of
from analysis.base.format_names import sniff_format
from analysis.base.outages import Cause, Outage
from analysis.base.page_input import PageInput
from analysis.base.plain_text import one_line

_WALL_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
_STATUS_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def failed_fetch(page_input: PageInput) -> Outage | None:
    """Why the answer cannot be the page, as far as that shows without parsing it."""
    if page_input.error:
        return Outage(Cause.FETCH_FAILED, page_input.error)
    if wall := next((name for name in _WALL_HEADERS if name in page_input.headers), None):
        return Outage(Cause.BOT_CHALLENGE, f"a bot challenge came instead (the server sent {wall})")
    if page_input.status is not None and not (
        200 <= page_input.status < 300 or page_input.status == HTTPStatus.NOT_MODIFIED
    ):
        phrase = _STATUS_PHRASES.get(page_input.status, "")
        return Outage(Cause.ERROR_STATUS, f"the server answered {page_input.status} {phrase}".rstrip())
    if not page_input.body or page_input.body.isspace():
        return Outage(Cause.EMPTY, "the body is empty")
    if not sniff_format(page_input.body, page_input.content_type):
        what = one_line(media_type_of(page_input.content_type), 60)
        what = "in another format" if what in ("", "text/html") else what
        return Outage(Cause.WRONG_FORMAT, f"the body is {what}, and only HTML, JSON and XML can be watched")
    return None
