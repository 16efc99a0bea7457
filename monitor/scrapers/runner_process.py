"""The runner's process, under the user's interpreter, and the lines of JSON that go to it and come from it."""

import json
import os
import selectors
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from analysis.items.output import FailureKind
from monitor.base.clock import Clock
from monitor.scrapers import process_limits as limited
from monitor.scrapers.interpreters import find_python
from monitor.scrapers.process_limits import ScraperError
from monitor.scrapers.runner.results import MOST_BYTES, TOO_MUCH
from monitor.scrapers.runner_messages import Message
from monitor.scrapers.sandbox.sandbox import Sandbox, stop
from monitor.scrapers.scraper import Scraper

_START_FILE = Path(__file__).parent / "runner" / "__main__.py"
_LONGEST_LINE = 4 * MOST_BYTES  # The items, and a trace.


class RunnerProcess:
    def __init__(self, scraper: Scraper, sandbox: Sandbox, tracing: bool) -> None:
        self.python = (scraper.python or find_python(scraper.source)).absolute()
        self._unread = bytearray()
        if not os.access(self.python, os.X_OK):
            raise ScraperError(FailureKind.SETUP, f"the interpreter {self.python} is not on this machine")
        self._socket, theirs = socket.socketpair()
        options = {
            "channel": theirs.fileno(),
            "source": str(sandbox.folder),
            "kind": scraper.kind,
            "network": scraper.network,
            "tracing": tracing,
            "settings": {name: value for name, value in scraper.settings if "{" not in value},
        }
        command = [str(self.python), str(_START_FILE), json.dumps(options)]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with theirs:
            try:
                self._popen = sandbox.start(command, {}, pass_fds=[theirs.fileno()], **streams)
            except ScraperError:
                self._socket.close()
                raise
        self._streams = selectors.DefaultSelector()
        self._streams.register(self._socket, selectors.EVENT_READ)

    def send(self, message: Message, deadline: float) -> None:
        self._socket.settimeout(max(deadline - time.monotonic(), 0.01))
        with suppress(ConnectionError):  # `receive` says why.
            self._socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self, deadline: float, clock: Clock | None) -> Message:
        """Raises EOFError if the process has ended."""
        while True:
            line = self._line(deadline, clock)
            with suppress(ValueError, RecursionError):  # A run that was killed leaves half a line.
                if isinstance(message := json.loads(line), dict):
                    return message

    def stop(self) -> None:
        stop(self._popen)
        with self._popen, self._socket, self._streams:
            pass

    def _line(self, deadline: float, clock: Clock | None) -> bytearray:
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            if (searched := len(self._unread)) > _LONGEST_LINE:
                raise ScraperError(FailureKind.LIMIT, TOO_MUCH)
            chunk = b""
            if limited.ready_streams(self._streams, deadline, clock):
                with suppress(ConnectionError):
                    chunk = self._socket.recv(1 << 20)
            elif self._popen.poll() is None:
                continue
            if not chunk:
                raise EOFError(self._last_words())
            self._unread += chunk
        line = self._unread[:end]
        del self._unread[: end + 1]
        return line

    def _last_words(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(1)
        stop(self._popen)
        assert self._popen.stderr is not None
        os.set_blocking(self._popen.stderr.fileno(), False)
        said = (self._popen.stderr.read(1 << 16) or b"").decode(errors="replace").strip().splitlines()
        return said[-1] if said else limited.how_it_ended(self._popen.wait())
