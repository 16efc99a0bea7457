"""The command that finds other pages to watch."""

from typing import TYPE_CHECKING

import click

from analysis.base.errors import InputError
from analysis.base.plain_text import counted
from analysis.base.times import parse_duration
from monitor.cli.base.invocation import Invocation, say
from monitor.cli.base.output import format_option, print_records, progress

if TYPE_CHECKING:
    from analysis.discovery.frontier import Order
    from monitor.discovery.page_finder import Suggestion

_STRATEGIES = ("links", "neighbours", "keyqueries", "citations")
_COLUMNS = ("url", "title", "name", "state", "strategies", "why")
_COUNT = click.IntRange(min=1)


@click.command()
@click.argument("reference", metavar="PAGE")
@click.option("--same-template", is_flag=True, help="Crawl the page's own site for more pages of its template instead.")
@click.option("--strategy", "strategies", type=click.Choice(_STRATEGIES), multiple=True, help="Only this. Repeatable.")
@click.option(
    "--order",
    type=click.Choice(["breadth", "in-degree", "pagerank"]),
    default="breadth",
    show_default=True,
    help="Which page a crawl fetches next.",
)
@click.option("--max-pages", type=_COUNT, metavar="N", default=100, help="Pages that a crawl may try.  [default: 100]")
@click.option("--max-depth", type=_COUNT, metavar="N", help="Links from the page.  [default: 2, or 4 within its site]")
@click.option("--max-time", metavar="DURATION", default="5m", show_default=True, help="For each strategy.")
@click.option(
    "--with-credentials",
    is_flag=True,
    help="With --same-template, follow links with the page's cookies, headers and login. A link can then act as you.",
)
@click.option("--share", is_flag=True, help="Send SearXNG and OpenAlex the phrases and the DOI even of a private page.")
@click.option("--limit", type=_COUNT, metavar="N", help="Keep only the best N.")
@click.option("--add", is_flag=True, help="Watch those that are new.")
@click.option("--tag", "tags", multiple=True, help="A tag for the pages that are added. Repeatable.")
@format_option
@click.pass_obj
def discover(
    invocation: Invocation,
    reference: str,
    *,
    same_template: bool,
    strategies: tuple[str, ...],
    order: "Order",
    max_pages: int,
    max_depth: int | None,
    max_time: str,
    with_credentials: bool,
    share: bool,
    limit: int | None,
    add: bool,
    tags: tuple[str, ...],
    form: str,
) -> None:
    """Find pages that are related to one, or that share its template."""
    from dataclasses import replace

    from monitor.discovery import page_finder
    from monitor.discovery.crawler import Bounds
    from monitor.pages.watchlist import check_page

    if same_template and strategies:
        raise InputError("--same-template is a search of its own. Leave out either it or --strategy.")
    if with_credentials and not same_template:
        raise InputError("--with-credentials is for a crawl of the page's own site. Give --same-template too.")
    if share and same_template:
        raise InputError("--same-template asks no outside service. Leave out --share.")
    if tags and not add:
        raise InputError("--tag is for the pages that are added. Give --add too.")
    if not (seconds := parse_duration(max_time)):
        raise InputError('--max-time leaves no time. Give a duration such as "5m".')
    home, page = invocation.home_and_page(reference)
    if "citations" in strategies and not home.settings.discover.openalex_key:
        raise InputError("Citing papers come from OpenAlex, which needs a key. Set discover.openalex_key.")
    check_page(replace(page, tags=tags))  # Before the crawl, which a bad tag would waste.
    bounds = Bounds(max_pages, max_depth or (4 if same_template else 2), seconds, order, with_credentials)
    with progress("Crawling", max_pages) as advance:
        chosen = ("template",) if same_template else strategies or _STRATEGIES
        discovered, notes = page_finder.discover(home, page, chosen, bounds, advance, share=share)
    discovered = discovered[:limit]
    new = sum(suggestion.page is None for suggestion in discovered)
    if add:
        page_finder.watch(home.store, home.clock, page, discovered, tags)
    print_records(map(_record, discovered), _COLUMNS, form, brief=("url", "state", "strategies", "why"))
    outcome = f"added {new:,}." if add else f"{new:,} new." + " Watch those with --add." * bool(new)
    say("\n".join([*notes, f"Found {counted(len(discovered), 'page')}; {outcome}"]))


def _record(suggestion: "Suggestion") -> dict[str, object]:
    page = suggestion.page
    return {
        "url": suggestion.candidate.url,
        "title": suggestion.title,
        "name": page and page.name,
        "state": page.state if page else "new",
        "strategies": list(suggestion.reasons),
        "why": "; ".join(suggestion.reasons.values()),
    }
