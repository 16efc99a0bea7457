"""How costs grow with the number of pages and the length of a history, as ratios within one run. Linux only.

python -m benchmarks.scale [rounds] [history] [age] [cores] [commands] [report]
"""

import os
import random
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from io import BytesIO
from itertools import product
from pathlib import Path

from sqlalchemy import insert, select, update
from warcio import StatusAndHeaders, WARCWriter

from analysis.base.measure_names import COLUMNS
from benchmarks.harness import domdrift, measure, serve
from monitor.daemon.main_loop import Daemon
from monitor.demo.sites import SITES
from monitor.fetch.fetcher import Fetcher
from monitor.home import Home
from monitor.pages.due_times import rules_of
from monitor.pipeline.analyser import analyse_pages
from monitor.pipeline.rounds import run_round
from snapshots.db import schema
from snapshots.tables import captures, pages
from snapshots.tables.bodies import LONGEST_CHAIN

NOW = datetime.now(UTC).replace(microsecond=0)


def small_page(number, day):
    items = "".join(f'<li class="item"><a>Lamp {number} {n}</a>' for n in range(20 + day))
    return f"<html><body><main><ul>{items}</ul></main></body></html>".encode()


def rounds(scratch):
    costs = {}
    for number in (1_000, 10_000):
        state = {"day": 0}
        urls = serve([[small_page(n, day) for day in range(2)] for n in range(number)], state)
        command = domdrift(scratch / f"rounds{number}", urls)
        measure(command, scratch)
        state["day"] = 1
        costs[number] = measure(command, scratch)
    few, many = costs.values()
    print(
        f"10,000 pages against 1,000: CPU for each {many.cpu / few.cpu / 10:.2f}, memory {many.memory / few.memory:.2f}"
    )


def history(scratch):
    costs = {}
    for number in (100, 1_000):
        (saved := scratch / f"saved{number}").mkdir()
        for day in range(number):
            body = SITES[0].page(day % 140) + f"<!-- {day} -->"
            (saved / f"{NOW - timedelta(days=number - day):%Y-%m-%d}.html").write_text(body)
        program = domdrift(scratch / f"history{number}", ["example.org"])[:-1]
        costs[number] = measure([*program, "import", "folder", saved, "--url", "example.org"], scratch)
    few, many = costs.values()
    print(
        f"1,000 captures against 100: CPU for each {many.cpu / few.cpu / 10:.2f}, memory {many.memory / few.memory:.2f}"
    )


def age(scratch):
    """Rounds in a young home and in an old one, by turns, through one whole chain of deltas."""
    state, costs = {"day": 0}, {LONGEST_CHAIN: 0.0, 11 * LONGEST_CHAIN: 0.0}
    urls = serve(
        [[small_page(n, day % 2) + b"<!-- %d -->" % day for day in range(LONGEST_CHAIN)] for n in range(100)], state
    )
    homes = {days: Home(domdrift(scratch / f"age{days}", urls)[-2]) for days in costs}
    for days, home in homes.items():
        with home.store.write() as db:
            watched = pages.listed(db)
            for day, page in product(range(days), watched):
                capture = captures.Capture(page.id, NOW - timedelta(days=days - day), "imported", "folder")
                captures.add(db, capture, small_page(page.id, day % 2) + b"<!-- old %d -->" % day)
        analyse_pages(home, watched, days * len(watched), lambda _: None)
    for state["day"], (days, home) in product(range(LONGEST_CHAIN), homes.items()):
        began = time.process_time()
        list(run_round(home, Fetcher(home.settings.fetch, home.clock), {page.id: page.url for page in watched}))
        costs[days] += time.process_time() - began
    (young, few), (old, many) = costs.items()
    print(f"Rounds after {old} days, against {young}: the daemon's CPU {many / few:.2f}")


def cores(scratch):
    """The import of a crawl, with one worker and with the default."""
    with (crawl := scratch / "crawl.warc").open("wb") as file:
        writer = WARCWriter(file, gzip=False)
        for number, day in product(range(40), range(25)):
            body = small_page(number, 1000 + day) + b"<p>%d" % day
            answer = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], "HTTP/1.1")
            dated = {"WARC-Date": f"2024-01-{day + 1:02}T00:00:00Z"}
            url = f"https://site.example/{number}"
            writer.write_record(
                writer.create_warc_record(
                    url, "response", BytesIO(body), len(body), warc_headers_dict=dated, http_headers=answer
                )
            )
    costs = []
    for name, settings in (("one", "workers = 1"), ("all", "")):
        program = domdrift(scratch / name, ["example.org"], settings)[:-1]
        costs.append(measure([*program, "import", "warc", crawl], scratch))
    print(f"40 histories on {os.cpu_count()} cores, against one worker: wall {costs[1].wall / costs[0].wall:.2f}")


def filled(folder, count, days):
    """Rows are written directly: analysing so many captures would take hours, and is not what is measured."""
    program, rng = domdrift(folder, [f"site{n % 300}.example/{n}" for n in range(count)])[:-1], random.Random(0)
    with Home(folder) as home, home.store.write() as db:
        settings = home.settings.schedule
        db.execute(update(schema.pages).values(due_at=NOW + timedelta(days=1), due_rule=rules_of(settings)[0]))
        page_ids = db.scalars(select(schema.pages.c.id)).all()
        for day in range(days):
            ids, at = range(day * count + 1, (day + 1) * count + 1), NOW - timedelta(days=days - day - 1, hours=1)
            common = {"captured_at": at, "source": "imported", "transport": "folder", "attempts": []}
            db.execute(
                insert(schema.captures),
                [common | {"id": n, "page_id": page} for n, page in zip(ids, page_ids, strict=True)],
            )
            measures = dict.fromkeys(COLUMNS, rng.randint(400, 500)) | {
                "version": 1,
                "reason": "made up",
                "severity": 5,
            }
            db.execute(
                insert(schema.assessments),
                [measures | {"capture_id": n, "verdict": rng.choice(["minor", "content"])} for n in ids],
            )
    return program


def commands(scratch):
    def best(command):
        return min(measure(command, scratch).cpu for _ in range(15))

    small, large = filled(scratch / "small", 10, 1), filled(scratch / "large", 100_000, 1)
    floor = best([sys.executable, "-c", "import sqlalchemy, pydantic, click"])
    print(f"`list` of 10 pages against importing SQLAlchemy, pydantic and click: {best([*small, 'list']) / floor:.2f}")
    for name in ("list", "status"):
        print(f"`{name}` with 100,000 pages: {measure([*large, name], scratch).cpu:.1f} s of CPU")
    with Home(scratch / "large") as home:
        daemon = Daemon(home)
        daemon.check_due_pages()
        began = time.process_time()
        daemon.check_due_pages()
        print(f"A tick with 100,000 pages: {(time.process_time() - began) * 1000:.0f} ms of CPU")


def report(scratch):
    cost = measure([*filled(scratch / "report", 1_000, 365), "report"], scratch)
    print(
        f"The weekly report for 1,000 pages with a year of history: {cost.cpu:.0f} s of CPU, {cost.memory / 1e6:.0f} MB"
    )


if __name__ == "__main__":
    for part in (rounds, history, age, cores, commands, report):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder))
