"""The two crawls: along a page's links to other domains, and through its own site for pages of its template."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import urljoin

from analysis.base.errors import InputError
from analysis.classes.classifier import Model, learn
from analysis.discovery.link_extractor import Link
from monitor.config.limits import Limits
from monitor.discovery.candidates import Find, key_of, plain_url, same_domain, site_of
from monitor.discovery.crawler import Crawler, Visit
from monitor.workers.process_pool import LimitError, run_in_sandbox

# Some sites act on a plain GET, and the crawl can carry the page's cookies.
_ACTION = re.compile(r"(?<![a-z])((log|sign)[-_]?(out|off)|delete|unsubscribe|add[-_]to[-_]cart)(?![a-z])", re.I)


def linked_pages(crawler: Crawler) -> Iterator[Find]:
    start = crawler.start()
    _follow_outwards(crawler, start, start)
    for visit in crawler.visits():
        yield Find(replace(visit.candidate, trusted=False), visit.links.title)
        _follow_outwards(crawler, visit, start)


def pages_of_same_template(crawler: Crawler) -> Iterator[Find]:
    start = crawler.start()
    site, front_url = site_of(start.candidate.url), urljoin(start.candidate.url, "/")
    is_front = key_of(front_url) == key_of(start.candidate.url)
    front = None if is_front else crawler.visit(replace(start.candidate, url=front_url, depth=1))
    model, floor = _class_of(crawler.home.limits, start, front)
    for visit in (start, front) if front and site_of(front.candidate.url) == site else (start,):
        crawler.follow(visit, _links_within(crawler, visit, site))
    for visit in crawler.visits():
        if site_of(visit.candidate.url) != site:  # It redirected.
            continue
        crawler.follow(visit, _links_within(crawler, visit, site))
        try:
            similarity = run_in_sandbox(crawler.home.limits, "timeout", model.similarity, visit.page_input)
        except LimitError as error:
            crawler.notes.append(f"{visit.candidate.url} was not judged: {error}.")
            continue
        if model.is_member(similarity) and similarity > floor:
            yield Find(
                replace(visit.candidate, why=f"similarity {similarity:.2f}, {visit.candidate.why}"), visit.links.title
            )


def _follow_outwards(crawler: Crawler, visit: Visit, start: Visit) -> None:
    visit = replace(visit, candidate=replace(visit.candidate, trusted=False))
    if visit.links.references:
        crawler.follow(visit, visit.links.references, "cited by")
        return
    own = {visit.candidate.url, start.candidate.url}
    links = _followable(crawler, visit.links.main_links)
    crawler.follow(visit, (link for url, link in links if not any(same_domain(url, other) for other in own)))


def _links_within(crawler: Crawler, visit: Visit, site: str) -> Iterator[Link]:
    for url, link in _followable(crawler, visit.links.links):
        if site_of(url) == site and not link.nofollow and not _ACTION.search(url.partition(site)[2]):
            yield link


def _followable(crawler: Crawler, links: list[Link]) -> Iterator[tuple[str, Link]]:
    return ((url, link) for link in links if (url := plain_url(link.url, crawler.seed)))


def _class_of(limits: Limits, start: Visit, front: Visit | None) -> tuple[Model, float]:
    """With the home page's similarity, which a member must exceed: one small sample makes a wide class.

    The home page is left out if it has the very same template.
    """
    for negatives in ([front.page_input], []) if front else ([],):
        try:
            model = run_in_sandbox(limits, "timeout", learn, "auto", [start.page_input], negatives)
            return model, run_in_sandbox(limits, "timeout", model.similarity, *negatives) if negatives else 0
        except LimitError as error:
            cause = error
    raise InputError(f"No template can be learned from this page ({cause}). Start from another.")
