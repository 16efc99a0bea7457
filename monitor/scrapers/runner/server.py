"""Imports the scraper once, and forks for each run, so that no run sees what another left behind."""

from __future__ import annotations

import gc
import importlib
import json
import os
import resource
import select
import signal
import sys
from contextlib import suppress
from typing import Any, NoReturn

from . import transports
from .channel import Channel, Message
from .connections import stop_connections
from .failures import failure_of
from .functions import Function
from .results import Results
from .scrapy_project import ScrapyProject
from .source_modules import SourceModules
from .spiders import Spider


class Server:
    def __init__(self, options: Message) -> None:
        self._channel = Channel(options["channel"])
        self._source = SourceModules(options["source"])
        self._kind = options["kind"]
        self._loaded: dict[str, Any] = {}
        self._tracer: Any = None
        self._project: ScrapyProject | None = None
        self._network = options["network"]
        if not options["network"]:
            stop_connections()
        transports.install()
        if options["tracing"]:
            self._tracer = importlib.import_module(".tracer", __package__)
            self._tracer.install(options["source"])
        self._source.install()

    def serve(self) -> NoReturn:
        while message := self._channel.receive():
            self._channel.send(self._load(message) if message["do"] == "load" else self._fork(message))
        _end_group()

    def _load(self, message: Message) -> Message:
        if message["reload"]:
            self._loaded, self._project = {}, None
            self._source.forget()
        try:
            if (target := message["target"]) not in self._loaded:
                self._loaded[target] = self._scraper(target)
        except BaseException as error:  # noqa: BLE001
            return {"failure": failure_of(error, self._source, "setup")}
        self._source.prepare(message["imported"])
        return {"failure": None, "spiders": sorted(self._project.spiders) if self._project else []}

    def _scraper(self, target: str) -> Function | Spider | None:
        if self._kind != "scrapy":
            return Function(target)
        self._project = self._project or ScrapyProject()
        return Spider(self._project, target) if target else None

    def _fork(self, message: Message) -> Message:
        ended, alive = os.pipe()
        if (child := os.fork()) == 0:
            try:
                gc.freeze()  # The collector would touch, and so copy, every page of the parent's memory.
                os.setpgid(0, 0)
                self._channel.send({"output": self._run(message)})
            finally:
                os._exit(0)
        os.close(alive)
        events = select.poll()
        events.register(ended, select.POLLHUP)
        events.register(self._channel.descriptor, select.POLLHUP)
        while True:
            # A process that the scraper forked may hold the pipe open, so the child is also looked at now and then.
            closed = dict(events.poll(200))
            if self._channel.descriptor in closed:
                os.killpg(child, signal.SIGKILL)
                _end_group()
            found, status = os.waitpid(child, 0 if closed else os.WNOHANG)
            if found:
                break
        os.close(ended)
        with suppress(OSError):
            os.killpg(child, signal.SIGKILL)
        return {"ended": os.waitstatus_to_exitcode(status), "size": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}

    def _run(self, message: Message) -> Message:
        results, failure, before = Results(), None, set(sys.modules)
        tracing, about, scraper = [], None, self._loaded[message["target"]]

        def begin() -> None:
            if message["trace"]:
                self._tracer.start()
                tracing.append(True)

        try:
            if message["do"] == "describe":
                about = scraper.describe()
            elif self._kind == "scrapy":
                scraper.run(message["input"], results, begin)
            else:
                with transports.Answers(self._channel.ask, results, self._network):
                    scraper.run(message["input"], results, begin)
        except BaseException as error:  # noqa: BLE001
            failure = failure_of(error, self._source)
        return {
            "items": results.items,
            "requests": results.requests,
            "failure": failure,
            "about": about,
            "imported": self._source.imported_since(before),
            "trace": self._tracer.stop() if tracing else None,
        }


def _end_group() -> NoReturn:
    """domdrift has gone, so nobody else will end what the scraper started."""
    os.killpg(0, signal.SIGKILL)
    os._exit(1)


def main() -> None:
    server = Server(json.loads(sys.argv.pop()))
    # Until here, standard error has told domdrift why the interpreter cannot run us.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    server.serve()
