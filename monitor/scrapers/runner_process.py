"""Runs a scraper on captures, in a process of its own under the user's interpreter."""

import json
import os
import selectors
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from analysis.items.output import FailureKind, ScraperOutput, ScraperRequest
from monitor.base.clock import Clock
from monitor.scrapers import process_limits as limited
from monitor.scrapers.command_run import run_command
from monitor.scrapers.interpreters import find_python
from monitor.scrapers.process_limits import ScraperError
from monitor.scrapers.runner.results import MOST_BYTES, TOO_MUCH
from monitor.scrapers.runner_messages import Message, input_message, read_failure, read_request, response_message
from monitor.scrapers.sandbox.sandbox import Edited, Sandbox, stop
from monitor.scrapers.scraper import Scraper, ScraperInput, ScraperKind, ScraperResponse
from monitor.scrapers.source_folder import Source
from monitor.scrapers.trace_reader import read_trace

_START_FILE = Path(__file__).parent / "runner" / "__main__.py"
_LEAST_IMPORT_SECONDS = 60
_LONGEST_LINE = 4 * MOST_BYTES  # The items, and a trace.


class Description(NamedTuple):
    start_requests: list[ScraperRequest]  # A spider's, or the first request of a function that has its own URL.
    callbacks: list[str]


class Runner:
    """Whatever the scraper does, `run` gives an output, and the next run starts afresh. For one thread at a time."""

    def __init__(self, scraper: Scraper, source: Source, tracing: bool = False, *, is_trial: bool = False) -> None:
        self.scraper = scraper
        self.sandbox = Sandbox(scraper, is_trial=is_trial)
        self.sandbox.use(source)
        self.source = source
        self.size = 0  # The megabytes that its process has grown to.
        self._tracing = tracing
        self._process: _Process | None = None
        self._edited = False
        self._imported: list[Any] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()

    def remove(self) -> None:
        self.close()
        self.sandbox.remove()

    def close(self) -> None:
        if process := self._process:
            self._process, self.size = None, 0
            process.stop()

    def edit(self, edited: Edited) -> None:
        """The next run imports the source folder's modules again, with these edits, but not the libraries."""
        self.sandbox.use(self.source, edited)
        self._edited = True

    def run(
        self, input: ScraperInput, trace: bool = False, *, target: str | None = None, clock: Clock | None = None
    ) -> ScraperOutput:
        """`target` names another function or spider of the same project. `clock` says when the daemon is stopping."""
        if self.scraper.kind is ScraperKind.COMMAND:
            return run_command(self.scraper, self.sandbox, input.response, clock)
        if trace and not self._tracing:
            self.close()
            self._tracing = True
        target = self.scraper.target if target is None else target
        message = {"do": "run", "target": target, "trace": trace, "input": input_message(input, self.scraper.kind)}
        try:
            output = self._call(message, input, clock)
        except ScraperError as error:
            return ScraperOutput(failure=error.failure)
        failure = read_failure(output["failure"], self.scraper, self.sandbox).failure if output["failure"] else None
        requests, traced = [read_request(one) for one in output["requests"]], output["trace"]
        return ScraperOutput(output["items"], requests, failure, read_trace(traced) if traced else None)

    def spiders(self, target: str, clock: Clock | None = None) -> list[str]:
        """Of a Scrapy project, whether or not they can be used. Raises ScraperError if the scraper does not import."""
        return list(self._load(target, clock)["spiders"])

    def describe(self, target: str, clock: Clock | None = None) -> Description:
        """Raises ScraperError if it cannot be used."""
        output = self._call({"do": "describe", "target": target}, None, clock)
        if output["failure"]:
            raise read_failure(output["failure"], self.scraper, self.sandbox)
        about = output["about"]
        requests = list(map(read_request, about.get("requests", ())))
        if about.get("has_own_url"):
            nothing = ScraperInput(ScraperResponse(ScraperRequest(""), b""))
            requests = self.run(nothing, target=target, clock=clock).requests[:1]
        return Description(requests, about.get("callbacks", []))

    def _call(self, message: Message, input: ScraperInput | None = None, clock: Clock | None = None) -> Message:
        """Has a fork of the runner act on the message. Raises ScraperError if it gives nothing."""
        self._load(message["target"], clock)
        assert self._process is not None
        try:
            output, ended = self._exchange(self._process, message, input, clock)
        except BaseException:
            self.close()
            raise
        self.size = ended["size"] // 1024
        if not self.sandbox.throw_away_writes():
            self.close()
        if output is None:
            raise ScraperError(FailureKind.EXCEPTION, f"{limited.how_it_ended(ended['ended'])} before it had finished")
        self._imported = output["imported"]
        return output

    def _exchange(
        self, process: "_Process", message: Message, input: ScraperInput | None, clock: Clock | None
    ) -> tuple[Message | None, Message]:
        deadline, output = time.monotonic() + self.scraper.timeout, None
        try:
            process.send(message, deadline)
            while "ended" not in (said := process.receive(deadline, clock)):
                if "ask" in said:
                    asked_at = time.monotonic()
                    answer = input.response_to(read_request(said["ask"])) if input else None
                    deadline += time.monotonic() - asked_at
                    process.send({"response": answer and response_message(answer)}, deadline)
                output = said.get("output", output)
        except TimeoutError:
            raise limited.out_of_time(self.scraper) from None
        except EOFError as error:
            raise ScraperError(FailureKind.EXCEPTION, str(error)) from None
        return output, said

    def _load(self, target: str, clock: Clock | None) -> Message:
        if self.sandbox.is_outdated:
            self.close()
        was_used, edited = self._process is not None, self._edited
        process = self._process = self._process or _Process(self.scraper, self.sandbox, self._tracing)
        message = {"do": "load", "target": target, "reload": edited and was_used, "imported": self._imported}
        self._edited, self._imported = False, []
        seconds = max(self.scraper.timeout, _LEAST_IMPORT_SECONDS)
        try:
            process.send(message, deadline := time.monotonic() + seconds)
            said = process.receive(deadline, clock)
        except TimeoutError:
            self.close()
            raise ScraperError(FailureKind.SETUP, f"importing it took longer than {seconds:g} s") from None
        except EOFError as error:
            self.close()
            if was_used:  # It may have been killed while it was idle.
                return self._load(target, clock)
            raise ScraperError(FailureKind.SETUP, f"{process.python} could not import it: {error}") from None
        except BaseException:
            self.close()
            raise
        if said["failure"]:
            if edited and was_used:  # Some modules cannot be imported twice in one process.
                self.close()
                return self._load(target, clock)
            raise read_failure(said["failure"], self.scraper, self.sandbox)
        self.sandbox.keep_writes()
        return said


class _Process:
    def __init__(self, scraper: Scraper, sandbox: Sandbox, tracing: bool) -> None:
        self.python = (scraper.python or find_python(scraper.source)).absolute()
        self._unread = bytearray()
        if scraper.source.is_dir() and not os.access(self.python, os.X_OK):
            raise ScraperError(FailureKind.SETUP, f"the interpreter {self.python} is not on this machine")
        self._socket, theirs = socket.socketpair()
        options = {
            "channel": theirs.fileno(),
            "source": str(sandbox.folder),
            "kind": scraper.kind,
            "network": scraper.network,
            "tracing": tracing,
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
