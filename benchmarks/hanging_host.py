"""Whether a host with 500 hanging pages holds up the others, in a real daemon and in real time.

python benchmarks/hanging_host.py [SECONDS]
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path

HANGING, OTHER_HOSTS, PERIOD, TIMEOUT, CONFIRM_AFTER, MOST_DELAY = 500, 8, 6, 4, 8, 5
SETTINGS = """
schedule = {{check = "{period}s"}}
fetch = {{timeout = {timeout}}}
alerts = {{confirm_after = {confirm_after}, webhooks = [{{url = "{hook}", secret = "bench"}}]}}
web = {{enabled = false}}
"""
PAGE = b"<!doctype html><title>Shop</title><main><p>Desk lamps of brass, with linen shades.</p></main>"

asked: dict[str, list[float]] = defaultdict(list)
alerts: list[tuple[float, dict]] = []


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        kind = self.path.split("/")[1]
        asked[self.path if kind == "other" else kind].append(time.monotonic())
        if kind == "hanging":
            time.sleep(2 * TIMEOUT)
        self._send(b"" if kind == "robots.txt" else PAGE)

    def do_POST(self) -> None:
        alerts.append((time.monotonic(), json.loads(self.rfile.read(int(self.headers["content-length"])))))
        self._send(b"")

    def _send(self, body: bytes) -> None:
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + body)


def serve(number: int) -> str:
    server = ThreadingHTTPServer((f"127.0.0.{number}", 0), Handler)
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.{number}:{server.server_port}"


def main(seconds: int = 60) -> bool:
    hook, hanging, *others = map(serve, range(1, OTHER_HOSTS + 3))
    urls = [f"{hanging}/hanging/{n}" for n in range(HANGING)] + [f"{one}/other/{n}" for n, one in enumerate(others)]
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    with tempfile.TemporaryDirectory() as folder:
        chosen = {"period": PERIOD, "timeout": TIMEOUT, "confirm_after": CONFIRM_AFTER, "hook": hook}
        Path(folder, "domdrift.toml").write_text(SETTINGS.format(**chosen))
        command = [sys.executable, "-m", "monitor.cli", "--home", folder]
        subprocess.run([*command, "add", *urls], check=True, capture_output=True)
        with subprocess.Popen([*command, "run"], env=environment, stderr=subprocess.DEVNULL) as daemon:
            time.sleep(seconds)
            daemon.terminate()
    began, visits = asked["hanging"][0], [times for path, times in asked.items() if path.startswith("/other")]
    delays = [times[0] - began for times in visits] + [b - a - PERIOD for times in visits for a, b in pairwise(times)]
    told, allowed = alerts[0][0] - began if alerts else float("inf"), CONFIRM_AFTER + 3 * TIMEOUT
    print(f"Other hosts: {len(delays)} checks, the latest {max(delays):.1f} s after it was due (at most {MOST_DELAY})")
    print(f"Hanging: {len(asked['hanging'])} requests, {len(alerts)} alert after {told:.1f} s (at most {allowed})")
    return len(visits) < OTHER_HOSTS or max(delays) > MOST_DELAY or told > allowed or len(alerts) != 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
