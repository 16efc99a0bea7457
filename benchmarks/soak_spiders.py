"""The spiders of the soak benchmark: their sites' redesigns, and the releases that their maintainer deploys."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from random import Random

# The chances, on a day, that a spider's site renames its price, that a broken spider is mended, and of a plain deploy.
BREAK, MENDING, DEPLOY = 0.04, 0.5, 0.2
CLASSES = ("price", "cost", "amount", "fee")
SPIDER = """
import scrapy

class Town(scrapy.Spider):
    name, start_urls = "town{number}", [{url!r}]

    def parse(self, response):
        yield {{"name": response.css("h1::text").get(), "price": response.css("span.{read}::text").get()}}
"""
PAGE = """<!doctype html><title>Town {number}</title><nav><a href="/">Home</a></nav><main class="permits">
<h1 class="name">Permits in town {number}</h1><p class="story">A permit is issued within a week, and lasts a year.</p>
<ul class="hours"><li class="day">Monday</li><li class="day">Friday</li></ul><p class="contact">Ask at the desk.</p>
<span class="{shown}">£{fee}.50</span></main>"""


@dataclass(frozen=True, slots=True)
class SpiderPlan:
    shown: str  # The class of the price in its site.
    read: str  # The class that its source asks for.

    @property
    def is_broken(self) -> bool:
        return self.shown != self.read


def plan_spider(random: Random, days: int) -> list[SpiderPlan]:
    plans = [SpiderPlan(CLASSES[0], CLASSES[0])] * 2
    while len(plans) < days:
        last = plans[-1]
        if last.is_broken:
            plans.append(SpiderPlan(last.shown, last.shown) if random.random() < MENDING else last)
        elif random.random() < BREAK:
            plans.append(SpiderPlan(CLASSES[(CLASSES.index(last.shown) + 1) % len(CLASSES)], last.read))
        else:
            plans.append(last)
    return plans


def page_of(number: int, plan: SpiderPlan) -> bytes:
    return PAGE.format(number=number, shown=plan.shown, fee=number + 4).encode()


def deploy(link: Path, day: int, origin: str, plans: list[SpiderPlan]) -> None:
    """Write a new release folder, point the link at it, and delete the release before."""
    (spiders := link.with_name(f"release-{day}") / "towns/spiders").mkdir(parents=True)
    release = spiders.parent.parent
    (release / "scrapy.cfg").write_text("[settings]\ndefault = towns.settings\n")
    (release / "towns/settings.py").write_text(f'SPIDER_MODULES = ["towns.spiders"]\nRELEASE = {day}\n')
    for package in (spiders, spiders.parent):
        (package / "__init__.py").touch()
    for number, plan in enumerate(plans):
        source = SPIDER.format(number=number, url=f"{origin}/town{number}", read=plan.read)
        (spiders / f"town{number}.py").write_text(source)
    earlier = link.resolve() if link.exists() else None
    (new_link := link.with_name("next")).symlink_to(release)
    new_link.replace(link)
    if earlier:
        shutil.rmtree(earlier)


def expected_alerts(plans: list[SpiderPlan]) -> list[tuple[str, str, int]]:
    """Return each alert's kind and event, and the day on which its incident began."""
    alerts, began = [], 0
    for day in range(1, len(plans)):
        if plans[day].is_broken and not plans[day - 1].is_broken:
            began = day
            alerts.append(("wrapper", "opened", began))
        elif plans[day - 1].is_broken and not plans[day].is_broken:
            alerts.append(("wrapper", "recovered", began))
    return alerts
