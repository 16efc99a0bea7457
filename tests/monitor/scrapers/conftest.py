import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from monitor.scrapers.runner_pool import close_runners
from monitor.scrapers.scraper import Scraper, ScraperKind
from tests.conftest import QUICK_SETTINGS
from tests.monitor.alerts.conftest import Receiver
from tests.monitor.scrapers.readers import ADAPTERS

NAMES = ["Assam", "Bancha", "Ceylon", "Darjeeling", "Earl Grey", "Formosa", "Genmaicha", "Hojicha", "Ivan", "Jasmine"]
FRAME = """<html><head><title>{title}</title></head><body><nav><a href="/">Home</a><a href="/about">About us</a></nav>
<main>{main}</main><footer><p class="legal">Every tea is packed by hand.</p></footer></body></html>"""


def listing(numbers=range(6), link="more"):
    row = '<li class="tea"><a class="{link}" href="/tea/{n}">{name}</a><span class="stock">{left} left</span></li>'
    rows = "".join(row.format(link=link, n=n, name=NAMES[n], left=n + 3) for n in numbers)
    return FRAME.format(title="Teas", main=f'<h1>Teas</h1><ul class="teas">{rows}</ul>')


def detail(number, price="price", name="name"):
    story = f"{NAMES[number]} is picked in spring number {number}, and is rolled and dried on the estate within a day."
    main = f'<h1 class="{name}">{NAMES[number]}</h1><p class="story">{story}</p>'
    main += f'<span class="{price}">£{number + 4}.50</span>'
    return FRAME.format(title=NAMES[number], main=main)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text).lstrip("\n"))
    return folder


class TeaShop:
    def __init__(self, cli, site, clock, source, receiver, python):
        self.cli, self.site, self.clock, self.source, self.receiver = cli, site, clock, source, receiver
        self.python, self.file = python, source.parent / "teas.yaml"
        self.stock()

    def stock(self, numbers=range(6), link="more", **names):
        self.site["/"] = listing(numbers, link)
        for number in range(len(NAMES)):
            self.site[f"/tea/{number}"] = detail(number, **names)

    def write(self, files):
        write(self.source, {name: text.replace("SHOP", self.site.url()) for name, text in files.items()})

    def edit(self, name, old, new):
        text = (self.source / name).read_text()
        assert old in text
        (self.source / name).write_text(text.replace(old, new))

    def add_spiders(self, *options, status=0, **spiders):
        settings = 'SPIDER_MODULES = ["shop.spiders"]\nITEM_PIPELINES = {"shop.settings.Pipeline": 1}\n'
        settings += "class Pipeline:\n    def process_item(self, item, spider=None):\n"
        settings += "        open('pipeline-ran', 'w').close()\n        return item\n"
        self.write({"scrapy.cfg": "[settings]\ndefault = shop.settings\n", "shop/settings.py": settings})
        self.write({"shop/__init__.py": "", "shop/spiders/__init__.py": ""})
        self.write({f"shop/spiders/{name}.py": text for name, text in spiders.items()})
        return self.cli(
            "wrapper", "add", self.file, "--scrapy", self.source, "--python", self.python, *options, status=status
        )

    def add_function(self, text, *options, status=0):
        self.write({"reader.py": text})
        code = "--call=reader:read", "--source", self.source, "--python", self.python
        return self.cli("wrapper", "add", self.file, *code, *options, status=status)

    def day(self, status=None):
        """The unresolved incidents after it."""
        self.clock.sleep(86_400)
        self.cli("check", status=status)
        return self.incidents()

    def incidents(self):
        return [self.cli.json("incidents", one["id"]) for one in self.cli.json("incidents")]

    def statuses(self):
        return {row["name"]: row["status"] for row in self.cli.json("wrapper", "list")}

    def watched(self):
        return sorted(page["url"].removeprefix(self.site.origin) for page in self.cli.json("list"))

    def alerts(self):
        return [message["message"] for _, message in self.receiver.taken]

    def crawl(self, spider):
        out = self.source.parent / "items.json"
        command = [self.python, "-B", "-m", "scrapy", "crawl", spider, "-O", out, "-s", "TELNETCONSOLE_ENABLED=0"]
        subprocess.run(command, cwd=self.source, check=True, capture_output=True)
        return sorted(json.loads(out.read_text()), key=lambda item: item["name"])


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").mkdir()
    yield tmp_path / "source"
    close_runners()


@pytest.fixture
def shop(cli, home, site, new_site, clock, source, scrapy_python, monkeypatch):
    monkeypatch.setattr("monitor.alerts.sender.Sender._draw", lambda *_: None)
    receiver = Receiver(new_site())
    (home.path / "domdrift.toml").write_text(
        f'{QUICK_SETTINGS}[alerts]\nconfirm_after = 0\nurls = ["{receiver.url()}"]\n'
    )
    return TeaShop(cli, site, clock, source, receiver, scrapy_python)


@pytest.fixture(params=[ScraperKind.CALL, ScraperKind.COMMAND])
def scraper(request, source):
    kind = request.param
    if kind is ScraperKind.CALL:
        return Scraper(kind, "reader:read", source, Path(sys.executable))
    (source / "adapter.py").write_text(dedent(ADAPTERS[kind]))
    return Scraper(kind, f"{sys.executable} -S adapter.py", source)
