"""robots.txt, as RFC 9309 has it."""

import re
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from urllib.parse import urljoin

from protego import Protego

from monitor.base.clock import Clock
from monitor.fetch.addresses import AddressPolicy
from monitor.fetch.fetch_errors import Failure, FetchError
from monitor.fetch.http_messages import Request, Response

PRODUCT_TOKEN = "domdrift"
ROBOTS_REFUSAL = "robots.txt disallows it"
# The RFC asks for at least 500 KiB.
ROBOTS_BYTES = 512 * 1024
# The RFC asks for at least five.
ROBOTS_REDIRECTS = 5
# Crawl-delay is not in the RFC, and some sites ask for hours.
LONGEST_CRAWL_DELAY = 30.0
# Under a day, so that a daily round always reads it afresh.
_KEPT_FOR = timedelta(hours=12)
_KEPT_ORIGINS = 256
_AGENT = re.compile(r"(?im)(?:^|(?<=\r))[ \t]*user[- ]?agent[ \t]*[: ][ \t]*([\w*-]+)[^\r\n]*")


@dataclass(frozen=True)
class _Reading:
    at: datetime
    rules: Protego | None
    failure: str = ""


class Robots:
    def __init__(self, clock: Clock, download: Callable[[Request], Response]) -> None:
        self._clock = clock
        self._download = download
        self._readings: OrderedDict[tuple[str, str | None, AddressPolicy], _Reading] = OrderedDict()
        self._lock = threading.Lock()

    def permit(self, request: Request) -> float:
        """The pause that the site asks for. Raises FetchError if the URL may not be fetched."""
        reading = self._reading(
            Request(urljoin(request.url, "/robots.txt"), proxy=request.proxy, robots=False, reach=request.reach)
        )
        if reading.rules is None:
            raise FetchError(f"{reading.failure} (asking for robots.txt, which must be read first)", permanent=True)
        if not reading.rules.can_fetch(request.url, PRODUCT_TOKEN):
            cure = "`domdrift edit PAGE --ignore-robots` opts out"
            raise FetchError(f"{ROBOTS_REFUSAL}; {cure}", permanent=True, failure=Failure.DISALLOWED)
        return min(reading.rules.crawl_delay(PRODUCT_TOKEN) or 0.0, LONGEST_CRAWL_DELAY)

    def forget_failures(self) -> None:
        """A host that is down is asked once in a round, and not once for each of its pages."""
        with self._lock:
            self._readings = OrderedDict((key, kept) for key, kept in self._readings.items() if kept.rules is not None)

    def _reading(self, request: Request) -> _Reading:
        key = request.url, request.proxy, request.reach
        reading = self._readings.get(key)
        if reading is None or abs(self._clock.now() - reading.at) > _KEPT_FOR:
            reading = self._read(request)
        with self._lock:
            self._readings[key] = reading
            self._readings.move_to_end(key)
            if len(self._readings) > _KEPT_ORIGINS:
                self._readings.popitem(last=False)
        return reading

    def _read(self, request: Request) -> _Reading:
        now = self._clock.now()
        try:
            response = self._download(request)
        except FetchError as error:
            # The RFC counts too many redirects as there being no file.
            missing = error.failure is Failure.TOO_MANY_REDIRECTS
            return _Reading(now, Protego.parse("")) if missing else _Reading(now, None, str(error))
        if response.status >= 500:
            return _Reading(now, None, f"the server answered {response.status}")
        body = (response.body or b"") if response.status < 300 else b""
        if len(body) >= ROBOTS_BYTES:  # Cut short, "Disallow: /private" could read "Disallow: /".
            body = body[: max(body.rfind(b"\n"), body.rfind(b"\r"), 0)]
        return _Reading(now, Protego.parse(_AGENT.sub(_whole_token, body.decode("utf-8-sig", "replace"))))


def _whole_token(line: re.Match[str]) -> str:
    """Protego would take a group for `dom` as ours, and one for `domdrift/1.0` as another's."""
    return f"User-agent: {line[1] if line[1].lower() in ('*', PRODUCT_TOKEN) else 'another'}"
