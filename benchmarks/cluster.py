"""The daemon against one worker and two, on loopback hosts, and what a page costs PostgreSQL. Linux only.

    python -m benchmarks.cluster [HISTORIES_DIR] [--load slow|large|single]

HISTORIES_DIR is as for round.py. It starts its own PostgreSQL, with fsync on, and the daemon uses that store too. Each
measured round finds every page changed.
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
from typing import NamedTuple

import psycopg

from benchmarks.harness import environment, histories, stories
from monitor.home import SETTINGS_FILE, Home
from snapshots.tables import batches, pages
from snapshots.tables.pages import Page
from tests.servers.postgres import Postgres, find_programs
from tests.servers.web import Site

IDLE_SECONDS = 10
DAEMON = """
import logging, sys
from pathlib import Path
from monitor.daemon.main_loop import Daemon
from monitor.home import Home
logging.basicConfig(level="INFO")
with Home(Path(sys.argv[1])) as home:
    Daemon(home).run()
"""
BUSY = "SELECT count(*) < %s OR EXISTS (SELECT FROM backlog) OR EXISTS (SELECT FROM procrastinate_jobs) FROM captures"
# A transaction gets an id only if it writes.
WRITTEN = "SELECT pg_current_wal_lsn() - '0/0', pg_snapshot_xmax(pg_current_snapshot())::text::bigint"
SIZES = "SELECT pg_total_relation_size('captures') + pg_total_relation_size('assessments'), count(*) FROM captures"
FIXED = """SELECT pg_total_relation_size('pages') + (SELECT sum(length(frame)) FROM outlines) + sum(length(frame))
FROM memories"""


class Load(NamedTuple):
    hosts: int
    pages: int  # On each host.
    latency: float
    host_delay: float


LOADS = {"slow": Load(64, 2, 5, 1), "large": Load(20, 25, 0, 0), "single": Load(400, 1, 0, 1)}


def cpu_of(pid):
    """Seconds, with its descendants, alive or not."""
    with suppress(OSError):
        own = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
        children = [
            child for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split()
        ]
        return own / os.sysconf("SC_CLK_TCK") + sum(map(cpu_of, children))
    return 0


def new_home(stack, url, load):
    path = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    (path / SETTINGS_FILE).write_text(
        f'[store]\nurl = "{url}"\n[schedule]\ncheck = "1d"\nreport = "7d"\n'
        f'[fetch]\nhost_delay = {load.host_delay}\nstylesheets = "off"\n'  # Only a first round would fetch those.
    )
    home = stack.enter_context(Home(path))
    with home.store.write() as db:
        batches.install(db)
    return home


def add_pages(home, urls):
    with home.store.write() as db:
        pages.add_many(db, [Page(url, url, url.split("/")[2]) for url in urls], home.clock.now())


def start(stack, url, load, is_worker):
    """It returns once the process is ready."""
    path = new_home(stack, url, load).path
    words = ["-m", "monitor.cli", "--home", path, "worker"] if is_worker else ["-c", DAEMON, path]
    with (path / "log").open("w") as log:
        process = stack.enter_context(subprocess.Popen([sys.executable, *words], stderr=log, env=environment()))
    stack.callback(process.terminate)
    while "Watching" not in (said := (path / "log").read_text()):
        if process.poll() is not None:
            sys.exit(said)
        time.sleep(0.1)
    return process.pid


def serve(found, load, state):
    bodies, urls = iter(stories(found, load.hosts * load.pages, days=4)), []

    def answer(host, story, mark):
        def reply(_):
            began = time.monotonic()
            time.sleep(load.latency)
            state["requests"].append((host, began, time.monotonic()))
            return story[state["day"]] + mark

        return reply

    for host in range(load.hosts):
        # Hundreds of servers that kept looking for their end would take a core. These end with the process.
        site = Site(f"127.0.{host // 250}.{host % 250 + 1}", closes_within=600)
        for path in (f"/{number}" for number in range(load.pages)):
            urls.append(site.url(path))
            site[path] = answer(host, next(bodies), f"<!-- {urls[-1]} -->".encode())
    return urls


def idle_cost(spent):
    before = spent()
    time.sleep(IDLE_SECONDS)
    wall, own, server, *_ = (after - first for after, first in zip(spent(), before, strict=True))
    return f"An idle worker takes {own / wall:.1%} of a core, and {server / wall:.1%} of one of the server's."


def measure_rounds(stack, postgres, found, load):
    state, url = {"day": 0, "requests": []}, postgres.new_database()
    urls = serve(found, load, state)
    add_pages(home := new_home(stack, url, load), urls)
    stack.enter_context(home.lock("indexing"))  # The search index is no part of a round, or of being idle.
    db, count = stack.enter_context(psycopg.connect(url, autocommit=True)), len(urls)
    print(f"{count:,} pages on {load.hosts} hosts that answer in {load.latency} s, with pauses of {load.host_delay} s")
    print("workers   wall  pages/s     own CPU  server CPU      WAL  commits  least pause")
    walls, idle = {}, ""
    for state["day"], number in enumerate((0, 0, 1, 2)):  # 0 is the daemon. The first round only fills the store.
        with ExitStack() as running:
            db.execute("UPDATE pages SET due_at = added_at + 86400000")
            pids = [start(running, url, load, number > 0) for _ in range(number or 1)]

            def spent(pids=pids):
                cpu = sum(map(cpu_of, pids)), cpu_of(postgres.pid)
                return time.monotonic(), *cpu, *map(int, db.execute(WRITTEN).fetchone())

            idle = idle_cost(spent) if number == 1 else idle
            db.execute("CHECKPOINT")
            state["requests"], before = [], spent()
            db.execute("UPDATE pages SET due_at = NULL")
            while db.execute(BUSY, [count * (state["day"] + 1)]).fetchone()[0]:
                time.sleep(0.25)
            walls[number], *costs = (after - first for after, first in zip(spent(), before, strict=True))
        own, server, wal, commits = (cost / count for cost in costs)
        assert len(state["requests"]) == count
        pause = min((b[1] - a[2] for a, b in pairwise(sorted(state["requests"])) if a[0] == b[0]), default=0)
        if state["day"]:
            print(
                f"{number or 'daemon':>7} {walls[number]:5.1f}s {count / walls[number]:8.1f} {own * 1e3:8.1f} ms "
                f"{server * 1e3:8.1f} ms {wal / 1e3:5.1f} kB {commits:8.1f} {pause:10.2f} s"
            )
    print(f"One worker takes {walls[1] / walls[0]:.2f} times as long as the daemon; the aim is 1.25.\n{idle}")
    size, captures = db.execute(SIZES).fetchone()
    print(f"Beside its body, a capture takes {size / captures / 1e3:.2f} kB with its indexes.")
    print(f"A page's row, page state and packed trees take {db.execute(FIXED).fetchone()[0] / count / 1000:.1f} kB.\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("histories", type=Path, nargs="?")
    parser.add_argument("--load", choices=LOADS, action="append")
    arguments = parser.parse_args()
    found = histories(arguments.histories)
    with closing(Postgres(find_programs(), fsync=True)) as postgres:
        for name in arguments.load or LOADS:
            with ExitStack() as stack:
                measure_rounds(stack, postgres, found, LOADS[name])


if __name__ == "__main__":
    main()
