"""A polite crawl outwards from one page, which skips duplicates and ends at its limits."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from hashlib import sha256
from urllib.parse import urlsplit

from analysis.base.errors import DomdriftError
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.base.plain_text import counted
from analysis.base.secrets import has_secret, hide_values
from analysis.discovery.frontier import Frontier, Order
from analysis.discovery.link_extractor import Link, PageLinks, page_links
from analysis.text.minhash import VALUE_BYTES, resemblance
from monitor.base.page_privacy import why_private
from monitor.base.page_secrets import secrets_of
from monitor.base.secrets import conceal
from monitor.base.urls import host_of, origin_of
from monitor.discovery.candidates import CandidateUrl, key_of, plain_url
from monitor.fetch.addresses import AddressPolicy, address_policy_of, resolve_if_possible
from monitor.fetch.fetch_errors import Failure
from monitor.fetch.fetcher import Fetcher
from monitor.fetch.http_messages import Request
from monitor.fetch.robots import ROBOTS_REFUSAL
from monitor.fetch.sessions import session_of
from monitor.home import Home
from monitor.pages.lookup import stored_input
from monitor.workers.process_pool import LimitError, run_in_sandbox
from snapshots.tables import captures, series
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page

_DUPLICATE = 0.9
# Sixteen bands of eight values miss one pair in 8,000 at that resemblance.
_BAND = 8 * VALUE_BYTES
_NOT_A_PAGE = re.compile(
    r"\.(pdf|jpe?g|png|gif|webp|svg|ico|css|js|zip|gz|tgz|xz|exe|dmg|iso|mp[34]|webm|docx?|xlsx?|pptx?)$", re.IGNORECASE
)


class VisitError(DomdriftError):
    """The URL gave no page. A crawl goes on without it."""


@dataclass(frozen=True)
class Bounds:
    pages: int
    depth: int
    seconds: float
    order: Order = "breadth"
    with_credentials: bool = False


@dataclass(frozen=True)
class Visit:
    candidate: CandidateUrl  # After any redirects. Its reach is that of the page's own links too.
    page_input: PageInput
    links: PageLinks


class Crawler:
    """For one crawl."""

    def __init__(
        self, home: Home, fetcher: Fetcher, seed: Page, bounds: Bounds, advance: Callable[[], None] = lambda: None
    ) -> None:
        self.home, self.seed, self.notes = home, seed, list[str]()
        self._fetcher, self._bounds, self._advance = fetcher, bounds, advance
        self._began = home.clock.now()
        self._frontier = Frontier[CandidateUrl](bounds.order)
        self._bodies: set[bytes] = set()
        self._bands: dict[tuple[int, bytes], list[bytes]] = defaultdict(list)
        self._skipped: Counter[str] = Counter()
        self._signed_links: set[str] = set()
        self._too_deep = False
        self._tried = 0

    def start(self) -> Visit:
        """The page is fetched anew, since only the address that answers tells how far its links may lead."""
        request = Request.for_page(self.seed)
        candidate = CandidateUrl(
            self.seed.url, request.reach, trusted=True, with_credentials=self._bounds.with_credentials
        )
        try:
            if self.seed.options.pushed:
                raise VisitError("it is only pushed, and never fetched")
            visit = self._fetch_in_session(candidate, request)
        except VisitError as error:
            if (page_input := last_good_input(self.home, self.seed)) is None:
                raise DomdriftError(f"{self.seed.name!r} cannot be read: {error}. Check its URL.") from None
            self.notes.append(f"{self.seed.name!r} cannot be read now ({error}), so its last good capture was used.")
            visit = self._read(replace(candidate, reach=AddressPolicy.PUBLIC), page_input)
        self._frontier.close(key_of(candidate.url))
        self._is_new(candidate, visit)
        return visit

    def visit(self, candidate: CandidateUrl) -> Visit | None:
        """None for a failure or a duplicate."""
        self._tried += 1
        self._frontier.close(key_of(candidate.url))
        try:
            visit = self._fetch_in_session(candidate, Request.for_page(candidate.draft(self.seed)))
            if not self._is_new(candidate, visit):
                raise VisitError("a duplicate")
        except VisitError as error:
            self._skipped[str(error)] += 1
            return None
        finally:
            self._advance()
        return visit

    def follow(self, visit: Visit, links: Iterable[Link], how: str = "linked from") -> None:
        source, candidates = visit.candidate, []
        trusted = source.is_within(self.seed)
        for link in links:
            if (url := plain_url(link.url, self.seed)) and not _NOT_A_PAGE.search(urlsplit(url).path):
                why = f"{how} {source.url if source.depth else 'the page'}" + f" as “{link.text}”" * bool(link.text)
                candidate = replace(source, url=url, why=why, depth=source.depth + 1, trusted=trusted)
                if self._would_act_as_user(candidate):
                    self._signed_links.add(url)
                else:
                    candidates.append((key_of(url), candidate))
        if source.depth >= self._bounds.depth:  # They still count towards the rank of pages that are known.
            known = [pair for pair in candidates if self._frontier.knows(pair[0])]
            self._too_deep, candidates = self._too_deep or len(known) < len(candidates), known
        self._frontier.add(key_of(source.url), candidates)

    def visits(self) -> Iterator[Visit]:
        """The caller says which links of each to `follow`."""
        while self._frontier and not self._limit_met():
            if visit := self.visit(self._frontier.pop()):
                yield visit

    def account(self) -> list[str]:
        told = f"The crawl tried {counted(self._tried, 'page')}."
        if self._frontier and (limit := self._limit_met()):
            told += f" It stopped at {limit}, with {counted(len(self._frontier), 'link')} left."
        if self._too_deep:
            told += f" Some links lay beyond --max-depth ({self._bounds.depth})."
        if self._signed_links:
            told += f" It left out {counted(len(self._signed_links), 'link')} with a key in the URL."
        return [*self.notes, told, *(f"  Skipped {count}: {cause}" for cause, count in self._skipped.most_common(5))]

    def _would_act_as_user(self, candidate: CandidateUrl) -> bool:
        """Tell whether a link has a key that a private page gave to the user, and that the crawl may not use."""
        if not why_private(self.seed) or (candidate.with_credentials and candidate.is_within(self.seed)):
            return False
        return has_secret(candidate.url) or hide_values(candidate.url, secrets_of(self.seed)) != candidate.url

    def _limit_met(self) -> str | None:
        if self._tried >= self._bounds.pages:
            return f"--max-pages ({self._bounds.pages})"
        is_late = (self.home.clock.now() - self._began).total_seconds() >= self._bounds.seconds
        return f"--max-time ({self._bounds.seconds:g} s)" if is_late else None

    def _fetch_in_session(self, candidate: CandidateUrl, request: Request) -> Visit:
        with session_of(self.home, self.seed) as own:
            return self._fetch(candidate, replace(request, renewed_cookies=own.renewed_cookies))

    def _fetch(self, candidate: CandidateUrl, request: Request) -> Visit:
        fetched, template = self._fetcher.fetch(request), f"{self.seed.url} {self.seed.options}"
        if (response := fetched.response) is None:
            # The cure that follows robots.txt's refusal is for watched pages.
            reason = ROBOTS_REFUSAL if fetched.failure is Failure.DISALLOWED else str(fetched.attempts[-1].error)
            raise VisitError(conceal(reason, template))
        if response.status != 200:
            raise VisitError(f"the server answered {response.status}")
        if "html" not in (kind := response.headers.get("content-type", "text/html")).lower():
            raise VisitError("it is not HTML")
        timeout = self._fetcher.settings.timeout
        addresses = [response.address] if response.address else resolve_if_possible(host_of(response.url), timeout)
        reach = AddressPolicy.PUBLIC if candidate.reach is AddressPolicy.PUBLIC else address_policy_of(addresses)
        url = plain_url(response.url, self.seed) or candidate.url
        trusted = candidate.trusted and origin_of(candidate.url) == origin_of(url)
        return self._read(
            replace(candidate, url=url, reach=reach, trusted=trusted), PageInput(response.body, content_type=kind)
        )

    def _read(self, candidate: CandidateUrl, page_input: PageInput) -> Visit:
        analysis_options = AnalysisOptions(
            self.home.settings.analysis.parser, max_nodes=self.home.settings.analysis.max_nodes
        )
        try:
            return Visit(
                candidate,
                page_input,
                run_in_sandbox(self.home.limits, "timeout", page_links, page_input, candidate.url, analysis_options),
            )
        except LimitError as error:
            raise VisitError(str(error)) from None

    def _is_new(self, asked: CandidateUrl, visit: Visit) -> bool:
        key, digest, sketch = (
            key_of(visit.candidate.url),
            sha256(visit.page_input.body or b"").digest(),
            visit.links.sketch,
        )
        if (key != key_of(asked.url) and not self._frontier.close(key)) or digest in self._bodies:
            return False
        bands = [self._bands[start, sketch[start : start + _BAND]] for start in range(0, len(sketch), _BAND)]
        if any(resemblance(sketch, other) >= _DUPLICATE for band in bands for other in band):
            return False
        self._bodies.add(digest)
        for band in bands:
            band.append(sketch)
        return True


def last_good_capture(home: Home, page: Page) -> Capture | None:
    with home.store.read() as db:
        capture_ids = series.good_ids(db, page.id, 1)
        return captures.with_id(db, capture_ids[0]) if capture_ids else None


def last_good_input(home: Home, page: Page) -> PageInput | None:
    capture = last_good_capture(home, page)
    return stored_input(home, capture.id if capture else None)
