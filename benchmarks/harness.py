"""What the benchmarks of rounds share: pages that change, servers on loopback, and a program's cost. Linux only."""

import os
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from monitor.demo.sites import SITES

HOSTS = 20
LARGEST = 1_000_000  # A few huge pages would be most of the round.
HTML_SITES = [site for site in SITES if "html" in site.media_type]


@dataclass
class Cost:
    cpu: float
    wall: float
    memory: int
    stored: int


def demo_histories(times=1):
    """Return the bodies of each of the demo's sites, with each page's content repeated so many times."""

    def enlarged(page):
        start, end = page.index(">", page.index("<body")) + 1, page.rindex("</body>")
        return (page[:start] + page[start:end] * times + page[end:]).encode()

    return [[enlarged(site.page(day)) for day in range(150)] for site in HTML_SITES]


def histories(folder):
    if folder is None:
        return demo_histories()
    pages = [
        [file.read_bytes() for file in sorted(page.iterdir())] for page in sorted(folder.iterdir()) if page.is_dir()
    ]
    for archive in sorted(folder.glob("*.tar.xz")):
        with tarfile.open(archive) as tar:
            pages.append([body for _, body in sorted((m.name, tar.extractfile(m).read()) for m in tar if m.isfile())])
    return pages


def stories(sources, number, days=3):
    """Return, for each page, its bodies on so many days. The histories take turns."""
    usable = ([body for body in history if 1_000 < len(body) < LARGEST] for history in sources)
    changing = ([a for a, b in zip(bodies, [b"", *bodies], strict=False) if a != b] for bodies in usable)
    kept = [bodies for bodies in changing if len(bodies) > days]
    chosen = ((kept[n % len(kept)], n // len(kept)) for n in range(number))
    return [bodies[(start := 3 * turn % (len(bodies) - days)) : start + days] for bodies, turn in chosen]


def serve(pages, state, tls=None):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"  # It keeps connections open, as real servers do.
        disable_nagle_algorithm = True

        def do_GET(self):
            number = self.path[1:]
            # The comment keeps equal bodies of different pages from being stored or parsed once.
            body = pages[int(number)][state["day"]] + f"<!-- {number} -->".encode() if number.isdigit() else b""
            if body and "served" in state:
                state["served"].add(number)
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
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
    return [
        "{}://{}:{}/{}".format("https" if tls else "http", *servers[n % HOSTS].server_address, n)
        for n in range(len(pages))
    ]


def memory_of(pid):
    """Return the memory of the process and its descendants, with shared pages split. Runners are left out."""
    with suppress(OSError, IndexError):
        if b"/runner/" not in Path(f"/proc/{pid}/cmdline").read_bytes():
            own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) * 1024
            tasks = Path(f"/proc/{pid}/task").iterdir()
            return own + sum(memory_of(child) for task in tasks for child in (task / "children").read_text().split())
    return 0


def environment():
    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is compiled; a checkout must be let to be.
    return env


def measure(command, folder, is_done=None):
    """Return the cost of a command. One that does not end by itself is stopped once `is_done()` holds."""

    def size():
        return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())

    before, began, peak = size(), time.monotonic(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, env=environment() | {"HOME": folder}, **quiet)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max(peak, memory_of(process.pid))
        if is_done and is_done():
            os.kill(process.pid, signal.SIGTERM)
            is_done = None
        time.sleep(0.2)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode not in (0, 1):
        sys.exit(f"{command[0]} exited with {process.returncode}")
    return Cost(ended[2].ru_utime + ended[2].ru_stime, time.monotonic() - began, peak, size() - before)


def again(command, folder, measure):
    """Return the cost of a round that leaves the folder as it was."""
    kept = shutil.copytree(folder, folder.with_suffix(".kept"))
    os.sync()
    cost = measure(command, folder)
    shutil.rmtree(folder)
    kept.rename(folder)
    return cost


def run_domdrift(folder, *arguments):
    command = [sys.executable, "-m", "monitor.cli", "--home", folder, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=environment())
    if done.returncode > 1:
        sys.exit(done.stderr)


def domdrift(folder, urls, analysis=""):
    """Make a home, and return the command for a round."""
    folder.mkdir()
    (folder / "domdrift.toml").write_text(f"[fetch]\nhost_delay = 0\n[analysis]\n{analysis}\n")
    if urls:
        (folder / "urls.txt").write_text("\n".join(urls))
        run_domdrift(folder, "add", "--from", folder / "urls.txt")
    return [sys.executable, "-m", "monitor.cli", "--home", folder, "check"]
