"""Functions and commands, from their registration to the end of their incidents."""

import shutil
from xml.etree import ElementTree

import pytest

from tests.analysis.shop import REDESIGNED, page
from tests.monitor.scrapers.conftest import NAMES, detail, listing

SOUP = """
    import time
    from urllib.parse import urljoin

    import requests
    from bs4 import BeautifulSoup


    def read():
        teas = []
        for link in BeautifulSoup(requests.get("SHOP").text, "html.parser").select("li.tea a"):
            time.sleep(5)
            soup = BeautifulSoup(requests.get(urljoin("SHOP", link["href"])).content, "html.parser")
            teas.append({"name": soup.h1.text, "price": soup.find("span", class_="price").text})
        return teas
"""
PARSEL = """
    from datetime import datetime
    from parsel import Selector

    def read(html, url):
        page = Selector(html)
        name = page.css("h1.name::text").get()
        price = page.css("span.price::text").get()
        return {"name": name, "price": price, "read_at": datetime.now()}
"""


@pytest.fixture
def tea(shop):
    shop.add_function(PARSEL, "--url", shop.site.url("/tea/1"))
    return shop


def test_a_function_that_fetches_for_itself(cli, shop):
    assert '{"name": "Assam", "price": "£4.50"}' in shop.add_function(SOUP).stdout
    assert shop.watched() == ["/", *(f"/tea/{number}" for number in range(6))]
    assert {seen.headers["user-agent"][:15] for seen in shop.site.requests} == {"python-requests"}
    shop.stock(range(1, 7))
    assert (shop.day(status=0), shop.watched()) == ([], ["/", *(f"/tea/{number}" for number in range(1, 7))])

    shop.stock(range(1, 7), price="cost")
    (incident,) = shop.day(status=1)
    assert incident["place"] == "reader.py:13"
    cli("wrapper", "accept", "teas")
    assert 'soup.find("span", class_="cost").text' in (shop.source / "reader.py").read_text()
    assert shop.incidents() == []
    assert cli.json("wrapper", "check")[0]["items"] == 6


@pytest.mark.parametrize(
    "fetch",
    [
        "import httpx; text = httpx.get(url).text",
        "import asyncio, httpx; text = asyncio.run(httpx.AsyncClient().get(url)).text",
        "from urllib.request import urlopen; text = urlopen(url).read().decode()",
        "import requests; text = requests.Session().get(url, timeout=3).text",
    ],
)
def test_each_library_is_answered_from_the_capture(cli, shop, fetch):
    said = shop.add_function(f"def read(url):\n    {fetch}\n    return {{'end': text[-7:]}}", "--url", shop.site.url())
    assert '{"end": "</html>"}' in said.stdout
    assert len(shop.site.seen("/")) == 1


def test_any_other_connection_is_stopped_unless_it_is_allowed(cli, shop):
    port = shop.site.origin.rpartition(":")[2]
    code = f"import socket\ndef read(html, url):\n    socket.create_connection(('127.0.0.1', {port}))\n"
    code += "    return {'url': url}\n"
    assert "put `network: true` in" in shop.add_function(code, "--url", shop.site.url(), status=1).stderr
    assert (shop.statuses(), shop.incidents()) == ({"teas": "unwatched"}, [])
    shop.file.write_text(shop.file.read_text() + "network: true\n")
    assert shop.day(status=0) == []


@pytest.mark.skipif(not shutil.which("perl"), reason="Debian always has Perl")
def test_a_program_that_is_not_python(cli, shop):
    perl = r"""
        local $/; my $page = <STDIN>;
        my ($price) = $page =~ /class="price">([^<]+)/ or die "no price";
        print qq({"price": "$price", "url": "$ENV{DOMDRIFT_URL}"}\n);
    """
    shop.write({"read.pl": perl})
    url = shop.site.url("/tea/1")
    cli("wrapper", "add", shop.file, "--command", "perl read.pl", "--source", shop.source, "--url", url)
    shop.stock(price="cost")
    (incident,) = shop.day()
    assert (incident["place"], incident["patch"], incident["severity"]) == ("read.pl:2", None, 100)
    assert incident["items_before"] == [{"price": "£5.50", "url": url}]


def test_severity_follows_the_data_lost_and_any_mending_closes_the_incident(cli, tea):
    tea.stock(price="cost")
    (incident,) = tea.day()
    assert (incident["severity"], incident["place"], incident["fields"]) == (67, "reader.py:7", ["price"])
    tea.edit("reader.py", "span.price", "main > span")
    edited = (tea.source / "reader.py").read_text()
    assert "reader.py has changed" in cli("wrapper", "accept", "teas", status=2).stderr
    assert (tea.source / "reader.py").read_text() == edited
    assert tea.day(status=0) == []


def test_a_commit_that_breaks_it_is_not_blamed_on_the_site(cli, tea):
    tea.edit("reader.py", "span.price", "span.prise")
    (incident,) = tea.day()
    assert (incident["blame"], incident["place"], incident["patch"]) == ("source", "reader.py:7", None)
    cli("wrapper", "accept", "teas", "--relearn")
    assert tea.day(status=0) == []


def test_it_learns_from_the_history_at_registration(cli, shop, tmp_path):
    (tmp_path / "saved").mkdir()
    for day, price in enumerate(["price", "none", "price", "price"], 1):
        (tmp_path / f"saved/2025-03-0{day}.html".replace("-03-", "-02-")).write_text(detail(day, price))
    cli("import", "folder", tmp_path / "saved", "--url", shop.site.url("/tea/1"), "--name=tea")
    shop.add_function(PARSEL, "--page=tea")
    shop.stock(price="none")
    assert shop.day(status=0) == []


def test_people_get_one_message_for_a_redesign_and_the_scraper_that_it_broke(cli, shop):
    code = "import re\ndef read(html, url):\n    return [{{'text': text}} for text in re.findall('{}', html)]"
    shop.site["/broken"], shop.site["/sound"] = page(), page()
    shop.add_function(code.format('class="price">([^<]+)'), "--url", shop.site.url("/broken"))
    shop.write({"titles.py": code.format("<title>([^<]+)")})
    titles = "--call=titles:read", "--source", shop.source, "--python", shop.python, "--url", shop.site.url("/sound")
    cli("wrapper", "add", shop.file.with_name("titles.yaml"), *titles)

    shop.site["/broken"] = REDESIGNED
    assert sorted(one["kind"] for one in shop.day()) == ["change", "wrapper"]
    assert shop.receiver.titles() == ["teas: broken scraper, after a major change"]
    shop.site["/sound"] = REDESIGNED
    *_, harmless = incidents = shop.day()
    assert harmless["reason"].endswith("its scrapers still work")
    assert harmless["severity"] < min(one["severity"] for one in incidents if one["kind"] == "wrapper")


@pytest.mark.parametrize(("old", "new"), [("call: reader:read", "command: touch ran"), ("source: source", "source: .")])
def test_a_file_that_changes_its_code_is_not_run_until_it_is_added_again(cli, tea, old, new):
    tea.file.write_text(tea.file.read_text().replace(old, new))
    tea.stock(price="cost")
    (incident,) = tea.day(status=1)
    assert (incident["kind"], "wrapper add" in incident["reason"]) == ("wrapper-file", True)
    assert not list(tea.source.parent.rglob("ran"))


def test_a_file_of_selectors_that_gains_code_is_not_run(cli, shop):
    cli("add", shop.site.url(), "--name=teas")
    cli("wrapper", "add", shop.file, "--page=teas", "--field=heading=h1")
    shop.file.write_text(f"pages: [teas]\ncommand: touch {shop.source}/ran\n")
    assert [one["kind"] for one in shop.day()] == ["wrapper-file"]
    assert not (shop.source / "ran").exists()


def test_a_secret_reaches_the_scraper_and_no_message(cli, tea, monkeypatch, home):
    monkeypatch.setenv("TEA_KEY", "hunter2hunter2")
    tea.file.write_text(tea.file.read_text() + "env: [TEA_KEY]\n")
    tea.edit("reader.py", "    name =", "    import os; raise ValueError(os.environ['TEA_KEY'])\n    name =")
    (incident,) = tea.day()
    assert "TEA_KEY" in incident["error"]
    assert "hunter2" not in str([incident, tea.alerts()])


def test_on_postgresql_a_machine_that_lacks_the_source_blames_no_site(new_home, cli, shop, clock, tmp_path):
    with new_home("postgresql") as first:
        shop.add_function(PARSEL, "--url", shop.site.url("/tea/1"))
        shutil.copytree(first.path, tmp_path / "second")
        shop.source.rename(tmp_path / "elsewhere")
        shop.stock(price="cost")
        clock.sleep(86_400)
        assert "is not on this machine" in cli("--home", tmp_path / "second", "check", status=1).stderr
        assert shop.incidents() == []
        (tmp_path / "elsewhere").rename(shop.source)
        assert [one["place"] for one in shop.day() if one["kind"] == "wrapper"] == ["reader.py:7"]


def test_replay_catches_a_harmful_commit(cli, shop, tmp_path):
    code = """
        import re, uuid
        def read(html, url):
            for name, left in re.findall(r'">([A-Za-z ]+)</a><span class="stock">(\\d+)', html):
                yield {"name": name, "left": int(left), "id": uuid.uuid4().hex}
    """
    shop.add_function(code, "--url", shop.site.url())
    for numbers in (range(3), range(4)):
        shop.site["/"] = listing(numbers)
        shop.day(status=0)
    assert [one["status"] for one in cli.json("wrapper", "replay", "teas")] == ["same"] * 3

    shutil.copytree(shop.source, tmp_path / "checkout")
    shop.edit("reader.py", "A-Za-z ", "A-Za-z")
    assert NAMES[4] == "Earl Grey"
    cli("wrapper", "check")
    replayed = cli.json("wrapper", "replay", "teas", "--junit", tmp_path / "junit.xml", status=1)
    assert [one["difference"] for one in replayed] == ["it gives 5 items, and gave 6", None, None]
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), len(suite.findall("testcase/failure"))) == ("3", "1", 1)
    cli("wrapper", "replay", "teas", "--source", tmp_path / "checkout")

    shop.edit("reader.py", "int(left)", "int(left) + 1")
    assert "left has other values" in cli("wrapper", "replay", "teas", status=1).stdout
    cli("wrapper", "replay", "teas", "--ignore=left", "--since", replayed[1]["captured_at"])
    cli("wrapper", "replay", "teas", "--update")
    cli("wrapper", "replay", "teas")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--call=reader"], "MODULE:FUNCTION"),
        (["--call=raeder:read"], "No module named 'raeder'"),
        (["--call=reader:read", "--python=/no/python"], "is not a program"),
        (["--scrapy=."], "has no scrapy.cfg"),
        (["--call=reader:read", "--command=cat"], "only one of"),
    ],
)
def test_a_mistake_at_registration_is_explained_and_leaves_nothing(cli, home, source, monkeypatch, options, said):
    (source / "reader.py").write_text("def read(html, url): return {}\n")
    monkeypatch.chdir(source)
    assert said in cli("wrapper", "add", "teas.yaml", *options, status=2).stderr
    assert (cli.json("wrapper", "list"), (source / "teas.yaml").exists()) == ([], False)
