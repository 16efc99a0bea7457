import pytest

from monitor.fetch.http_messages import Request
from monitor.fetch.robots import LONGEST_CRAWL_DELAY, ROBOTS_BYTES
from tests.conftest import START
from tests.monitor.fetch.replies import endless, error_of, raw, redirect
from tests.servers.web import Reply

ALL = "User-agent: *\n"
CLOSED = ALL + "Disallow: /\n"


@pytest.mark.parametrize(
    ("robots", "path", "allowed"),
    [
        ("", "/page", True),
        (CLOSED, "/page", False),
        ("\ufeff" + CLOSED, "/page", False),
        (CLOSED.replace("\n", "\r"), "/page", False),
        (b"# caf\xe9\n" + CLOSED.encode(), "/page", False),
        (ALL + "Disallow:\n", "/page", True),
        (ALL + "Disallow: /Page\n", "/page", True),
        (ALL + "Disallow: /a\nAllow: /a/b\n", "/a/b/c", True),
        (ALL + "Allow: /a\nDisallow: /a/b\n", "/a/b/c", False),
        (ALL + "Disallow: /a\nAllow: /a\n", "/a", True),
        (ALL + "Disallow: /*.php$\n", "/x/y.php", False),
        (ALL + "Disallow: /*.php$\n", "/x/y.php?z", True),
        (ALL + "Disallow: /*?sort=\n", "/list?sort=up", False),
        (ALL + "Disallow: /ツ\n", "/%E3%83%84", False),
        (ALL + "Disallow: /private\n", "/open/../private", False),
        (CLOSED + "User-agent: DomDrift\nAllow: /\n", "/page", True),
        ("User-agent: other\nUser-agent: domdrift\nDisallow: /\n" + ALL + "Allow: /\n", "/page", False),
        ("User-agent: other\nDisallow: /\n", "/page", True),
        *((Reply(CLOSED, status), "/page", True) for status in (401, 403, 404, 429)),
        (Reply("", 503), "/page", False),
        (raw(b""), "/page", False),
        (redirect("/robots.txt"), "/page", True),
    ],
)
def test_rules(site, fetch, robots, path, allowed):
    site["/robots.txt"] = robots
    fetched = fetch(Request(site.url(path)))
    assert [seen.path for seen in site.requests if seen.path != "/robots.txt"] == [path] * allowed
    assert allowed or "robots.txt" in error_of(fetched)


def test_a_page_can_opt_out(site, fetch):
    site["/robots.txt"], site["/"] = CLOSED, "page"
    assert fetch(Request(site.url(), robots=False)).response.body == b"page"
    assert not site.seen("/robots.txt")


def test_five_redirects_are_followed_whatever_the_settings(site, fetch):
    for here, there in zip(["robots.txt", *"1234"], "12345", strict=True):
        site[f"/{here}"] = redirect(f"/{there}")
    site["/5"] = CLOSED
    assert "disallows" in error_of(fetch(Request(site.url()), max_redirects=0))


def test_a_redirect_meets_the_rules_of_its_target(site, new_site, fetch):
    other = new_site("127.0.0.2")
    site["/"], other["/robots.txt"] = redirect(other.url()), CLOSED
    assert "disallows" in error_of(fetch(Request(site.url())))
    assert not other.seen("/")


def test_the_start_of_an_endless_file_counts(site, fetch):
    start = "HTTP/1.1 200 OK\r\n\r\n#" + "x" * 500 * 1024 + "\n" + CLOSED
    site["/robots.txt"] = endless(start.encode(), b"#" * 9999 + b"\n")
    assert "disallows" in error_of(fetch(Request(site.url()), max_body=1000))


def test_a_rule_cut_by_the_size_limit_is_dropped(site, fetch):
    kept = f"\n{ALL}Disallow: /".rjust(ROBOTS_BYTES, "#")
    site["/robots.txt"] = raw(b"HTTP/1.1 200 OK\r\n\r\n" + kept.encode())
    site["/"] = "page"
    assert fetch(Request(site.url())).attempts[-1].status == 200


def test_it_is_kept_for_less_than_a_day(site, new_fetcher, clock):
    fetcher = new_fetcher()
    for hours, readings in [(0, 1), (1, 1), (23, 2)]:
        clock.sleep(hours * 3600)
        fetcher.begin_round(fetcher.settings)
        fetcher.fetch(Request(site.url()))
        assert len(site.seen("/robots.txt")) == readings


def test_a_failure_is_kept_for_the_round_only(site, new_fetcher):
    site["/robots.txt"], site["/"] = [Reply(status=500), ""], "page"
    fetcher = new_fetcher()
    assert all("500" in error_of(fetcher.fetch(Request(site.url()))) for _ in range(2))
    fetcher.begin_round(fetcher.settings)
    assert fetcher.fetch(Request(site.url())).response.body == b"page"


@pytest.mark.parametrize(
    ("asked", "pause"), [(5, 5), (0.5, 1), (9999, LONGEST_CRAWL_DELAY), (-3, 1), ("nan", 1), ("soon", 1)]
)
def test_crawl_delay(site, fetch, clock, asked, pause):
    site["/robots.txt"] = f"{ALL}Crawl-delay: {asked}\n"
    fetch(Request(site.url()), host_delay=1)
    assert (clock.now() - START).total_seconds() == pause
