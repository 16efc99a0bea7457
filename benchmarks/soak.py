"""A simulated year with failing pages, breaking spiders, deploys, failing and slow channels, clock steps and kill -9.

    python -m benchmarks.soak --scrapy PYTHON [--days 365] [--pages 200] [--spiders 4] [--seed 1]

This process serves the pages on loopback and takes the alerts. A second runs the daemon's own jobs, a day at a time.
What each page does on each day is drawn beforehand, so every capture and alert can be checked against that.
Kills fall in the first third, so that one process lives long enough to show a leak. The clock steps in the rest.
Each search for a patch in that third is killed once. Spiders are run as `check` runs them, so that a day has an end.
Reports are left out. It runs on Linux only.
The home is in the temporary folder: TMPDIR=/dev/shm spares the waits for the disk.
"""

import argparse
import gc
import json
import logging
import os
import select
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from random import Random
from statistics import median

from benchmarks import soak_spiders
from benchmarks.harness import run_domdrift
from monitor.base.clock import SimulatedClock
from monitor.daemon.main_loop import Daemon
from monitor.home import SETTINGS_FILE, Home
from monitor.pages.watchlist import add_page, draft_page
from monitor.pipeline.turn_reasons import Reason
from monitor.pipeline.wrapper_work import follow_projects, run_all, search_for_patches
from monitor.wrappers.kinds.sources import Sources
from monitor.wrappers.registry import all_wrappers
from snapshots.maintenance import integrity
from snapshots.tables import captures, incidents, outbox, pages, series

# `wrapper add` goes by the real clock, so the year begins after today, and after the furthest step back.
START = datetime(datetime.now(UTC).year + 2, 1, 1, 3, tzinfo=UTC)
HOSTS = 4
FAULTS = ("503", "404", "reset", "cut", "loop", "huge")
# The chances, for a page on a day, that an outage begins, that one goes on, and of a redesign.
OUTAGE, LASTING, REDESIGN = 0.01, 0.4, 0.003
CHANNEL_DOWN = 0.15
KILLS_PER_DAY = 0.4
# Every so many days, the clock is wrong for a while after the round: by turns behind and ahead, by these days.
STEP_EVERY, STEPS = 9, (-30, 3)
SLOW_SECONDS = 0.2
SEARCH_SECONDS = 0.5  # Less than any search takes.
SETTINGS = """
schedule = {{timezone = "UTC"}}
fetch = {{host_delay = 0, retry_delay = 0, retries = 1, max_redirects = 3, max_body = "50kB"}}
alerts = {{confirm_after = 0, webhooks = [{{url = "{0}/alerts", secret = "soak"}}, {{url = "{0}/slow", secret = "s"}}]}}
operations = {{heartbeat = "{0}/heartbeat", min_free = 0}}
"""
TAGS = ("section", "article", "div", "blockquote", "figure")
# Real words: names that look generated are noise, and would make a design the return of an earlier one.
MARKS = [first + second for first in ("shelf", "grid", "panel", "tile") for second in ("", "box", "row", "list", "set")]


@dataclass(frozen=True, slots=True)
class Plan:
    fault: str | None
    design: int


def plan_page(random: Random, days: int) -> list[Plan]:
    plans = [Plan(None, 0)]
    while len(plans) < days:
        last = plans[-1]
        if random.random() < (LASTING if last.fault else OUTAGE):
            plans.append(Plan(random.choice(FAULTS), last.design))
        else:
            plans.append(Plan(None, last.design + (random.random() < REDESIGN)))
    return plans


def body_of(page: int, day: int, design: int) -> bytes:
    outer, inner = TAGS[design % len(TAGS)], TAGS[(design + 2) % len(TAGS)]
    mark = MARKS[design]
    item = f'<{inner} class="{mark}-item"><b class="{mark}-name">Lamp {page}</b> Brass, linen shade, {day}.00</{inner}>'
    return f'<!doctype html><title>Shop</title><main><{outer} class="{mark}">{item * 6}</{outer}></main>'.encode()


class World:
    def __init__(self, plans: list[list[Plan]], spiders: list[list[soak_spiders.SpiderPlan]]) -> None:
        self.plans, self.spiders, self.day, self.channel_down = plans, spiders, 0, False
        self.deploys = self.searches_killed = 0
        self.alerts: dict[str, dict] = {}
        self.slowly_taken: set[str] = set()
        self.rounds: list[int] = []  # The day of each. A step of the clock brings another.
        self.repeats = 0
        self.beats: set[int] = set()
        self.origins = [self._serve(f"127.0.0.{number + 1}") for number in range(HOSTS)]

    def deploy(self, link: Path) -> None:
        soak_spiders.deploy(link, self.day, self.origins[0], [plans[self.day] for plans in self.spiders])
        self.deploys += 1

    def _serve(self, address: str) -> str:
        server = ThreadingHTTPServer((address, 0), Handler)
        server.world, server.handle_error = self, lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"http://{address}:{server.server_port}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        world, name = self.server.world, self.path[1:]
        if name == "heartbeat":
            world.beats.add(world.day)
        if name.startswith("town"):
            number = int(name.removeprefix("town"))
            return self._send(200, soak_spiders.page_of(number, world.spiders[number][world.day]))
        if not name.isdecimal():
            return self._send(200)
        plan = world.plans[int(name)][world.day]
        body = body_of(int(name), world.day, plan.design)
        answers = {None: (200, body), "503": (503,), "404": (404,), "loop": (302,), "huge": (200, body * 200)}
        answers["cut"] = (200, body, 100)
        return None if plan.fault == "reset" else self._send(*answers[plan.fault])

    def do_POST(self) -> None:
        world, alert = self.server.world, json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path == "/slow":
            time.sleep(SLOW_SECONDS)
            world.slowly_taken.add(alert["id"])
            return self._send(200)
        if not world.channel_down:
            world.repeats += alert["id"] in world.alerts
            world.alerts[alert["id"]] = alert
        return self._send(503 if world.channel_down else 200)

    def _send(self, status: int, body: bytes = b"", missing: int = 0) -> None:
        headers = (
            f"Content-Type: text/html; charset=utf-8\r\nContent-Length: {len(body) + missing}\r\nLocation: {self.path}"
        )
        self.wfile.write(f"HTTP/1.0 {status} -\r\n{headers}\r\n\r\n".encode() + body)


def be_the_daemon(path: Path) -> None:
    """Reads a day's number, does that day's work, and answers with the seconds that its round took."""
    logging.basicConfig(level=logging.ERROR)
    gc.set_threshold(50_000, 20, 20)  # As the command does.
    clock = SimulatedClock(START)
    with Home(path, clock) as home:
        daemon = Daemon(home)
        jobs = {job.name: job for job in daemon.jobs if job.name not in ("The report", "Running scrapers")}
        round_, others = jobs.pop("The round"), list(jobs.values())
        print("ready", flush=True)
        for line in sys.stdin:
            clock.moment = START + timedelta(days=int(line))
            jobs["The watch on the clock"].run()
            began, cpu = time.perf_counter(), time.process_time()
            round_.run()
            taken = time.perf_counter() - began, time.process_time() - cpu
            follow_projects(home, sources := Sources())
            list(run_all(home, all_wrappers(home), sources, Reason.SCHEDULE))
            if any(scraper.row.unsettled for scraper in all_wrappers(home)):
                print("searching", flush=True)
                search_for_patches(home, sources)
            for job in others:
                job.run()
            for _ in range(2):  # The senders that the job began, and then any that were still busy.
                daemon.deliver_alerts()
            if failure := next(filter(None, (job.failure for job in (round_, *others))), None):
                raise failure
            print(json.dumps(taken), flush=True)


class Subject:
    """The process under test."""

    def __init__(self, path: Path) -> None:
        environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        command = [sys.executable, "-m", "benchmarks.soak", "--scrapy=", "--daemon", path]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, env=environment
        )
        self.is_searching = False
        self.process.stdout.readline()

    def work(self, day: int, patience: float | None = None, for_a_search: float | None = None) -> list[float] | None:
        """Return None if it had not finished within `patience`, or within `for_a_search` of starting a search."""
        self.process.stdin.write(f"{day}\n".encode())
        while select.select([self.process.stdout], [], [], patience)[0]:
            line = self.process.stdout.readline() or sys.exit(f"The daemon failed on day {day}.")
            self.is_searching = line == b"searching\n"
            if not self.is_searching:
                return json.loads(line)
            patience = for_a_search
        return None

    def megabytes(self) -> float:
        """Resident, with its analysis worker."""
        ids, total = [self.process.pid], 0
        for children in Path(f"/proc/{self.process.pid}/task").glob("*/children"):
            with suppress(OSError):
                ids += children.read_text().split()
        for number in ids:
            total += int(Path(f"/proc/{number}/statm").read_text().split()[1])
        return total * os.sysconf("SC_PAGE_SIZE") / 1e6

    def descriptors(self) -> int:
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))

    def kill(self) -> None:
        with self.process:
            self.process.kill()


def soak(path: Path, world: World, days: int, random: Random) -> tuple[dict[int, tuple[float, ...]], int]:
    """The seconds, CPU seconds, memory and descriptors of each day that had no kill, and the number of kills."""
    subject, measured, kills, usual = Subject(path), {}, 0, 1.0
    try:
        for day in range(days):
            world.day, killed = day, False
            is_mended = day > 0 and any(plans[day].read != plans[day - 1].read for plans in world.spiders)
            if is_mended or (day > 0 and random.random() < soak_spiders.DEPLOY):
                world.deploy(path.with_name("current"))
            may_kill_a_search = day < days // 3
            world.channel_down = day < days - 1 and random.random() < (0.5 if world.channel_down else CHANNEL_DOWN)
            while True:
                doomed = day < days // 3 and random.random() < KILLS_PER_DAY
                began = time.perf_counter()
                patience = random.uniform(0, usual) if doomed else None
                if taken := subject.work(
                    day, patience, random.uniform(0, SEARCH_SECONDS) if may_kill_a_search else None
                ):
                    break
                world.searches_killed += subject.is_searching
                may_kill_a_search &= not subject.is_searching
                subject.kill()
                subject, kills, killed = Subject(path), kills + 1, True
            if not killed:
                measured[day], usual = (*taken, subject.megabytes(), subject.descriptors()), time.perf_counter() - began
            world.rounds.append(day)
            if days // 3 < day < days - 1 and day % STEP_EVERY == 0:
                subject.work(day + STEPS[day % 2])
                world.rounds.append(day)
            if day % 30 == 29:
                print(f"Day {day + 1} of {days}, {kills} kills", file=sys.stderr)
    finally:
        subject.kill()
    return measured, kills


def expected_alerts(plans: list[Plan]) -> list[tuple[str, str, int]]:
    """Each with the day on which its incident began."""
    alerts, began = [], 0
    for day in range(1, len(plans)):
        before, now = plans[day - 1], plans[day]
        if now.fault and not before.fault:
            alerts.append(("outage", "opened", began := day))
        if before.fault and not now.fault:
            alerts.append(("outage", "recovered", began))
        if now.design != before.design:
            alerts.append(("change", "opened", day))
    return alerts


def account(home: Home, world: World) -> list[str]:
    """What does not add up."""
    wrong, expected, received, captured = [], Counter(), Counter(), 0
    with home.store.read() as db:
        for number, plans in enumerate(world.plans):
            page = pages.named(db, str(number))
            stored, rows = captures.following(db, page.id, None, 2 * len(plans)), list(series.rows(db, page.id))
            captured += len(stored)
            is_daily = {(one.captured_at - START).days for one in stored} == set(world.rounds)
            if not is_daily or not len(stored) == len(rows) == len(world.rounds):
                wrong.append(f"page {number}: {len(stored)} captures and {len(rows)} verdicts in {len(plans)} days")
                continue
            for day, capture, row in zip(world.rounds, stored, rows, strict=True):
                if (row["verdict"] == "outage") != bool((plan := plans[day]).fault):
                    wrong.append(f"page {number}, day {day}: {row['verdict']} for {plan}")
                elif not plan.fault and captures.page_input(db, capture).body != body_of(number, day, plan.design):
                    wrong.append(f"page {number}, day {day}: other bytes than were served")
            expected.update((page.name, *alert) for alert in expected_alerts(plans))
        for number, plans in enumerate(world.spiders):
            expected.update((f"town{number}", *alert) for alert in soak_spiders.expected_alerts(plans))
        breaks = [incident for incident in incidents.listed(db) if incident.kind == incidents.WRAPPER]
        wrong += [f"incident {incident.id} got no patch" for incident in breaks if not incident.evidence.findings.diff]
        print(f"Spiders: {len(breaks)} breaks, {world.deploys} deploys, {world.searches_killed} searches killed")
        queued = {row.alert_id for one in incidents.listed(db) for row in outbox.of_incident(db, one.id)}
        wrong += [f"alert {row.alert_id} is still waiting" for row in outbox.waiting(db)]
        print(f"Captures of pages: {captured:,} stored, {len(world.plans) * len(world.rounds):,} expected")
    for alert in world.alerts.values():
        incident = alert.get("incident") or {"page": None, "kind": "", "noticed_at": alert["sent_at"]}
        day = (datetime.fromisoformat(incident["noticed_at"]) - START).days
        name = incident["subject"] if incident["kind"] == "wrapper" else (incident["page"] or {}).get("name")
        if alert["event"] != "patched":  # It follows only an alert that had to go without its patch.
            received[name, incident["kind"], alert["event"], day] += 1
    print(f"Alerts: {received.total():,} received, {expected.total():,} expected; {world.repeats} repeats after kills")
    wrong += [f"alert not received: {alert}" for alert in (*(expected - received), *(queued - world.alerts.keys()))]
    wrong += [f"alert not expected: {alert}" for alert in received - expected]
    wrong += [f"alert not received by the slow channel: {alert}" for alert in queued - world.slowly_taken]
    return wrong + integrity.check_file(home.store)


def print_trends(measured: dict[int, tuple[float, ...]], days: int) -> None:
    """Time from the first tenth to the last, and memory likewise within the life of the last process."""
    width = max(days // 10, 2)
    names = {"s": 1, "s of the daemon's CPU": 1, "MB": days // 3 + 1, "open descriptors": days // 3 + 1}
    for column, (name, first) in enumerate(names.items()):
        values = [row[column] for day, row in measured.items() if day >= first]
        early, late = median(values[:width]), median(values[-width:])
        print(f"A round: {early:.2f} {name} from day {first}, {late:.2f} at the end; ratio {late / early:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in (("--days", 365), ("--pages", 200), ("--spiders", 4), ("--seed", 1)):
        parser.add_argument(name, type=int, default=default)
    parser.add_argument("--scrapy", type=Path, required=True, help="An interpreter that has Scrapy.")
    parser.add_argument("--daemon", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.daemon:
        return be_the_daemon(options.daemon)
    if options.days < 3 or min(options.pages, options.spiders) < 1:
        parser.error("Give at least 3 days, 1 page and 1 spider.")
    random, began = Random(options.seed), time.perf_counter()
    spiders = [soak_spiders.plan_spider(random, options.days) for _ in range(options.spiders)]
    world = World([plan_page(random, options.days) for _ in range(options.pages)], spiders)
    with tempfile.TemporaryDirectory(prefix="domdrift-soak-") as folder:
        (path := Path(folder, "home")).mkdir()
        (path / SETTINGS_FILE).write_text(SETTINGS.format(world.origins[0]))
        with Home(path, SimulatedClock(START)) as home:
            for number in range(options.pages):
                add_page(
                    home.store,
                    home.clock,
                    replace(draft_page(f"{world.origins[number % HOSTS]}/{number}"), name=str(number)),
                )
        world.deploy(project := path.with_name("current"))
        file, python = path.with_name("towns.yaml"), options.scrapy.absolute()
        run_domdrift(path, "wrapper", "add", file, "--scrapy", project, "--python", python)
        measured, kills = soak(path, world, options.days, random)
        print(f"{options.days} days of {options.pages} pages, {kills} kills, in {time.perf_counter() - began:.0f} s")
        with Home(path) as home:
            wrong = account(home, world)
    wrong += [f"day {day}: no heartbeat" for day in sorted(measured.keys() - world.beats)]
    print_trends(measured, options.days)
    print("\n".join(wrong[:50]) or "Every capture and alert is accounted for.")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
