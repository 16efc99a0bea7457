"""Answers a run from a recording, so that it reads what an earlier run read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from analysis.base.secrets import HIDDEN
from analysis.items.output import ScraperRequest, Step
from analysis.items.recording import Answer, Recording, Visit
from analysis.items.url_shapes import are_alike, url_shape
from monitor.scrapers.answers import Offer, SentRequest
from monitor.scrapers.live_answers import Site

_MOST_FETCHED_FOR_TRIALS = 50
_FURTHER_FOR_A_CALLBACK = 2


class FurtherPages:
    """Pages that a patched scraper asks for, and that the broken one never reached. All trials share these."""

    def __init__(self, last_good: Recording, site: Site | None = None, fetched: Iterable[Answer] = ()) -> None:
        self._last_good, self._site = last_good, site
        self._shapes = {url_shape(answer.request.url) for answer in last_good.answers if answer.request.method == "GET"}
        self.fetched = {answer.request.sent: answer for answer in fetched}
        self._left = _MOST_FETCHED_FOR_TRIALS

    def may_have(self, request: ScraperRequest) -> bool:
        """A trial's selector is a guess, and the scraper may be signed in, so only the usual kinds of page are got."""
        is_usual = request.method == "GET" and url_shape(request.url) in self._shapes
        return request.sent in self.fetched or bool(self._old(request)) or (is_usual and self._site is not None)

    def answer(self, sent: SentRequest, hidden: ScraperRequest) -> Answer | None:
        # A recording keeps no session, so what lies behind one is read as it was on the last good day.
        has_lost_session = any(HIDDEN in text for text in (sent.url, *(value for _, value in sent.headers)))
        is_wanted = hidden.sent not in self.fetched and hidden.method == "GET" and url_shape(hidden.url) in self._shapes
        if self._site and is_wanted and self._left and not has_lost_session:
            self._left -= 1
            answer = self._site.send(replace(sent, is_start=False), hidden)
            is_refused = answer.status in (None, 401, 403)
            self.fetched[hidden.sent] = (is_refused and self._old(hidden)) or answer
        return self.fetched.get(hidden.sent) or self._old(hidden)

    def _old(self, request: ScraperRequest) -> Answer | None:
        return next((answer for answer in self._last_good.answers if answer.request.sent == request.sent), None)


@dataclass(frozen=True, eq=False)
class Replay:
    """A recording to run a scraper on, and the one page of a crawl that is of interest."""

    recording: Recording
    visit: int | None = None
    callback: str | None = None  # With no visit, the first page that reaches this callback is the one.
    further: FurtherPages | None = None

    @property
    def page(self) -> Answer | None:
        return None if self.callback and self.visit is None else self.recording.page_of(self.visit)


class RecordedAnswers:
    is_live = False

    def __init__(self, replay: Replay, key: Callable[[ScraperRequest], object] = lambda request: request.sent) -> None:
        """Two requests are the same if they have the same `key`."""
        self.recording, self._further, self._key = replay.recording, replay.further, key
        self._unvisited = dict(enumerate(self.recording.visits))
        self._unused = dict(enumerate(self.recording.answers))
        self.visit: int | None = None  # The recorded one that stands for the latest choice.

    def choose(self, offers: list[Offer], steps: list[Step]) -> Offer | None:
        by_key: dict[object, list[Offer]] = {}
        for offer in offers:
            by_key.setdefault(self._key(offer.request), []).append(offer)
        same = ((number, by_key.get(self._key(visit.request), [])) for number, visit in self._unvisited.items())
        alike = (
            (number, (offer for offer in offers if _stands_for(visit, offer)))
            for number, visit in self._unvisited.items()
        )
        for candidates in (same, alike):
            for number, fitting in candidates:
                callback = self._unvisited[number].request.callback
                if chosen := min(fitting, key=lambda offer: offer.request.callback != callback, default=None):
                    self.visit = number
                    del self._unvisited[number]
                    return chosen
        self.visit = None
        return next((offer for offer in offers if self._is_further(offer, steps)), None)

    def answer(self, sent: SentRequest, hidden: ScraperRequest) -> Answer | None:
        own = self.recording.visits[self.visit].answers if self.visit is not None and not sent.is_aside else ()
        same = [number for number, answer in enumerate(self.recording.answers) if self._is_for(answer, hidden)]
        alike = [number for number, answer in self._unused.items() if are_alike(answer.request, hidden)]
        for number in (*(number for number in same if number in own), *same, *own, *alike):
            if number in self._unused:
                return self._unused.pop(number)
        if same and self.recording.answers[same[-1]].request.url:
            return self.recording.answers[same[-1]]
        if sent.is_aside and hidden.url.endswith("/robots.txt"):
            return Answer(hidden, 404)
        return self._further.answer(sent, hidden) if self._further else None

    def lacks(self, offers: list[Offer], steps: list[Step]) -> bool:
        return bool({offer.request.callback for offer in offers} - {step.request.callback for step in steps})

    def _is_for(self, answer: Answer, request: ScraperRequest) -> bool:
        """A saved page whose URL is not known answers the first request."""
        return not answer.request.url or self._key(answer.request) == self._key(request)

    def _is_further(self, offer: Offer, steps: list[Step]) -> bool:
        taken = sum(step.request.callback == offer.request.callback for step in steps)
        return bool(self._further and taken < _FURTHER_FOR_A_CALLBACK and self._further.may_have(offer.request))


def _stands_for(visit: Visit, offer: Offer) -> bool:
    """A pushed page has no callback, and can stand only for a start request."""
    callback = visit.request.callback
    is_fit = callback == offer.request.callback if callback else visit.is_start
    return is_fit and visit.is_start == (offer.depth == 0) and are_alike(visit.request, offer.request)
