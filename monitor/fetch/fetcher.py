"""Fetches a URL politely: robots.txt, pauses, redirects and retries."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from weakref import WeakKeyDictionary

from requests.cookies import RequestsCookieJar

from analysis.base.plain_text import one_line
from analysis.base.secrets import HIDDEN
from analysis.base.times import format_time
from monitor.base.clock import Clock
from monitor.base.urls import host_of, origin_of
from monitor.config.settings import FetchSettings
from monitor.fetch.addresses import AddressPolicy, is_public, resolve_if_possible
from monitor.fetch.exchange import exchange, out_of_time
from monitor.fetch.fetch_errors import Failure, FetchError
from monitor.fetch.http_messages import Request, Response
from monitor.fetch.meta_refresh import refresh_of
from monitor.fetch.redirects import next_hop, prepare, prepare_as_made, proxy_for, renew_cookies
from monitor.fetch.robots import LONGEST_CRAWL_DELAY, ROBOTS_BYTES, ROBOTS_REDIRECTS, Robots
from monitor.fetch.throttle import HostGates
from monitor.home import Home
from snapshots.tables.captures import Attempt

_WORTH_RETRYING = frozenset({408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524})
_PERMANENT = frozenset({301, 308})
_SECRET_HEADERS = frozenset({"set-cookie", "set-cookie2", "authorization", "proxy-authorization"})

_gates_by_home: WeakKeyDictionary[Home, HostGates] = WeakKeyDictionary()


@dataclass(frozen=True)
class Fetched:
    attempts: tuple[Attempt, ...]
    response: Response | None  # That of the last attempt, if it had one.
    failure: Failure = Failure.OTHER  # Why it had none.


class Fetcher:
    """Safe to use from many threads."""

    def __init__(self, settings: FetchSettings, clock: Clock, gates: HostGates | None = None) -> None:
        self.settings = settings
        self._clock = clock
        self._gates = gates or HostGates(clock)
        self._robots = Robots(clock, self._download_robots)

    def begin_round(self, settings: FetchSettings) -> None:
        self.settings = settings
        self.forget_failures()
        self._gates.forget_idle(max(settings.host_delay, LONGEST_CRAWL_DELAY))

    def forget_failures(self) -> None:
        self._robots.forget_failures()

    def ready_in(self, host: str) -> float:
        """The seconds until its pause is over."""
        return self._gates.ready_in(host)

    def fetch(self, request: Request, keep_bytes: int | None = None, *, retries: int | None = None) -> Fetched:
        attempts: list[Attempt] = []
        while True:
            attempt, outcome, passing = self._attempt(request, keep_bytes)
            attempts.append(attempt)
            response, failure = (outcome, Failure.OTHER) if isinstance(outcome, Response) else (None, outcome)
            if not passing or len(attempts) > (self.settings.retries if retries is None else retries):
                return Fetched(tuple(attempts), response, failure)
            asked = retry_after(response.headers if response else {}, self._clock.now())
            if asked > self.settings.max_retry_after:
                return Fetched(tuple(attempts), response, failure)
            back_off = min(self.settings.retry_delay * 2 ** (len(attempts) - 1), self.settings.max_retry_after)
            self._clock.sleep(max(asked, back_off))

    def send(self, request: Request, pause: float) -> Response:
        """Send one request as a scraper made it, with no retry, redirect or look at robots.txt. Raises FetchError."""
        settings = self.settings
        hop = replace(request, reach=AddressPolicy.ANY) if settings.allow_private else request
        if request.rendering:
            return self._render(hop, [hop.url])
        prepared, proxy = prepare_as_made(hop), self._admitted_proxy(hop)
        with self._gates.turn(host_of(hop.url), max(pause, settings.host_delay)):
            return exchange(
                prepared, settings, jar=RequestsCookieJar(), proxy=proxy, reach=hop.reach, seconds=settings.timeout
            )

    def wait_for_turn(self, host: str, pause: float) -> None:
        """Wait as before a request, for a scraper that sends its own."""
        with self._gates.turn(host, max(pause, self.settings.host_delay)):
            pass

    def _admitted_proxy(self, hop: Request) -> str | None:
        proxy, host = proxy_for(hop, self.settings), host_of(hop.url)
        if proxy and hop.reach is not AddressPolicy.ANY:
            for address in resolve_if_possible(host, self.settings.timeout):  # The proxy may choose any of them.
                hop.reach.admitted(host, [address])
        return proxy

    def _attempt(self, request: Request, keep_bytes: int | None) -> tuple[Attempt, Response | Failure, bool]:
        """The record, the answer or why there is none, and whether it is a failure that may pass."""
        began = self._clock.now()
        trail = [request.url]
        try:
            response = self._render(request, trail) if request.rendering else self._follow(request, trail, keep_bytes)
        except FetchError as error:
            seconds = round((self._clock.now() - began).total_seconds(), 3)
            return (
                Attempt(format_time(began), seconds, trail[-1], error=one_line(str(error))),
                error.failure,
                not error.permanent,
            )
        headers = {
            one_line(name): HIDDEN if name in _SECRET_HEADERS else one_line(value)
            for name, value in response.headers.items()
        }
        seconds = round(response.seconds, 3)
        attempt = Attempt(format_time(began), seconds, response.url, response.status, headers, moved=response.moved)
        return attempt, response, response.status in _WORTH_RETRYING

    def _render(self, request: Request, trail: list[str]) -> Response:
        from monitor.fetch.browser import Browser

        browser = Browser(request, self.settings)
        response = self._follow(browser.first_request(), trail, None)

        def fetch_part(part: Request) -> Response:
            reach = self._policy_after(request, response, part.url)
            if origin_of(part.url) == origin_of(request.url):
                part = replace(part, renewed_cookies=request.renewed_cookies)
            return self._follow(replace(part, reach=reach), [part.url], None)

        return browser.render(response, fetch_part)

    def _follow(self, request: Request, trail: list[str], keep_bytes: int | None) -> Response:
        """Our own pauses, and reading robots.txt, do not count against the time for the fetch."""
        settings, jar, hop, spent, moved = self.settings, RequestsCookieJar(), request, 0.0, False
        if settings.allow_private:
            hop = replace(hop, reach=AddressPolicy.ANY)
        while len(trail) <= max(settings.max_redirects, request.least_redirects) + 1:
            prepared = prepare(hop, settings, jar)
            hop = replace(hop, url=str(prepared.url))  # Checks apply to the URL as it is sent, not as it was spelt.
            proxy, host, reach = self._admitted_proxy(hop), host_of(hop.url), hop.reach
            pause = self._robots.permit(hop) if hop.robots else 0
            if (left := (request.time_left or settings.timeout) - spent) <= 0:
                raise out_of_time(settings)
            with self._gates.turn(host, 0 if request.time_left else max(pause, settings.host_delay)):
                response = exchange(
                    prepared, settings, jar=jar, proxy=proxy, reach=reach, seconds=left, keep_bytes=keep_bytes
                )
            renew_cookies(hop, prepared, jar)
            spent += response.seconds
            refresh = None if keep_bytes or request.time_left else refresh_of(response, trail)
            if response.body is not None and not refresh:
                return replace(response, seconds=spent, moved=moved)
            moved = moved or bool(refresh) or response.status in _PERMANENT
            onward = next_hop(request, hop, response, refresh)
            hop = replace(onward, reach=self._policy_after(hop, response, onward.url))
            trail.append(one_line(hop.url))
        reason = f"more redirects than fetch.max_redirects ({settings.max_redirects})"
        raise FetchError(reason, permanent=True, failure=Failure.TOO_MANY_REDIRECTS)

    def _policy_after(self, hop: Request, response: Response, onward_url: str) -> AddressPolicy:
        host = host_of(hop.url)
        if self.settings.allow_private or hop.reach is AddressPolicy.PUBLIC:
            return hop.reach
        known = [response.address] if response.address else resolve_if_possible(host, self.settings.timeout)
        if not known or any(map(is_public, known)):
            return AddressPolicy.PUBLIC
        return hop.reach if host_of(onward_url) == host else AddressPolicy.NOT_LINK_LOCAL

    def _download_robots(self, request: Request) -> Response:
        fetched = self.fetch(replace(request, least_redirects=ROBOTS_REDIRECTS), ROBOTS_BYTES)
        if fetched.response is None:
            raise FetchError(str(fetched.attempts[-1].error), failure=fetched.failure)
        return fetched.response


def fetcher_of(home: Home) -> Fetcher:
    """Return a fetcher that keeps one pace with the home's others in this process, as pages and scrapers must."""
    return Fetcher(home.settings.fetch, home.clock, _gates_by_home.setdefault(home, HostGates(home.clock)))


def retry_after(headers: Mapping[str, str], now: datetime) -> float:
    """The seconds that the server asks us to wait."""
    value = headers.get("retry-after", "").strip()
    if value.isdecimal():
        return float(value)
    try:
        moment = parsedate_to_datetime(value)
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - now).total_seconds()
    except (ValueError, OverflowError):
        return 0.0
