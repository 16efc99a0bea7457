"""No break waits for its patch, and scrapers that break at one line are one alert and one search."""

import pytest

from monitor.alerts.delivery import deliver
from monitor.pipeline.turn_reasons import Reason
from monitor.pipeline.wrapper_work import run_all, search_for_patches
from monitor.scrapers.scraper_runner import Runner
from monitor.wrappers.kinds.sources import Sources
from monitor.wrappers.registry import all_wrappers
from tests.monitor.scrapers.conftest import detail
from tests.monitor.scrapers.test_incidents import PARSEL
from tests.monitor.scrapers.test_spiders import TEAS

PLATFORM = """
    import scrapy

    class Platform(scrapy.Spider):
        def parse(self, response):
            yield {"name": response.css("h1::text").get(), "price": response.css("span.price::text").get()}
"""
TOWN = """
    from shop.platform import Platform

    class Town(Platform):
        name, start_urls = "town{0}", ["SHOPtown/{0}"]
"""
TOWNS = 12


@pytest.fixture
def towns(shop):
    def redesign(numbers):
        for number in range(TOWNS):
            shop.site[f"/town/{number}"] = detail(number % 10, "cost" if number in numbers else "price")

    redesign(())
    shop.write({"shop/platform.py": PLATFORM})
    shop.add_spiders(**{f"town{number}": TOWN.format(number) for number in range(TOWNS)})
    return redesign


def test_one_line_of_a_base_class_is_one_message_one_search_and_one_accept(cli, shop, towns, monkeypatch):
    runs, run = [], Runner._run
    monkeypatch.setattr(Runner, "_run", lambda *given: runs.append(1) or run(*given))
    towns(range(TOWNS))
    incidents = shop.day()
    assert len(incidents) == TOWNS and len({incident["patch_id"] for incident in incidents}) == 1
    assert shop.receiver.titles() == ["shop/platform.py:5: 12 broken scrapers"]
    assert "It was seen to mend 11 other scrapers too." in shop.alerts()[0]
    assert (
        '+        yield {"name": response.css("h1::text").get(), "price": response.css("span.cost::text")'
        in shop.alerts()[0]
    )
    assert len(runs) < 5 * TOWNS
    cli("wrapper", "accept", "town3")
    assert (shop.incidents(), set(shop.statuses().values())) == ([], {"ok"})


def test_the_old_selector_is_kept_if_only_some_sites_changed(cli, shop, towns):
    towns({2, 5})
    assert len(shop.day()) == 2
    (alert,) = shop.alerts()
    assert "span.price::text, span.cost::text" in alert and "It was tried on 8 other scrapers with no break" in alert
    cli("wrapper", "accept", "town2")
    assert shop.day(status=0) == []


def test_an_alert_waits_for_its_patch_for_half_a_minute_and_a_later_patch_follows_once(shop, home, clock):
    shop.add_spiders(teas=TEAS)
    shop.stock(price="cost")
    home.reload_settings()
    list(run_all(home, all_wrappers(home), Sources(), Reason.SCHEDULE))
    (incident,) = shop.incidents()
    assert (incident["place"], incident["patch"], deliver(home)) == ("shop/spiders/teas.py:18", None, [])
    clock.sleep(30)
    deliver(home)
    assert "A patch is being looked for." in shop.alerts()[0]
    search_for_patches(home, Sources())
    deliver(home)
    assert [one["id"] for one in shop.day()] == [incident["id"]]
    assert shop.receiver.titles() == ["teas: broken scraper", "teas: a patch was found"]
    assert "span.cost::text" in shop.alerts()[1]


def test_a_search_that_fails_changes_nothing_that_the_run_found(shop, monkeypatch):
    def no_room(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("monitor.wrappers.kinds.code.diagnose", no_room)
    shop.add_function(PARSEL, "--url", shop.site.url("/tea/1"))
    shop.stock(price="cost")
    (incident,) = shop.day(status=1)
    assert (incident["fields"], incident["patch"], len(shop.alerts())) == (["price"], None, 1)


def test_a_break_that_gets_worse_keeps_its_incident_and_is_told_again(cli, shop):
    shop.add_function(PARSEL, "--url", shop.site.url("/tea/1"))
    shop.stock(price="cost")
    (first,) = shop.day()
    cli("ack", first["id"], "--note", "looking")
    shop.edit("reader.py", "    return {", "    price.strip()\n    return {")
    (worse,) = shop.day()
    assert (worse["id"], worse["noticed_at"], worse["note"]) == (first["id"], first["noticed_at"], "looking")
    assert (worse["severity"], worse["reason"][:14], len(shop.alerts())) == (100, "AttributeError", 2)


def test_a_run_that_is_killed_once_is_repeated_and_one_that_keeps_hanging_is_rested(cli, shop, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    code = f"""
        import os, pathlib, time
        def read(html, url):
            with open("{notes}/runs", "a") as runs:
                runs.write(".")
            if (flag := pathlib.Path("{notes}/kill")).exists():
                flag.unlink()
                os.kill(os.getpid(), 9)
            while "cost" in html:
                time.sleep(9)
            return {{"url": url}}
    """
    shop.add_function(code, "--writable", notes, *(f"--url={shop.site.url(f'/tea/{number}')}" for number in range(8)))
    (notes / "kill").touch()
    assert shop.day(status=0) == []
    shop.file.write_text(shop.file.read_text() + "timeout: 0.3\n")
    shop.stock(price="cost")
    (notes / "runs").write_text("")
    (incident,) = shop.day(status=1)
    assert "longer than its timeout" in incident["reason"] and len(shop.alerts()) == 1
    assert len((notes / "runs").read_text()) <= 6
