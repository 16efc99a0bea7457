"""A site of each kind in the paper (low or high volume, static or dynamic), and an API. The day alone fixes a page."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from monitor.demo.api import ferries
from monitor.demo.markup import document, footer, header, link_groups, links, slug, table
from monitor.demo.shop import shop

NEW_LEVEL_DAY = 96
OUTAGE_DAYS = range(143, 146)


@dataclass(frozen=True)
class Site:
    name: str
    host: str
    path: str
    rank: int
    static: bool
    page: Callable[[int], str]
    down: range = range(0)
    media_type: str = "text/html"

    @property
    def tags(self) -> tuple[str, ...]:
        return "high-volume" if self.rank < 10_000 else "low-volume", "static" if self.static else "dynamic"


_LIBRARY_MENU = {
    "Visit": ("Opening hours", "Getting here", "Study rooms", "Access"),
    "Borrow": ("Join the library", "Renew a loan", "Reservations", "E-books"),
    "Discover": ("Local history", "Maps and charts", "Newspapers", "For children"),
}
_LIBRARY_SERVICES = {
    "Computers": "Twelve computers can be booked for an hour at a time.",
    "Printing": "Print, copy and scan on the ground floor.",
    "Home delivery": "We bring books to readers who cannot come to us.",
    "Harbour archive": "Shipping registers and charts are open by appointment.",
    "Story time": "Songs and picture books for the under-fives, each Tuesday.",
    "Seed library": "Take a packet in spring, and bring seed back in autumn.",
}
_NOTICES = ("The lift is working again.", "The book sale is back.", "Study rooms can now be booked online.")
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")


def library(day: int) -> str:
    """Edited about once a month."""
    hours = [(name, "9:30", "19:00" if name == "Thursday" else "17:00") for name in _WEEKDAYS]
    services = "".join(
        f'<li class="service"><img src="/img/{slug(name)}.jpg" alt=""><h3>{name}</h3><p>{text}</p>'
        f'<a class="more" href="/{slug(name)}">More about this</a></li>\n'
        for name, text in list(_LIBRARY_SERVICES.items())[: 5 if day < 41 else 6]
    )
    loans = [("Books", "3 weeks", "20"), ("Audiobooks", "3 weeks", "8"), ("Films", "1 week", "4")]
    body = f"""{header("Harbour Library", _LIBRARY_MENU)}
<main id="visit"><h1>Plan your visit</h1><p class="notice">{_NOTICES[day // 33 % len(_NOTICES)]}</p>
<section class="hours"><h2>Opening hours</h2>{table("opening-hours", ("Day", "Opens", "Closes"), hours)}</section>
<section class="services"><h2>Services</h2><ul class="service-list">{services}</ul></section>
<section class="loans"><h2>Loans</h2>{table("loan-periods", ("Item", "Period", "At a time"), loans)}</section></main>
<aside class="contact"><h2>Find us</h2><address>The Old Customs House<br>Harbour Road</address></aside>
{footer("Harbour Library", _LIBRARY_MENU)}"""
    return document("Plan your visit | Harbour Library", body)


_FORUM_MENU = {
    "Boards": ("Vegetables", "Fruit", "Pests", "Tools", "Swaps"),
    "The site": ("Plot map", "Waiting list", "Rules", "Work days"),
}
_CROPS = ("tomatoes", "leeks", "runner beans", "rhubarb", "garlic", "squash", "raspberries", "potatoes", "kale")
_SUBJECTS = (
    "When should I feed {}?",
    "Yellow leaves on my {}",
    "Spare {} by the gate",
    "Growing {} on clay",
    "Something is eating the {}",
    "Best mulch for {}",
    "A good year for {}",
)


def forum(day: int) -> str:
    """Lists the last fortnight's topics, so it grows and shrinks."""
    topics = "".join(
        _topic(Random(f"topic {posted} {number}"), day - posted)
        for posted in range(day, day - 14, -1)
        for number in range(Random(f"topics {posted}").choice((0, 1, 1, 2, 3)))
    )
    popular = links("tag-cloud", Random(f"tags {day // 7}").sample(_CROPS, 6))
    body = f"""{header("Allotment Exchange", _FORUM_MENU)}
<div class="columns"><main id="latest"><h1>Latest topics</h1><div class="topic-list">{topics}</div>
{links("pager", ("Newer", "Older"))}</main>
<aside class="sidebar"><h2>Popular this week</h2>{popular}
<p class="online">{Random(f"online {day}").randint(2, 19)} members online</p></aside></div>
{footer("Allotment Exchange", _FORUM_MENU)}"""
    return document("Latest topics | Allotment Exchange", body, ("site", "forum"))


def _topic(own: Random, age: int) -> str:
    crop = own.choice(_CROPS)
    title = own.choice(_SUBJECTS).format(crop)
    photo = f'<figure class="topic__photo"><img src="/img/{slug(crop)}.jpg" alt=""></figure>'
    posted = {0: "today", 1: "yesterday"}.get(age, f"{age} days ago")
    return f"""<article class="topic"><h2><a class="topic__title" href="/t/{slug(title)}">{title}</a></h2>
<p class="topic__meta"><span class="plot">Plot {own.randint(1, 84)}</span><time>{posted}</time>
<span class="replies">Replies: {min(age * own.randint(1, 3), own.randint(2, 17))}</span></p>
{links("topic__tags", (crop, *own.sample(("advice", "soil", "organic"), own.randint(0, 1))))}
{photo if own.random() < 0.25 else ""}</article>
"""


_MANUAL_MENU = {
    "Learn": ("Install", "First steps", "Tables", "Queries", "Joins", "Transactions", "Indexes"),
    "Reference": ("Data types", "Operators", "Text functions", "Date functions", "Aggregates", "Error codes"),
    "Operate": ("Settings", "Backups", "Replication", "Monitoring", "Upgrades", "Security"),
    "Project": ("Downloads", "Release notes", "Roadmap", "Contributing", "Licence"),
}
_FUNCTIONS = {
    "concat": "Joins two strings",
    "contains": "Tells whether the text holds the pattern",
    "ends_with": "Tells whether the text ends with the pattern",
    "index_of": "Finds the first place where the pattern occurs",
    "matches": "Tests the text against a regular expression",
    "remove": "Deletes each occurrence of the pattern",
    "split": "Cuts the text at each occurrence of the pattern",
    "starts_with": "Tells whether the text begins with the pattern",
    "trim": "Strips the pattern from both ends",
    "trim_end": "Strips the pattern from the end",
    "trim_start": "Strips the pattern from the start",
    "word_count": "Counts the words that the pattern separates",
}


def manual(day: int) -> str:
    """Rebuilt with each release. One of them brings a new theme, which wraps the whole page in another level."""
    release = (day + 9) // 21
    names = list(_FUNCTIONS)[: 9 + release // 2]
    arguments = [("<code>text</code>", "string", "The input"), ("<code>pattern</code>", "string", "Case matters")]
    entries = "".join(
        f"""<section class="function" id="{name}"><h2>{name}<a class="anchor" href="#{name}">#</a></h2>
<p>{_FUNCTIONS[name]}. The result is <code>NULL</code> if <em>either</em> argument is.</p>
{table("arguments", ("Argument", "Type", "Notes"), arguments)}
<div class="example"><pre><code><span class="keyword">SELECT</span> <span class="name">{name}</span>(title,
<span class="string">'a'</span>) <span class="keyword">FROM</span> books;</code></pre></div></section>
"""
        for name in names
    )
    body = f"""{header("Sampledb", _MANUAL_MENU)}
<div class="layout"><nav class="contents" aria-label="Manual">{link_groups("chapter", _MANUAL_MENU)}</nav>
<main id="reference"><h1>Text functions</h1><p class="version">Version 4.{release}</p>{entries}</main>
<aside class="on-this-page"><h2>On this page</h2>{links("outline", names)}</aside></div>
{footer("Sampledb", _MANUAL_MENU)}"""
    if day >= NEW_LEVEL_DAY:
        body = f'<div class="theme-root" data-theme="light">{body}</div>'
    return document("Text functions | Sampledb manual", body, ("site", "search", "highlight"))


SITES = (
    Site("shop", "copper-kettle.example", "/cookware", rank=310, static=False, page=shop),
    Site("manual", "sampledb.example", "/reference/text-functions", rank=2_400, static=True, page=manual),
    Site("forum", "allotments.example", "/latest", rank=185_000, static=False, page=forum, down=OUTAGE_DAYS),
    Site("library", "harbour-library.example", "/visit", rank=920_000, static=True, page=library),
    Site("api", "ferries.example", "/v1/sailings", 48_000, static=False, page=ferries, media_type="application/json"),
)
