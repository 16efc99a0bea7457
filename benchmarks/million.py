"""The daemon's jobs, the planner, `status` and the overview, with 100,000 and 1,000,000 pages on PostgreSQL.

    python -m benchmarks.million [PAGES ...]

It starts its own server, and writes the rows directly: each page has a tag and an analysed capture, and one in a
thousand has an open incident. Nothing is fetched. Times are wall times, so they include the server's work.
"""

import sys
import tempfile
import time
import tracemalloc
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import median

import psycopg
import requests

from monitor.cluster.batch_planner import plan_batches
from monitor.daemon.main_loop import Daemon
from monitor.fetch.fetcher import Fetcher
from monitor.health.status import home_status
from monitor.home import SETTINGS_FILE, Home
from monitor.pages.clock_steps import follow_clock
from monitor.pages.due_times import rules_of
from monitor.pipeline.page_sources import DuePages
from monitor.pipeline.push_watch import watch_pushes
from monitor.pipeline.scheduler import Scheduler
from monitor.search.indexer import stale_parts
from monitor.web.server import serving
from monitor.web.tokens import token_of
from snapshots.tables import batches, incidents
from snapshots.tables.incidents import Evidence, Incident, State
from tests.servers.postgres import Postgres, find_programs

FEW_DUE = 1_000
ROWS = (
    """INSERT INTO pages (name, url, request_key, site, state, options, added_at, due_at, due_rule, verdict)
    SELECT 'page-' || n, 'https://s' || n / 10 || '.invalid/' || n, md5(n::text), 's' || n / 10 || '.invalid', 'active',
        '{}', %(now)s - 86400000, %(now)s + 3600000 + n * 7919::bigint %% 80000000, %(rule)s,
        (ARRAY['unchanged', 'content', 'minor'])[n %% 3 + 1]
    FROM generate_series(1, %(size)s) n""",
    "INSERT INTO page_tags SELECT id, 'tag-' || mod(id, 20) FROM pages",
    """INSERT INTO captures (id, page_id, captured_at, source, transport, attempts)
    SELECT id, id, added_at, 'fetched', 'http', '[]' FROM pages""",
    """INSERT INTO assessments (capture_id, version, verdict, reason, severity, structure_nodes)
    SELECT id, 1, verdict, 'made up', 0, 900 FROM pages""",
)


def filled(stack, postgres, size):
    url, path = postgres.new_database(), Path(stack.enter_context(tempfile.TemporaryDirectory()))
    (path / SETTINGS_FILE).write_text(f'[store]\nurl = "{url}"\n[schedule]\ncheck = "1d"\n')
    home, db = stack.enter_context(Home(path)), stack.enter_context(psycopg.connect(url, autocommit=True))
    now = home.clock.now()
    db.execute("SET session_replication_role = replica")  # Checking the keys would double the time.
    for statement in ROWS:
        db.execute(
            statement, {"now": int(now.timestamp() * 1000), "size": size, "rule": rules_of(home.settings.schedule)[0]}
        )
    with home.store.write() as own:
        batches.install(own)
        for page_id in range(1, size, 1_000):
            incidents.add(
                own, Incident("change", page_id, now, Evidence("made up", 70), state=State.OPEN, opened_at=now)
            )
    db.execute("VACUUM ANALYZE")
    return home, db


def cost(work, tries=3, before=lambda: None):
    """Return the milliseconds, and the megabytes that Python takes. Tracing those is slow, so it has its own run."""
    times = []
    for _ in range(tries):
        before()
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    before()
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return median(times) * 1000, peak / 1e6


def costs(stack, postgres, size):
    home, db = filled(stack, postgres, size)
    daemon, port = Daemon(home), stack.enter_context(serving(home, 0))
    headers = {"Authorization": f"Bearer {token_of(home)}"}

    def screen(path):
        url = f"http://127.0.0.1:{port}{path}"
        requests.get(url, headers=headers, timeout=60, proxies={"http": ""}).raise_for_status()

    def fill_queues():
        Scheduler(home, Fetcher(home.settings.fetch, home.clock), DuePages(home))._refill()

    yield "A tick with nothing due", cost(daemon.check_due_pages)
    yield "The watch for overdue pages", cost(daemon.watch_overdue)
    yield "The watch on the clock", cost(partial(follow_clock, home))
    yield "The watch on the pushes", cost(partial(watch_pushes, home))
    yield "Finding what to index, one part", cost(lambda: next(stale_parts(home)))
    yield "status", cost(partial(home_status, home, {}, []))
    for path in ("/", "/?health=changed", "/?q=s4999", "/metrics", "/healthz"):
        yield f"GET {path}", cost(partial(screen, path))
    for words, last in ((f"{FEW_DUE:,} due", FEW_DUE), ("all due", size)):
        db.execute("UPDATE pages SET due_at = added_at + id WHERE id <= %s", [last])
        db.execute("VACUUM ANALYZE pages")
        yield f"Filling the scheduler's queues, {words}", cost(fill_queues)
        emptied = partial(db.execute, "TRUNCATE procrastinate_jobs CASCADE")
        yield f"Planning batches, {words}", cost(partial(plan_batches, home), before=emptied)


def main():
    sizes, by_name = list(map(int, sys.argv[1:])) or [100_000, 1_000_000], {}
    with closing(Postgres(find_programs())) as postgres:
        for size in sizes:
            with ExitStack() as stack:
                for name, result in costs(stack, postgres, size):
                    by_name.setdefault(name, []).append(result)
    print(f"{'':46}" + "".join(f"{size:>22,}" for size in sizes) + "  growth in time")
    for name, results in by_name.items():
        cells = "".join(f"{milliseconds:10.0f} ms {megabytes:5.1f} MB" for milliseconds, megabytes in results)
        print(f"{name:46}{cells}{results[-1][0] / results[0][0]:10.1f}")


if __name__ == "__main__":
    main()
