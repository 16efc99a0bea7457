"""A bad morning for a real daemon that watches 200 spiders, and how soon each spider's trouble is told.

    python -m benchmarks.fleet --scrapy PYTHON

30 spiders break on one line of their base class, 3 on lines of their own, one hangs, and 10 sites answer 403.
Each spider has a host of its own on loopback. It exits with 1 if anything is told late or not at all. Linux only.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.harness import environment, run_domdrift
from monitor.alerts.alert_queue import KIN_WAIT_SECONDS
from monitor.config.settings import AlertSettings

GROUPS = {"shared": 30, "own": 3, "hanging": 1, "refused": 10, "sound": 156}
TIMEOUT_SECONDS, CONFIRM_SECONDS, LONGEST_SECONDS = 10, 5, 900
DELIVERY_SECONDS = 5  # From the end of a wait to the channel.
MOST_RUNS_FOR_THE_PATCH = 200
# The daemon, with a line in a log for every run of a spider, whether live or on a recording.
COUNTING_DAEMON = """
import runpy, sys
from monitor.scrapers.scraper_runner import Runner

def counted(runner, log, *others, run=Runner._run, file=open(sys.argv.pop(1), "a", buffering=1)):
    print(log.scraper.target, file=file)
    return run(runner, log, *others)

Runner._run = counted
runpy.run_module("monitor.cli", run_name="__main__")
"""
PARSE = """
    def parse(self, response):
        while "Hanging" in response.text:
            time.sleep(1)
        yield {"name": response.css("h1::text").get(), "price": response.css("span.price::text").get()}
"""
SPIDER = """
import time
from towns.{module} import {base}

class Town({base}):
    name, start_urls = {name!r}, [{url!r}]
"""
PAGE = """<html><head><title>{name}</title></head><body><nav><a href="/">Home</a><a href="/about">About us</a></nav>
<main><h1>Permits in {name}</h1><p class="story">A permit is issued within a week, and is valid for one year. {note}</p>
<span class="{price}">£{fee}.50</span></main><footer><p class="legal">Open on weekdays.</p></footer></body></html>"""
SETTINGS = """
fetch = {{host_delay = 0, retries = 0}}
web = {{enabled = false}}
schedule = {{check = "{schedule}"}}
alerts = {{confirm_after = {confirm}, urls = ["json://{channel}/"]}}
"""


class World:
    """The sites and the alert channel."""

    def __init__(self):
        self.is_broken = False
        self.first_asked = {}  # When each spider's site was first asked after the break.
        self.messages = []  # Each with its time.
        names = [f"{group}{number:03}" for group, size in GROUPS.items() for number in range(size)]
        self.urls = {name: f"http://{self._serve(f'127.0.1.{number + 1}')}/{name}" for number, name in enumerate(names)}
        self.channel = self._serve("127.0.0.1")

    def _serve(self, address):
        server = ThreadingHTTPServer((address, 0), Handler)
        server.world = self
        threading.Thread(target=server.serve_forever, args=[60], daemon=True).start()
        return f"{address}:{server.server_port}"

    def told_at(self, name):
        return next((moment for moment, text in self.messages if name in text), None)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        world, name = self.server.world, self.path[1:]
        if name not in world.urls:
            return self._send(404)
        group = name[:-3] if world.is_broken else "sound"
        if world.is_broken:
            world.first_asked.setdefault(name, time.monotonic())
        if group == "refused":
            return self._send(403, "Forbidden")
        price, note = "cost" if group in ("shared", "own") else "price", "Hanging" if group == "hanging" else ""
        return self._send(200, PAGE.format(name=name, price=price, note=note, fee=int(name[-3:]) + 4))

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.world.messages.append((time.monotonic(), f"{message['title']}\n{message['message']}"))
        self._send(200)

    def _send(self, status, text=""):
        body = text.encode()
        headers = f"Content-Type: text/html; charset=utf-8\r\nContent-Length: {len(body)}"
        self.wfile.write(f"HTTP/1.0 {status} -\r\n{headers}\r\n\r\n".encode() + body)


def write_project(folder, world):
    """Write the spiders. All have a common ancestor, and those that will break on one line have a class below it."""
    (spiders := folder / "towns/spiders").mkdir(parents=True)
    (folder / "scrapy.cfg").write_text("[settings]\ndefault = towns.settings\n")
    (folder / "towns/settings.py").write_text('SPIDER_MODULES = ["towns.spiders"]\n')
    (folder / "towns/common.py").write_text("import scrapy\n\nclass Common(scrapy.Spider):\n    pass\n")
    for package in (folder / "towns", spiders):
        (package / "__init__.py").touch()
    for module in ("platform", "portal"):
        source = f"import time\nfrom towns.common import Common\n\nclass {module.title()}(Common):{PARSE}"
        (folder / f"towns/{module}.py").write_text(source)
    for name, url in world.urls.items():
        module = {"shared": "platform", "own": "common"}.get(name[:-3], "portal")
        source = SPIDER.format(module=module, base=module.title(), name=name, url=url)
        (spiders / f"{name}.py").write_text(source + (PARSE if module == "common" else ""))


def set_schedule(home, world, schedule):
    (home / "domdrift.toml").write_text(
        SETTINGS.format(schedule=schedule, confirm=CONFIRM_SECONDS, channel=world.channel)
    )


def listed(home, *command):
    line = [sys.executable, "-m", "monitor.cli", "--home", home, *command, "--format", "json"]
    return json.loads(subprocess.run(line, capture_output=True, env=environment()).stdout)


def watch_the_morning(home, world, log):
    """Make every spider due, and run the daemon until all have run and all troubles and patches are told."""
    minute = time.localtime(time.time() + 60)
    set_schedule(home, world, f"{minute.tm_min} {minute.tm_hour} * * *")
    world.is_broken = True
    troubled = [name for name in world.urls if not name.startswith("sound")]

    def is_over():
        patches = sum("span.cost::text" in text for _, text in world.messages)
        return len(world.first_asked) == len(world.urls) and all(map(world.told_at, troubled)) and patches > 3

    command = [sys.executable, "-c", COUNTING_DAEMON, log, "--home", home, "run"]
    with subprocess.Popen(command, env=environment(), stderr=subprocess.DEVNULL) as daemon:
        deadline = time.monotonic() + LONGEST_SECONDS
        while not is_over() and time.monotonic() < deadline:
            time.sleep(1)
        time.sleep(DELIVERY_SECONDS)
        daemon.terminate()


def account(home, world, log):
    """Print the times, and return what is wrong."""
    waits = {
        "shared": KIN_WAIT_SECONDS,
        "own": KIN_WAIT_SECONDS,
        # It is run a second time before anyone is told.
        "hanging": 2 * TIMEOUT_SECONDS + KIN_WAIT_SECONDS,
        "refused": CONFIRM_SECONDS + AlertSettings().group_wait,
    }
    wrong = [f"{name} was alerted" for name in world.urls if name.startswith("sound") and world.told_at(name)]
    began = min(world.first_asked.values())
    print(f"{len(world.first_asked)} spiders ran in {max(world.first_asked.values()) - began:.0f} s")
    for moment, text in world.messages:
        print(f"  {moment - began:4.0f} s  {text.splitlines()[0]}")
    for group, wait in waits.items():
        names = [name for name in world.urls if name.startswith(group)]
        wrong += [f"{name} was not alerted" for name in names if not world.told_at(name)]
        if delays := [world.told_at(name) - world.first_asked[name] for name in names if world.told_at(name)]:
            messages = len({world.told_at(name) for name in names})
            print(f"{group}: {len(delays)} told in {messages} messages, {min(delays):.0f} to {max(delays):.0f} s after")
            if max(delays) > wait + DELIVERY_SECONDS:
                wrong.append(f"{group}: told after {max(delays):.0f} s")
            if group == "shared" and messages > 1:
                wrong.append(f"the shared line made {messages} messages")
    incidents = [one for one in listed(home, "incidents") if one["subject"].startswith("shared")]
    patches = {listed(home, "incidents", str(one["id"]))["patch_id"] for one in incidents}
    runs = log.read_text().split()
    shared_runs = sum(name.startswith("shared") for name in runs)
    print(
        f"The shared line: {len(patches - {None})} patch, from {shared_runs} runs of its spiders and {len(runs)} in all"
    )
    if len(patches) != 1 or None in patches or not 0 < shared_runs <= MOST_RUNS_FOR_THE_PATCH:
        wrong.append("the shared line did not get one patch within its runs")
    return wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scrapy", type=Path, required=True, help="An interpreter that has Scrapy.")
    python, world = parser.parse_args().scrapy.absolute(), World()
    with tempfile.TemporaryDirectory(prefix="domdrift-fleet-") as folder:
        home, project, log = (Path(folder, name) for name in ("home", "project", "runs"))
        home.mkdir()
        write_project(project, world)
        set_schedule(home, world, "0 0 1 1 *")
        file = Path(folder, "towns.yaml")
        run_domdrift(home, "wrapper", "add", file, "--scrapy", project, "--python", python)
        file.write_text(f"{file.read_text()}timeout: {TIMEOUT_SECONDS}\n")
        if any(row["status"] != "ok" for row in listed(home, "wrapper", "list")):
            run_domdrift(home, "check")
        watch_the_morning(home, world, log)
        wrong = account(home, world, log)
    print("\n".join(wrong) or "Every trouble was told in time.")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
