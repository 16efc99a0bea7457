"""One worker against two, on many slow loopback hosts, and what a page costs PostgreSQL. Linux only.

    python -m benchmarks.cluster [HISTORIES_DIR] [--hosts N] [--pages N] [--latency SECONDS] [--plan N]

HISTORIES_DIR is as for round.py. It starts its own PostgreSQL, with fsync on. The settings are the defaults: 16 hosts
at once for each worker, and a second between two requests to a host. Each measured round finds every page changed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from itertools import pairwise
from pathlib import Path

import psycopg

from benchmarks.harness import histories, stories
from monitor.cluster.batch_planner import plan_batches
from monitor.home import SETTINGS_FILE, Home
from snapshots.tables import batches, pages
from snapshots.tables.pages import Page
from tests.servers.postgres import Postgres, find_programs
from tests.servers.web import Site

IDLE_SECONDS = 10
BUSY = "SELECT count(*) < %s OR EXISTS (SELECT FROM backlog) OR EXISTS (SELECT FROM procrastinate_jobs) FROM captures"
# A transaction gets an id only if it writes.
WRITTEN = "SELECT pg_current_wal_lsn() - '0/0', pg_snapshot_xmax(pg_current_snapshot())::text::bigint"
SIZES = "SELECT pg_total_relation_size('captures') + pg_total_relation_size('assessments'), count(*) FROM captures"
FIXED = """SELECT pg_total_relation_size('pages') + (SELECT sum(length(frame)) FROM outlines) + sum(length(frame))
FROM memories"""


def cpu_of(pid):
    """Seconds, with its descendants, alive or not."""
    with suppress(OSError):
        own = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
        children = [
            child for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split()
        ]
        return own / os.sysconf("SC_CLK_TCK") + sum(map(cpu_of, children))
    return 0


def new_home(stack, url):
    path = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    (path / SETTINGS_FILE).write_text(f'[store]\nurl = "{url}"\n[schedule]\ncheck = "1d"\nreport = "7d"\n')
    home = stack.enter_context(Home(path))
    with home.store.write() as db:
        batches.install(db)
    return home


def add_pages(home, urls):
    with home.store.write() as db:
        pages.add_many(db, [Page(url, url, url.split("/")[2]) for url in urls], home.clock.now())


def start_worker(stack, url):
    """It returns once the worker is ready."""
    path = new_home(stack, url).path
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    with (path / "log").open("w") as log:
        command = [sys.executable, "-m", "monitor.cli", "--home", path, "worker"]
        process = stack.enter_context(subprocess.Popen(command, stderr=log, env=environment))
    stack.callback(process.terminate)
    while "Watching" not in (said := (path / "log").read_text()):
        if process.poll() is not None:
            sys.exit(said)
        time.sleep(0.1)
    return process.pid


def serve(stack, arguments, state):
    bodies, urls = iter(stories(histories(arguments.histories), arguments.hosts * arguments.pages)), []

    def answer(host, story, mark):
        def reply(_):
            began = time.monotonic()
            time.sleep(arguments.latency)
            state["requests"].append((host, began, time.monotonic()))
            return story[state["day"]] + mark

        return reply

    for host in range(arguments.hosts):
        site = stack.enter_context(closing(Site(f"127.0.{host // 250}.{host % 250 + 1}")))
        for path in (f"/{number}" for number in range(arguments.pages)):
            urls.append(site.url(path))
            site[path] = answer(host, next(bodies), f"<!-- {urls[-1]} -->".encode())
    return urls


def idle_cost(spent):
    before = spent()
    time.sleep(IDLE_SECONDS)
    wall, own, server, *_ = (after - first for after, first in zip(spent(), before, strict=True))
    return f"An idle worker takes {own / wall:.1%} of a core, and {server / wall:.1%} of one of the server's."


def measure_rounds(stack, postgres, arguments):
    state, url = {"day": 0, "requests": []}, postgres.new_database()
    urls = serve(stack, arguments, state)
    add_pages(new_home(stack, url), urls)
    db, count = stack.enter_context(psycopg.connect(url, autocommit=True)), len(urls)
    print(f"{count:,} pages on {arguments.hosts} hosts that take {arguments.latency:g} s to answer. For each page:")
    print("workers   wall  pages/s  worker CPU  server CPU      WAL  commits  least pause")
    idle = ""
    for state["day"], number in enumerate((2, 1, 2)):  # The first round only fills the store.
        with ExitStack() as running:
            db.execute("UPDATE pages SET due_at = 4e12")
            workers = [start_worker(running, url) for _ in range(number)]

            def spent(workers=workers):
                cpu = sum(map(cpu_of, workers)), cpu_of(postgres.pid)
                return time.monotonic(), *cpu, *map(int, db.execute(WRITTEN).fetchone())

            db.execute("CHECKPOINT")
            state["requests"], before = [], spent()
            db.execute("UPDATE pages SET due_at = NULL")
            while db.execute(BUSY, [count * (state["day"] + 1)]).fetchone()[0]:
                time.sleep(0.25)
            wall, *costs = (after - first for after, first in zip(spent(), before, strict=True))
            idle = idle_cost(spent) if number == 1 else idle
        own, server, wal, commits = (cost / count for cost in costs)
        assert len(state["requests"]) == count
        pause = min((b[1] - a[2] for a, b in pairwise(sorted(state["requests"])) if a[0] == b[0]), default=0)
        if state["day"]:
            print(
                f"{number:7} {wall:5.1f}s {count / wall:8.1f} {own * 1e3:8.1f} ms {server * 1e3:8.1f} ms "
                f"{wal / 1e3:5.1f} kB {commits:8.1f} {pause:10.2f} s"
            )
    print(idle)
    size, captures = db.execute(SIZES).fetchone()
    print(f"Beside its body, a capture takes {size / captures / 1e3:.2f} kB with its indexes.")
    print(f"A page's own row, memory and outlines take {db.execute(FIXED).fetchone()[0] / count / 1000:.1f} kB.")


def measure_planning(stack, postgres, count):
    """No worker runs on this store, so nothing is fetched."""
    home = new_home(stack, postgres.new_database())
    add_pages(home, [f"http://host{number // 10}.invalid/{number}" for number in range(count)])
    began, cpu = time.monotonic(), time.process_time()
    plan_batches(home)
    print(f"Planning {count:,} due pages: {time.monotonic() - began:.1f} s, {time.process_time() - cpu:.1f} s of CPU.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("histories", type=Path, nargs="?")
    parser.add_argument("--hosts", type=int, default=64)
    parser.add_argument("--pages", type=int, default=2, help="on each host")
    parser.add_argument("--latency", type=float, default=5)
    parser.add_argument("--plan", type=int, default=100_000, help="pages, for the cost of planning")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        postgres = stack.enter_context(closing(Postgres(find_programs(), fsync=True)))
        with ExitStack() as rounds:
            measure_rounds(rounds, postgres, arguments)
        measure_planning(stack, postgres, arguments.plan)


if __name__ == "__main__":
    main()
