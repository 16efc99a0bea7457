"""Imports the scraper once, and forks for each run, so that no run sees what another left behind."""

from __future__ import annotations

import gc
import importlib
import json
import os
import random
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
from .moved_clock import MovedClock
from .results import Run
from .scrapy_project import ScrapyProject
from .source_modules import SourceModules
from .spider_run import Spider, warm_up


class Server:
    def __init__(self, options: Message) -> None:
        self._channel = Channel(options["channel"])
        self._source = SourceModules(options["source"])
        self._kind = options["kind"]
        self._loaded: dict[str, Any] = {}
        self._tracer: Any = None
        self._project: ScrapyProject | None = None
        self._network = options["network"]
        self._settings = options["settings"]
        self._clock = MovedClock(self._source.holds)
        self._clock.install()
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
        self._clock.set(message["time"], message["zone"], is_importing=True)
        if reloads := self._clock.has_outdated_the_import() or message["reload"]:
            self._loaded, self._project = {}, None
            self._source.forget()
        before = len(sys.modules), bool(self._project or self._loaded)
        try:
            if (target := message["target"]) not in self._loaded:
                self._loaded[target] = self._scraper(target)
        except BaseException as error:  # noqa: BLE001
            return {"failure": failure_of(error, self._source, "setup"), "has_reloaded": reloads}
        has_imported = before != (len(sys.modules), True)
        self._source.prepare(message["imported"])
        spiders = (
            {name: self._source.files_of(kind) for name, kind in self._project.spiders.items()}
            if self._project and not target
            else {}
        )
        return {"failure": None, "spiders": spiders, "has_imported": has_imported}

    def _scraper(self, target: str) -> Function | Spider | None:
        if self._kind != "scrapy":
            return Function(target)
        if self._project is None:
            self._project = ScrapyProject(self._settings)
            warm_up()
        return Spider(self._project, target) if target else None

    def _fork(self, message: Message) -> Message:
        ended, alive = os.pipe()
        if (child := os.fork()) == 0:
            try:
                gc.freeze()  # The collector would touch, and so copy, every page of the parent's memory.
                os.setpgid(0, 0)
                self._run(message)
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

    def _run(self, message: Message) -> NoReturn:
        run, scraper = Run(self._channel, self._source, self._tracer, self._network), self._loaded[message["target"]]
        self._clock.set(message["time"], message["zone"])
        random.seed(int(message["time"]))
        try:
            if message["do"] == "describe":
                run.finish(about={**scraper.describe(), "files": self._source.files_of(scraper.code)})
            scraper.run(message, run)
        except BaseException as error:  # noqa: BLE001
            run.finish(error)
        run.finish()


def _end_group() -> NoReturn:
    """domdrift has gone, so nobody else will end what the scraper started."""
    os.killpg(0, signal.SIGKILL)
    os._exit(1)


def main() -> None:
    server = Server(json.loads(sys.argv.pop()))
    # Until here, standard error has told domdrift why the interpreter cannot run us.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    server.serve()
