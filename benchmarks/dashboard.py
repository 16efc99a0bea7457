"""Times the dashboard's screens over HTTP, on a home with many pages. It exits with 1 if the overview is too slow.

python benchmarks/dashboard.py [PAGES] [CAPTURES_EACH] [SPIDERS]
"""

import sys
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import requests
from sqlalchemy import bindparam, insert, update

from analysis.items.output import ScraperOutput
from analysis.items.run_checks import RunExpectation
from analysis.items.run_summary import summary_of
from analysis.items.scraper_state import ScraperState
from monitor.home import Home, create_home
from monitor.web.server import serving
from monitor.web.tokens import token_of
from snapshots.db import schema
from snapshots.tables import incidents, pages, scraper_states, scrapers
from snapshots.tables.incidents import Evidence, Incident, State
from snapshots.tables.pages import Page
from snapshots.tables.scrapers import Code, ProjectRow, ScraperRow, Takes

LIMIT_MS = 150
TRIES = 15
VERDICTS = {"unchanged": 30, "content": 50, "minor": 17, "major": 1, "outage": 2}


def fill(home: Home, size: int, days: int) -> None:
    """Rows only, a day at a time as a daemon writes them. The overview reads no body."""
    random, now, ids = Random(1), home.clock.now(), range(1, size + 1)
    listed = [Page(f"page-{n}", f"https://s{n % 500}.test/{n}", f"s{n % 500}.test", (f"tag-{n % 20}",)) for n in ids]
    with home.store.write() as db:
        pages.add_many(db, listed, now)
        for day in range(days):
            common = {"captured_at": now - timedelta(days - day), "source": "fetched", "transport": "http"}
            rows = [common | {"id": day * size + n, "page_id": n, "attempts": []} for n in ids]
            db.execute(insert(schema.captures), rows)
            verdicts = random.choices(list(VERDICTS), list(VERDICTS.values()), k=size)
            common = {"version": 1, "reason": "a reason of the usual length " * 2, "severity": 0}
            rows = [
                common | {"capture_id": day * size + n, "verdict": verdict, "structure_nodes": random.randint(900, 999)}
                for n, verdict in zip(ids, verdicts, strict=True)
            ]
            db.execute(insert(schema.assessments), rows)
        latest = [{"key": n, "verdict": verdict} for n, verdict in zip(ids, verdicts, strict=True)]
        db.execute(update(schema.pages).where(schema.pages.c.id == bindparam("key")), latest)
        for n in ids[::10]:
            evidence = Evidence("the main content has a new template", random.randint(50, 100), name=f"page-{n}")
            incidents.add(db, Incident("change", n, now, evidence, state=State.OPEN, opened_at=now))


def add_spiders(home: Home, number: int) -> None:
    """Add a project whose spiders have each had one good run. None of them is run."""
    file, now = home.path / "fleet.yaml", home.clock.now()
    file.write_text("version: 1\nscrapy: .\n")
    output = ScraperOutput([{f"field{field}": f"value {row}" for field in range(8)} for row in range(20)])
    state = ScraperState(now, summary_of(output, "source"), items=output.items[:3], worked_items=output.items[:3])
    state = replace(state, expectation=RunExpectation().after(output))
    with home.store.write() as db:
        scrapers.save_project(db, ProjectRow("fleet", str(file), file.read_text(), Code("scrapy", "", str(home.path))))
        for name in (f"spider-{n}" for n in range(number)):
            scrapers.save_scraper(db, ScraperRow(name, "fleet", name, takes=Takes.NOTHING, ran_at=now))
            scraper_states.save(db, name, "", state)


def milliseconds(url: str, token: str) -> float:
    headers = {"Authorization": f"Bearer {token}"}
    began = time.perf_counter()
    requests.get(url, headers=headers, timeout=60, proxies={"http": ""}).raise_for_status()
    return (time.perf_counter() - began) * 1000


def main(size: int = 10_000, days: int = 30, spiders: int = 3_000) -> bool:
    overviews = [
        "/",
        f"/?offset={size - 50}",
        "/?q=s49",
        "/?health=changed",
        "/?verdict=major",
        "/?verdict=minor&tag=tag-3",
    ]
    with TemporaryDirectory() as folder:
        create_home(Path(folder))
        with Home(Path(folder)) as home:
            fill(home, size, days)
            add_spiders(home, spiders)
            print(f"{size:,} pages, {size * days:,} captures, {spiders:,} spiders\n{'path':30}median ms  slowest ms")
            medians = {}
            with serving(home, 0) as port:
                for path in (*overviews, "/coverage", "/incidents", "/api/v1/pages", "/metrics", "/healthz"):
                    times = [milliseconds(f"http://127.0.0.1:{port}{path}", token_of(home)) for _ in range(TRIES)]
                    medians[path] = median(times)
                    print(f"{path:30}{medians[path]:9.0f}{max(times):12.0f}")
    return all(medians[path] < LIMIT_MS for path in overviews)


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
