"""The cost of a changed page, beside urlwatch: for large pages, with three selectors, for small pages, and with Scrapy.

    python -m benchmarks.round [HISTORIES_DIR] --urlwatch PROGRAM --scrapy PYTHON [--pages N] [--rounds N] [--turns N]

HISTORIES_DIR has a folder, or a .tar.xz, of dated captures for each page. Without it, the large pages are the demo's,
with their content repeated. Each watched page is a run of consecutive captures, and the last round is the one that is
measured, with all its processes. Linux only.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import astuple
from pathlib import Path
from statistics import median

import parsel

from benchmarks.harness import (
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
from monitor.wrappers.start_pages import MOST_START_PAGES

ENLARGED = 11  # So that the demo's pages are about as large as real ones.
FLOOR = """
import hashlib, sys, requests, turbohtml
for url in open(sys.argv[1]).read().split():
    body = requests.get(url).content
    hashlib.sha256(body).digest(), turbohtml.parse(body, scripting=True, positions=False)
"""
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
# It times itself, so that neither importing Scrapy nor getting the page counts.
CALLBACKS = """
import sys, time, urllib.request
sys.path.insert(0, sys.argv[1])
import spiders
from scrapy.http import HtmlResponse
spent = 0
for name, spider in vars(spiders).items():
    for url in spider.start_urls if name.startswith("Spider") else ():
        body, began = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read(), time.process_time()
        list(spider().parse(HtmlResponse(url, body=body)))
        spent += time.process_time() - began
print(spent)
"""


def selectors_for(story):
    """The title, and the two commonest kinds of element that hold text on every day, such as `td` or `span.price`."""
    counts = []
    for body in story:
        holders = parsel.Selector(body=body, type="html").root.xpath("//body//*[text()[normalize-space()]]")
        kinds = (".".join([one.tag, *one.get("class", "").split()[:1]]) for one in holders)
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
    (project := folder.with_name("project")).mkdir()
    (project / "scrapy.cfg").write_text("[settings]\ndefault = settings\n")
    (project / "settings.py").write_text('SPIDER_MODULES = ["spiders"]\n')
    spiders = [
        (chosen, own[start : start + MOST_START_PAGES])
        for chosen, own in grouped(urls, selectors)
        for start in range(0, len(own), MOST_START_PAGES)
    ]
    sources = (SPIDER.format(*chosen, number=number, urls=own) for number, (chosen, own) in enumerate(spiders))
    (project / "spiders.py").write_text("import scrapy\n" + "".join(sources))
    command = domdrift(folder, urls)
    run_domdrift(folder, "wrapper", "add", folder / "project.yaml", "--scrapy", project, "--python", python)
    return command


def programs(scratch, large, urls, small_urls, arguments):
    """The command for a round of each, by its name, which is also that of its folder."""
    selectors = list(map(selectors_for, large))
    makers = {
        "urlwatch": lambda at: urlwatch(at, urls, arguments.urlwatch),
        "domdrift": lambda at: domdrift(at, urls),
        "domdrift, 2 workers": lambda at: domdrift(at, urls, "workers = 2"),  # The default from three cores up.
        "urlwatch, selectors": lambda at: urlwatch(at, urls, arguments.urlwatch, selectors),
        "domdrift, selectors": lambda at: with_wrappers(at, urls, selectors),
        "urlwatch, small pages": lambda at: urlwatch(at, small_urls, arguments.urlwatch),
        "domdrift, small pages": lambda at: domdrift(at, small_urls),
        "domdrift, Scrapy": lambda at: with_spiders(at, urls, selectors, arguments.scrapy.absolute()),
    }
    return {name: make(scratch / name) for name, make in makers.items()}


def one_turn(scratch, commands, python):
    costs = {name: again(command, scratch / name) for name, command in commands.items()}
    floor = [sys.executable, "-c", FLOOR, scratch / "domdrift/urls.txt"]
    alone = float(subprocess.check_output([python, "-B", "-c", CALLBACKS, scratch / "project"]))
    return costs | {"fetch, hash and parse": measure(floor, scratch / "project"), "callbacks": Cost(alone, 0, 0, 0)}


def show(turns, number):
    print(f"{'':24}{'CPU a page':>12}{'wall':>10}{'peak memory':>14}{'stored':>12}")
    for name in turns[0]:
        cost = Cost(*map(median, zip(*(astuple(turn[name]) for turn in turns), strict=True)))
        print(
            f"{name:24}{cost.cpu / number * 1000:9.1f} ms{cost.wall:8.1f} s"
            f"{cost.memory / 1e6:11.0f} MB{cost.stored / 1e6:9.1f} MB"
        )
    print("\nCPU time: the median of the turns, and their range")
    for words, aim, own, others in (
        ("Large pages, against urlwatch", 0.33, "domdrift", ["urlwatch"]),
        ("With three selectors, against urlwatch", 1, "domdrift, selectors", ["urlwatch, selectors"]),
        ("Small pages, against urlwatch", 1, "domdrift, small pages", ["urlwatch, small pages"]),
        ("With Scrapy, against the callback plus a check", 1.5, "domdrift, Scrapy", ["callbacks", "domdrift"]),
    ):
        ratios = [turn[own].cpu / sum(turn[other].cpu for other in others) for turn in turns]
        print(f"{words:48}{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}); the aim is {aim}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("histories", type=Path, nargs="?")
    parser.add_argument("--urlwatch", required=True)
    parser.add_argument("--scrapy", type=Path, required=True, help="An interpreter that has Scrapy.")
    parser.add_argument("--pages", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3, help="With 17, chains of deltas have their mean length.")
    parser.add_argument("--turns", type=int, default=3, help="A shared machine's speed wanders, so they take turns.")
    arguments = parser.parse_args()
    found = histories(arguments.histories) if arguments.histories else demo_histories(ENLARGED)
    large, small = (stories(kind, arguments.pages, arguments.rounds) for kind in (found, demo_histories()))
    state = {"day": 0}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        commands = programs(scratch, large, serve(large, state), serve(small, state), arguments)
        for state["day"] in range(arguments.rounds - 1):
            for name, command in commands.items():
                if "urlwatch" not in name or state["day"] == arguments.rounds - 2:  # It looks one round back only.
                    measure(command, scratch / name)
        state["day"] += 1
        turns = [one_turn(scratch, commands, arguments.scrapy) for _ in range(arguments.turns)]
    sizes = (sum(len(story[-1]) for story in pages) / len(pages) / 1000 for pages in (large, small))
    print(f"{len(large):,} changed pages of {next(sizes):.0f} kB on average, and small ones of {next(sizes):.0f} kB")
    show(turns, len(large))


if __name__ == "__main__":
    main()
