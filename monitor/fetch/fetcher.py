"""Fetches a URL politely: robots.txt, pauses, redirects and retries."""

from dataclasses import dataclass, replace
from datetime import UTC
from email.utils import parsedate_to_datetime

from requests.cookies import RequestsCookieJar

from analysis.base.plain_text import one_line
from analysis.base.times import format_time
from monitor.base.clock import Clock
from monitor.base.secrets import HIDDEN
from monitor.base.urls import host_of
from monitor.config.settings import FetchSettings
from monitor.fetch.addresses import Reach, is_public, resolve_if_possible
from monitor.fetch.exchange import exchange, out_of_time
from monitor.fetch.fetch_errors import Failure, FetchError
from monitor.fetch.http_messages import Answer, Request
from monitor.fetch.redirects import next_hop, prepare, proxy_for
from monitor.fetch.robots import LONGEST_CRAWL_DELAY, ROBOTS_BYTES, ROBOTS_REDIRECTS, Robots
from monitor.fetch.throttle import HostGates
from snapshots.tables.captures import Attempt

_WORTH_RETRYING = frozenset({408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524})
_SECRET_HEADERS = frozenset({"set-cookie", "set-cookie2", "authorization", "proxy-authorization"})


@dataclass(frozen=True)
class Fetched:
    attempts: tuple[Attempt, ...]
    answer: Answer | None  # That of the last attempt, if it had one.
    failure: Failure = Failure.OTHER  # Why it had none.


class Fetcher:
    """Safe to use from many threads."""

    def __init__(self, settings: FetchSettings, clock: Clock) -> None:
        self.settings = settings
        self._clock = clock
        self._gates = HostGates(clock)
        self._robots = Robots(clock, self._download_robots)

    def begin_round(self, settings: FetchSettings) -> None:
        self.settings = settings
        self._robots.forget_failures()
        self._gates.forget_idle(max(settings.host_delay, LONGEST_CRAWL_DELAY))

    def fetch(self, request: Request, keep_bytes: int | None = None) -> Fetched:
        attempts: list[Attempt] = []
        while True:
            attempt, outcome, passing = self._attempt(request, keep_bytes)
            attempts.append(attempt)
            answer, failure = (outcome, Failure.OTHER) if isinstance(outcome, Answer) else (None, outcome)
            if not passing or len(attempts) > self.settings.retries:
                return Fetched(tuple(attempts), answer, failure)
            asked = self._retry_after(answer)
            if asked > self.settings.max_retry_after:
                return Fetched(tuple(attempts), answer, failure)
            back_off = min(self.settings.retry_delay * 2 ** (len(attempts) - 1), self.settings.max_retry_after)
            self._clock.sleep(max(asked, back_off))

    def _attempt(self, request: Request, keep_bytes: int | None) -> tuple[Attempt, Answer | Failure, bool]:
        """The record, the answer or why there is none, and whether it is a failure that may pass."""
        began = self._clock.now()
        trail = [request.url]
        try:
            answer = self._render(request, trail) if request.rendering else self._follow(request, trail, keep_bytes)
        except FetchError as error:
            seconds = round((self._clock.now() - began).total_seconds(), 3)
            return (
                Attempt(format_time(began), seconds, trail[-1], error=one_line(str(error))),
                error.failure,
                not error.permanent,
            )
        headers = {
            one_line(name): HIDDEN if name in _SECRET_HEADERS else one_line(value)
            for name, value in answer.headers.items()
        }
        attempt = Attempt(format_time(began), round(answer.seconds, 3), answer.url, answer.status, headers)
        return attempt, answer, answer.status in _WORTH_RETRYING

    def _render(self, request: Request, trail: list[str]) -> Answer:
        from monitor.fetch.browser import Browser

        browser = Browser(request, self.settings)
        answer = self._follow(browser.first_request(), trail, None)

        def fetch_part(part: Request) -> Answer:
            return self._follow(replace(part, reach=self._reach_after(request, answer, part.url)), [part.url], None)

        return browser.render(answer, fetch_part)

    def _follow(self, request: Request, trail: list[str], keep_bytes: int | None) -> Answer:
        """Our own pauses, and reading robots.txt, do not count against the time for the fetch."""
        settings, jar, hop, spent = self.settings, RequestsCookieJar(), request, 0.0
        if settings.allow_private:
            hop = replace(hop, reach=Reach.ANY)
        while len(trail) <= max(settings.max_redirects, request.least_redirects) + 1:
            prepared = prepare(hop, settings, jar)
            hop = replace(hop, url=str(prepared.url))  # Checks apply to the URL as it is sent, not as it was spelt.
            proxy, host, reach = proxy_for(hop, settings), host_of(hop.url), hop.reach
            if proxy and reach is not Reach.ANY and (known := resolve_if_possible(host, settings.timeout)):
                for address in known:  # The proxy may choose any of them.
                    reach.admitted(host, [address])
            pause = self._robots.permit(hop) if hop.robots else 0
            if (left := (request.time_left or settings.timeout) - spent) <= 0:
                raise out_of_time(settings)
            with self._gates.turn(host, 0 if request.time_left else max(pause, settings.host_delay)):
                answer = exchange(
                    prepared, settings, jar=jar, proxy=proxy, reach=reach, seconds=left, keep_bytes=keep_bytes
                )
            spent += answer.seconds
            if answer.body is not None:
                return replace(answer, seconds=spent)
            onward = next_hop(request, hop, answer)
            hop = replace(onward, reach=self._reach_after(hop, answer, onward.url))
            trail.append(one_line(hop.url))
        reason = f"more redirects than fetch.max_redirects ({settings.max_redirects})"
        raise FetchError(reason, permanent=True, failure=Failure.TOO_MANY_REDIRECTS)

    def _reach_after(self, hop: Request, answer: Answer, onward_url: str) -> Reach:
        host = host_of(hop.url)
        if self.settings.allow_private or hop.reach is Reach.PUBLIC:
            return hop.reach
        known = [answer.address] if answer.address else resolve_if_possible(host, self.settings.timeout)
        if not known or any(map(is_public, known)):
            return Reach.PUBLIC
        return hop.reach if host_of(onward_url) == host else Reach.NOT_LINK_LOCAL

    def _download_robots(self, request: Request) -> Answer:
        fetched = self.fetch(replace(request, least_redirects=ROBOTS_REDIRECTS), ROBOTS_BYTES)
        if fetched.answer is None:
            raise FetchError(str(fetched.attempts[-1].error), failure=fetched.failure)
        return fetched.answer

    def _retry_after(self, answer: Answer | None) -> float:
        value = answer.headers.get("retry-after", "").strip() if answer else ""
        if value.isdecimal():
            return float(value)
        try:
            moment = parsedate_to_datetime(value)
            return (moment.replace(tzinfo=moment.tzinfo or UTC) - self._clock.now()).total_seconds()
        except (ValueError, OverflowError):
            return 0.0
