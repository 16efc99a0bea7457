"""One round of changed pages on loopback, beside urlwatch with its default settings. Linux only.

    python benchmarks/round.py [HISTORIES_DIR] [--pages N] [--rounds N] [--urlwatch PROGRAM]

HISTORIES_DIR has a folder, or a .tar.xz, of dated captures for each page; by default the demo's sites are served. Each
watched page is a run of consecutive captures, and the last round is the one that is measured, with all its processes.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import astuple, dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from monitor.demo.sites import SITES

HOSTS = 20
TURNS = 5  # A shared machine's speed wanders, so the programs take turns, and medians are shown.
LARGEST = 1_000_000  # A few huge pages would be most of the round.
HTML5LIB_SHARE = 20  # It is run on one page in this many, and scaled up.
FLOOR = """
import hashlib, sys, requests, turbohtml
for url in open(sys.argv[1]).read().split():
    body = requests.get(url).content
    hashlib.sha256(body).digest(), turbohtml.parse(body, scripting=True, positions=False)
"""


@dataclass
class Cost:
    cpu: float
    wall: float
    memory: int
    stored: int


def histories(folder):
    if folder is None:
        return [[site.page(day).encode() for day in range(150)] for site in SITES]
    found = [
        [file.read_bytes() for file in sorted(page.iterdir())] for page in sorted(folder.iterdir()) if page.is_dir()
    ]
    for archive in sorted(folder.glob("*.tar.xz")):
        with tarfile.open(archive) as tar:
            found.append([body for _, body in sorted((m.name, tar.extractfile(m).read()) for m in tar if m.isfile())])
    return found


def stories(folder, number, days=3):
    """For each page, its bodies on so many days. The histories take turns."""
    usable = ([body for body in history if 1_000 < len(body) < LARGEST] for history in histories(folder))
    changing = ([a for a, b in zip(bodies, [b"", *bodies], strict=False) if a != b] for bodies in usable)
    kept = [bodies for bodies in changing if len(bodies) > days]
    chosen = ((kept[n % len(kept)], n // len(kept)) for n in range(number))
    return [bodies[(start := 3 * turn % (len(bodies) - days)) : start + days] for bodies, turn in chosen]


def serve(pages, state):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            number = self.path[1:]
            # The comment keeps equal bodies of different pages from being stored or parsed once.
            body = pages[int(number)][state["day"]] + f"<!-- {number} -->".encode() if number.isdigit() else b""
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    ThreadingHTTPServer.request_queue_size = 128
    servers = [ThreadingHTTPServer((f"127.0.0.{host + 1}", 0), Handler) for host in range(HOSTS)]
    for server in servers:
        threading.Thread(target=server.serve_forever, daemon=True).start()
    return ["http://{}:{}/{}".format(*servers[n % HOSTS].server_address, n) for n in range(len(pages))]


def memory_of(pid):
    """Of the process and its descendants, with shared pages split among them."""
    with suppress(OSError, IndexError):
        own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) * 1024
        tasks = Path(f"/proc/{pid}/task").iterdir()
        return own + sum(memory_of(child) for task in tasks for child in (task / "children").read_text().split())
    return 0


def measure(command, folder):
    def size():
        return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())

    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is compiled; a checkout must be let to be.
    before, began, peak = size(), time.monotonic(), 0
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=env | {"HOME": folder}
    )
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max(peak, memory_of(process.pid))
        time.sleep(0.1)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode > 1:
        sys.exit(f"{command[0]} exited with {process.returncode}")
    return Cost(ended[2].ru_utime + ended[2].ru_stime, time.monotonic() - began, peak, size() - before)


def domdrift(folder, urls, analysis=""):
    folder.mkdir()
    (folder / "domdrift.toml").write_text(f"[fetch]\nhost_delay = 0\n[analysis]\n{analysis}\n")
    (folder / "urls.txt").write_text("\n".join(urls))
    command = [sys.executable, "-m", "monitor.cli", "--home", folder]
    subprocess.run([*command, "add", "--from", folder / "urls.txt"], check=True, capture_output=True)
    return [*command, "check"]


def urlwatch(folder, urls, program):
    folder.mkdir()
    (folder / "urls.yaml").write_text("---\n".join(f"url: {url}\n" for url in urls))
    return [program, "--urls", folder / "urls.yaml", "--cache", folder / "cache.db", "--config", folder / "config.yaml"]


def again(command, folder):
    """The cost of a round that leaves the folder as it was."""
    kept = shutil.copytree(folder, folder.with_suffix(".kept"))
    os.sync()
    cost = measure(command, folder)
    shutil.rmtree(folder)
    kept.rename(folder)
    return cost


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("histories", type=Path, nargs="?")
    parser.add_argument("--pages", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3, help="With 17, chains of deltas have their mean length.")
    parser.add_argument("--urlwatch", default=shutil.which("urlwatch"))
    arguments = parser.parse_args()
    pages, state = stories(arguments.histories, arguments.pages, arguments.rounds), {"day": 0}
    urls = serve(pages, state)
    few = urls[: len(urls) // HTML5LIB_SHARE + 1]
    with tempfile.TemporaryDirectory() as scratch:
        at = {name: Path(scratch) / name for name in ("urlwatch", "domdrift", "2 workers", "html5lib", "floor")}
        commands = {"urlwatch": urlwatch(at["urlwatch"], urls, arguments.urlwatch)} if arguments.urlwatch else {}
        commands["domdrift"] = domdrift(at["domdrift"], urls)
        commands["2 workers"] = domdrift(at["2 workers"], urls, "workers = 2")  # The default from three cores up.
        commands["html5lib"] = domdrift(at["html5lib"], few, 'parser = "html5lib"')
        for state["day"] in range(arguments.rounds - 1):
            for name, command in commands.items():
                if name != "urlwatch" or state["day"] == arguments.rounds - 2:  # It looks one round back only.
                    measure(command, at[name])
        state["day"] += 1
        at["floor"].mkdir()
        commands["floor"] = [sys.executable, "-c", FLOOR, at["domdrift"] / "urls.txt"]
        turns = [{name: again(command, at[name]) for name, command in commands.items()} for _ in range(TURNS)]
    costs = {name: Cost(*map(median, zip(*(astuple(turn[name]) for turn in turns), strict=True))) for name in commands}
    slow, scale = costs["html5lib"], len(urls) / len(few)
    costs["html5lib"] = Cost(slow.cpu * scale, slow.wall * scale, slow.memory, slow.stored * scale)
    print(
        f"{len(pages):,} changed pages of {sum(len(page[-1]) for page in pages) / len(pages) / 1000:.0f} kB on average"
    )
    base = next(iter(costs.values()))
    print(f"{'':10}{'CPU a page':>20}{'wall':>20}{'peak memory':>20}{'stored':>20}")
    for name, cost in costs.items():
        shown = (
            f"{cost.cpu / len(pages) * 1000:.1f} ms",
            f"{cost.wall:.1f} s",
            f"{cost.memory / 1e6:.0f} MB",
            f"{cost.stored / 1e6:.1f} MB",
        )
        ratios = (own / (other or 1) for own, other in zip(vars(cost).values(), vars(base).values(), strict=True))
        print(
            f"{name:10}" + "".join(f"{f'{text} ({ratio:.2f})':>20}" for text, ratio in zip(shown, ratios, strict=True))
        )
    if arguments.urlwatch:
        print(
            "CPU against urlwatch in each turn:",
            *(f"{turn['domdrift'].cpu / turn['urlwatch'].cpu:.2f}" for turn in turns),
        )


if __name__ == "__main__":
    main()
