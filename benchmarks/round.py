"""The CPU time of a round, as six ratios: five against urlwatch, and one against crawling the spiders that it checks.

    python -m benchmarks.round [HISTORIES_DIR] --urlwatch PROGRAM --scrapy PYTHON [--only RATIO]...

HISTORIES_DIR has a folder, or a .tar.xz, of dated captures for each page. Without it, the large pages are the demo's,
with their content repeated. Each watched page is a run of consecutive captures, and the last round is the one that is
measured, with all its processes. A last line compares the daemon's round and its indexing with `check`. Linux only.
"""

import argparse
import json
import os
import re
import ssl
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import astuple
from functools import partial
from pathlib import Path
from statistics import median

import certifi
import parsel
import trustme
from sqlalchemy import func, select, update

from benchmarks.harness import (
    HOSTS,
    Cost,
    again,
    demo_histories,
    domdrift,
    histories,
    measure,
    run_domdrift,
    serve,
    stories,
)
from monitor.home import Home
from monitor.search.indexer import stale_pages
from snapshots.db.schema import assessments, pages

# Each has its words, and the two programs that it compares.
RATIOS = {
    "large": ("Large pages, against urlwatch", "domdrift", "urlwatch"),
    "small": ("Small pages, against urlwatch", "domdrift, small pages", "urlwatch, small pages"),
    "https": ("Small pages over HTTPS, against urlwatch", "domdrift, HTTPS", "urlwatch, HTTPS"),
    "selectors": ("With three selectors, against urlwatch", "domdrift, selectors", "urlwatch, selectors"),
    "broad": ("With title, a and p, against urlwatch", "domdrift, broad", "urlwatch, broad"),
    "spiders": ("Spiders, against scrapy crawl", "domdrift, spiders", "scrapy crawl"),
    "daemon": ("The daemon with its index, against check", "domdrift run", "domdrift"),
}
REQUESTS = 5  # Of each spider.
MOST_CRAWLS = 20  # Each `scrapy crawl` is a process of its own, so their cost is scaled up from so many.
BROAD = ("title", "a", "p")
ENLARGED = 11  # So that the demo's pages are about as large as real ones.
SPIDER = """
class Spider{number}(scrapy.Spider):
    name = "s{number}"
    start_urls = {urls!r}

    def parse(self, response):
        yield {{
            "first": response.css({0!r}).getall(),
            "second": response.css({1!r}).getall(),
            "third": response.css({2!r}).getall(),
        }}
"""
CRAWL_ALL = """cd "$1"; for number in $(seq 0 "$2"); do "$0" -m scrapy crawl "s$number" || exit 2; done"""
# The daemon would wait five minutes before it indexed the round's pages.
DAEMON = "import monitor.cli, monitor.daemon.main_loop as loop; loop._INDEX_SECONDS = 2; monitor.cli.main()"
PROJECT_SETTINGS = 'SPIDER_MODULES = ["spiders"]\nTELNETCONSOLE_ENABLED = False\nLOG_LEVEL = "ERROR"\n'


def selectors_for(story):
    """Return the title, and the two commonest kinds of element that hold text on every day, such as `span.price`."""
    counts = []
    for body in story:
        holders = parsel.Selector(body=body, type="html").root.xpath("//body//*[text()[normalize-space()]]")
        kinds = (".".join([holder.tag, *holder.get("class", "").split()[:1]]) for holder in holders)
        counts.append(
            Counter(kind for kind in kinds if re.fullmatch(r"(?!script|style)[a-z]\w*(\.[a-z][\w-]*)?", kind))
        )
    lasting = [kind for kind, _ in counts[0].most_common() if all(kind in count for count in counts)]
    return tuple(["title", *lasting, "body", "html"][:3])


def grouped(urls, selectors):
    groups = defaultdict(list)
    for url, chosen in zip(urls, selectors, strict=True):
        groups[tuple(f"{selector}::text" for selector in chosen)].append(url)
    return groups.items()


def urlwatch(folder, urls, program, selectors=None):
    folder.mkdir()
    jobs = [{"url": url} for url in urls]
    for job, chosen in zip(jobs, selectors or (), strict=False):
        job["filter"] = [{"css": ", ".join(chosen)}]
    (folder / "urls.yaml").write_text("\n---\n".join(map(json.dumps, jobs)))
    return [program, "--urls", folder / "urls.yaml", "--cache", folder / "cache.db", "--config", folder / "config.yaml"]


def with_wrappers(folder, urls, selectors):
    command = domdrift(folder, urls)
    for number, (chosen, own) in enumerate(grouped(urls, selectors)):
        fields = dict(zip(("first", "second", "third"), chosen, strict=True))
        (file := folder / f"w{number}.yaml").write_text(json.dumps({"version": 1, "urls": own, "fields": fields}))
        run_domdrift(folder, "wrapper", "add", file)
    return command


def with_spiders(folder, urls, selectors, python):
    (project := folder.with_name("scrapy crawl")).mkdir()
    (project / "scrapy.cfg").write_text("[settings]\ndefault = settings\n")
    (project / "settings.py").write_text(PROJECT_SETTINGS)
    queries = [f"{selector}::text" for selector in selectors]
    sources = (
        SPIDER.format(*queries, number=start // REQUESTS, urls=urls[start : start + REQUESTS])
        for start in range(0, len(urls), REQUESTS)
    )
    (project / "spiders.py").write_text("import scrapy\n" + "".join(sources))
    command = domdrift(folder, [])
    run_domdrift(folder, "wrapper", "add", folder / "project.yaml", "--scrapy", project, "--python", python)
    return command


def as_daemon(folder, urls):
    domdrift(folder, urls)
    with (folder / "domdrift.toml").open("a") as settings:
        settings.write("[web]\nenabled = false\n")
    return [sys.executable, "-c", DAEMON, "--home", folder, "run"]


def measure_daemon(command, folder):
    """Make every page due, and return what the daemon costs until it has checked and indexed them all."""
    assessed = select(func.count()).select_from(assessments)
    with Home(folder) as home:
        with home.store.write() as db:
            wanted = db.scalar(assessed) + db.execute(update(pages).values(due_at=home.clock.now())).rowcount

        def is_done():
            with home.store.read() as db:
                return db.scalar(assessed) >= wanted and not stale_pages(home)

        return measure(command, folder, is_done)


def measure_round(name, state, arguments, command, folder):
    """Return the cost of the named program's round. Exit if it did not fetch all its pages."""
    state["served"] = set()
    cost = measure_daemon(command, folder) if name == "domdrift run" else measure(command, folder)
    expected = arguments.spiders * REQUESTS if name == "domdrift, spiders" else arguments.pages
    if name == "scrapy crawl":
        crawls = min(arguments.spiders, MOST_CRAWLS)
        expected = crawls * REQUESTS
        cost.cpu *= arguments.spiders / crawls
        cost.wall *= arguments.spiders / crawls
    if len(state["served"]) != expected:
        sys.exit(f"{name} fetched {len(state['served'])} of its {expected} pages")
    return cost


def certified(scratch):
    """Return a server's TLS context, and have every program trust it beside the usual authorities."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(*(f"127.0.0.{host + 1}" for host in range(HOSTS))).configure_cert(context)
    (bundle := scratch / "bundle.pem").write_bytes(Path(certifi.where()).read_bytes() + authority.cert_pem.bytes())
    os.environ["REQUESTS_CA_BUNDLE"] = str(bundle)
    return context


def programs(scratch, large, small, state, arguments):
    """Return the command for a round of each chosen program, by its name, which is also that of its folder."""
    urls, small_urls, secure_urls = serve(large, state), serve(small, state), serve(small, state, certified(scratch))
    spider_urls = serve(stories(demo_histories(), arguments.spiders * REQUESTS, arguments.rounds), state)
    names = {name for ratio in arguments.only for name in RATIOS[ratio][1:]}
    selectors = list(map(selectors_for, large)) if "selectors" in arguments.only else None
    broad = [BROAD] * len(large)
    python = arguments.scrapy.absolute()
    makers = {
        "urlwatch": lambda at: urlwatch(at, urls, arguments.urlwatch),
        "domdrift": lambda at: domdrift(at, urls),
        "domdrift run": lambda at: as_daemon(at, urls),
        "urlwatch, small pages": lambda at: urlwatch(at, small_urls, arguments.urlwatch),
        "domdrift, small pages": lambda at: domdrift(at, small_urls),
        "urlwatch, HTTPS": lambda at: urlwatch(at, secure_urls, arguments.urlwatch),
        "domdrift, HTTPS": lambda at: domdrift(at, secure_urls),
        "urlwatch, selectors": lambda at: urlwatch(at, urls, arguments.urlwatch, selectors),
        "domdrift, selectors": lambda at: with_wrappers(at, urls, selectors),
        "urlwatch, broad": lambda at: urlwatch(at, urls, arguments.urlwatch, broad),
        "domdrift, broad": lambda at: with_wrappers(at, urls, broad),
        "domdrift, spiders": lambda at: with_spiders(at, spider_urls, BROAD, python),
        "scrapy crawl": lambda at: ["sh", "-c", CRAWL_ALL, python, at, str(min(arguments.spiders, MOST_CRAWLS) - 1)],
    }
    return {name: make(scratch / name) for name, make in makers.items() if name in names}


def show(turns, chosen):
    print(f"{'':24}{'CPU':>12}{'wall':>10}{'peak memory':>14}{'stored':>12}")
    for name in turns[0]:
        cost = Cost(*map(median, zip(*(astuple(turn[name]) for turn in turns), strict=True)))
        print(f"{name:24}{cost.cpu:10.1f} s{cost.wall:8.1f} s{cost.memory / 1e6:11.0f} MB{cost.stored / 1e6:9.1f} MB")
    print("\nCPU time: the median of the turns, and their range")
    for words, own, other in map(RATIOS.get, chosen):
        ratios = [turn[own].cpu / turn[other].cpu for turn in turns]
        print(f"{words:44}{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("histories", type=Path, nargs="?")
    parser.add_argument("--urlwatch", required=True)
    parser.add_argument("--scrapy", type=Path, required=True, help="An interpreter that has Scrapy.")
    parser.add_argument("--only", action="append", choices=RATIOS, help="Measure this ratio alone. Repeatable.")
    parser.add_argument("--pages", type=int, default=500)
    parser.add_argument("--spiders", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3, help="With 17, chains of deltas have their mean length.")
    parser.add_argument("--turns", type=int, default=3, help="A shared machine's speed wanders, so they take turns.")
    arguments = parser.parse_args()
    arguments.only = arguments.only or list(RATIOS)
    sources = histories(arguments.histories) if arguments.histories else demo_histories(ENLARGED)
    large, small = (stories(kind, arguments.pages, arguments.rounds) for kind in (sources, demo_histories()))
    state = {"day": 0}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        commands = programs(scratch, large, small, state, arguments)
        measures = {name: partial(measure_round, name, state, arguments) for name in commands}
        for state["day"] in range(arguments.rounds - 1):
            for name, command in commands.items():
                # urlwatch looks one round back only, and a crawl none.
                if "domdrift" in name or ("urlwatch" in name and state["day"] == arguments.rounds - 2):
                    measures[name](command, scratch / name)
        state["day"] += 1
        turns = [
            {name: again(command, scratch / name, measures[name]) for name, command in commands.items()}
            for _ in range(arguments.turns)
        ]
    sizes = (sum(len(story[-1]) for story in kind) / len(kind) / 1000 for kind in (large, small))
    print(f"{len(large):,} changed pages of {next(sizes):.0f} kB on average, and small ones of {next(sizes):.0f} kB")
    if "spiders" in arguments.only:
        print(
            f"{arguments.spiders} spiders of {REQUESTS} requests each; at most {MOST_CRAWLS} are crawled, and scaled up"
        )
    show(turns, arguments.only)


if __name__ == "__main__":
    main()
