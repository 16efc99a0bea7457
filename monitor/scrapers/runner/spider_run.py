"""Crawls with Scrapy's own engine and the project's settings, less all that writes, listens or reports."""

from __future__ import annotations

import inspect
import sys
from contextlib import suppress
from typing import Any

from . import transports
from .channel import Message
from .failures import RunError
from .results import Run
from .scrapy_project import ScrapyProject

# Above a spider's own settings, and below those that the user gives with -s.
_OVER_THE_PROJECT = 35
_OVER_ALL = 50
_INNERMOST = 1_000_000
_ASYNCIO_REACTOR = "twisted.internet.asyncioreactor.AsyncioSelectorReactor"
_TURNED_OFF: dict[str, Any] = {
    "ITEM_PIPELINES": {},
    "EXTENSIONS": {},
    "EXTENSIONS_BASE": {"scrapy.extensions.corestats.CoreStats": 0},
    "STATS_CLASS": "scrapy.statscollectors.MemoryStatsCollector",
    "HTTPCACHE_ENABLED": False,
    "JOBDIR": None,
    "LOG_ENABLED": False,
    "LOG_FILE": None,
    "LOG_LEVEL": "ERROR",
    "LOG_STDOUT": False,
    "LOG_VERSIONS": [],  # They are read from the disk even if nothing is logged.
    "SPIDER_LOADER_CLASS": "scrapy.spiderloader.SpiderLoader",
}


class Spider:
    def __init__(self, project: ScrapyProject, name: str) -> None:
        self._project, self.code = project, project.spider_class(name)

    def describe(self) -> Message:
        from .spider_steps import rule_name

        rules = [rule_name(rule, number) for number, rule in enumerate(getattr(self.code, "rules", ()))]
        methods = [name for name, method in inspect.getmembers(self.code, inspect.isfunction) if _is_callback(method)]
        return {"callbacks": list(dict.fromkeys(rules + methods))}

    def run(self, given: Message, run: Run) -> None:
        """Crawl, and end the run as soon as the spider is idle, so that nothing is done that it does on closing."""
        from .spider_steps import Steps

        transports.answer_through(run, is_in_a_crawl=True)
        settings = self._project.settings
        settings.setdict(given["settings"], "cmdline")
        settings.setdict(_TURNED_OFF, _OVER_THE_PROJECT)
        settings.set("SPIDER_MODULES", [], _OVER_ALL)
        if "twisted.internet.reactor" in sys.modules:  # The project installed one as it was imported.
            settings.set("TWISTED_REACTOR", None, _OVER_ALL)
        _before_components_are_made(lambda final: _add_our_components(final, run.network))
        steps = Steps.current = Steps(run, given["entry"])
        try:
            process = _process_class(settings)(settings)
            crawler = process.create_crawler(self.code)
            steps.follow(crawler)
            crawl = process.crawl(crawler, **given["arguments"])
        except Exception as error:
            raise not_started(error) from error
        if hasattr(crawl, "addErrback"):
            crawl.addErrback(lambda failure: run.finish(not_started(failure.value)))
        else:
            crawl.add_done_callback(lambda task: task.exception() and run.finish(not_started(task.exception())))
        process.start(install_signal_handlers=False)


def not_started(error: BaseException) -> RunError:
    refusal = RunError("setup", f"it does not start: {type(error).__name__}: {error}")
    refusal.__cause__ = error
    return refusal


def _process_class(settings: Any) -> Any:
    """Return the class that `scrapy crawl` would use."""
    from scrapy import crawler

    is_asyncio = settings["TWISTED_REACTOR"] == _ASYNCIO_REACTOR and not settings.getbool("FORCE_CRAWLER_PROCESS")
    if is_asyncio or not settings.getbool("TWISTED_REACTOR_ENABLED", True):
        return getattr(crawler, "AsyncCrawlerProcess", crawler.CrawlerProcess)
    return crawler.CrawlerProcess


def _before_components_are_made(change: Any) -> None:
    """Call `change` on the settings once the spider and the add-ons have had their say, as the extensions are made."""
    from scrapy.extension import ExtensionManager

    usual = ExtensionManager.from_crawler

    def from_crawler(crawler: Any) -> Any:
        change(crawler.settings)
        return usual(crawler)

    ExtensionManager.from_crawler = from_crawler


def _add_our_components(settings: Any, network: bool) -> None:
    from . import spider_components as ours

    for name, value in _TURNED_OFF.items():
        # An add-on changes a dictionary in place, whatever its priority.
        if (settings.getpriority(name) or 0) <= _OVER_THE_PROJECT:
            settings.set(name, value, _OVER_THE_PROJECT)
    settings.set("SCHEDULER", ours.Scheduler, _OVER_ALL)
    for name, component in (("DOWNLOADER_MIDDLEWARES", ours.Downloads), ("SPIDER_MIDDLEWARES", ours.Callbacks)):
        theirs = settings.getdict(name)
        theirs = {path: order for path, order in theirs.items() if "PushMiddleware" not in str(path)}
        settings.set(name, {**theirs, component: _INNERMOST}, _OVER_ALL)
    if not network:
        settings.set("DOWNLOAD_HANDLERS", dict.fromkeys(("http", "https", "ftp", "s3")), _OVER_ALL)


def warm_up() -> None:
    """Do once, before the first fork, what each crawl would otherwise repeat."""
    from scrapy.downloadermiddlewares import cookies
    from scrapy.settings import default_settings
    from scrapy.utils.misc import load_object

    if hasattr(cookies, "TLDExtract"):  # By default it downloads its list of suffixes, and keeps it in a file.
        bundled = {"suffix_list_urls": (), "cache_dir": None, "include_psl_private_domains": True}
        cookies._split_domain = cookies.TLDExtract(**bundled)
    for path in (*default_settings.DOWNLOADER_MIDDLEWARES_BASE, *default_settings.SPIDER_MIDDLEWARES_BASE):
        with suppress(Exception):
            load_object(path)


def _is_callback(method: Any) -> bool:
    names = list(inspect.signature(method).parameters)[1:2]
    return names in (["response"], ["resp"]) and not method.__module__.startswith("scrapy.")
