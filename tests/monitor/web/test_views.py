import re
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import pytest
from prometheus_client.parser import text_string_to_metric_families

from analysis.base.verdicts import Verdict
from analysis.detection.assessment import Assessment
from snapshots.queries import pagination
from snapshots.queries.pagination import PageFilter
from snapshots.tables import incidents, pages, series
from snapshots.tables.incidents import Evidence, Incident, State
from tests.conftest import START
from tests.monitor.web.conftest import REPAIR, bearer, configure, stranger, visitor
from tests.snapshots.records import add_capture, add_page


def test_an_empty_home_shows_how_to_begin(home):
    assert "domdrift add https://" in visitor(home).get("/").text


def test_every_link_leads_somewhere(home, redesign, browser):
    redesign()
    seen, pending = set(), ["/", "/search?q=saucepan"]
    for path in pending:
        answer = browser.get(path, follow_redirects=path.endswith("/break"))
        assert answer.status_code == 200, path
        text = answer.text if answer.mimetype == "text/html" else ""
        answer.close()
        links = {unescape(link) for link in re.findall(r'(?:href|src)="(/[^"#]*)', text)} - seen
        seen |= links
        pending += links
    assert {"/incidents/2", "/pages/1/edit", "/captures/3/body", "/pages/1/change?new=3"} <= seen


def test_a_change_is_told_in_words_and_trees(home, redesign):
    redesign()
    text = visitor(home).get("/pages/1/change?old=2025-03-04&new=3").text
    assert "&lt;main id=&#34;catalogue&#34;" in text and "elements inside" in text and "badge major" in text


@pytest.mark.parametrize(
    ("action", "state"), [("acknowledge", "acknowledged"), ("accept", "resolved"), ("false-alarm", "resolved")]
)
def test_deciding_on_an_incident(cli, redesign, browser, action, state):
    redesign()
    assert browser.submit(f"/incidents/1/{action}", note="seen").status_code == 200
    assert cli.json("incidents", 1)["state"] == state
    assert len(cli.json("show", "shop")["decisions"]) == (action != "acknowledge")
    assert browser.submit(f"/incidents/1/{action}").status_code == 400


def test_only_the_repair_that_was_shown_is_accepted(home, redesign, browser):
    redesign()
    form = {"wrapper": "prices", "field": "price"}
    assert "no longer on offer" in browser.submit("/pages/1/repairs", **form, selector="p").text
    assert browser.submit("/pages/1/repairs", **form, selector=REPAIR).status_code == 200
    assert REPAIR in (home.path / "prices.yaml").read_text()


def test_adding_checking_editing_and_pausing(cli, home, site, browser):
    configure(home, "allow_private = true\n")
    site["/"] = "<h1>Lamps</h1>"
    refused = browser.submit("/pages/new", url=site.url(), name="kept", schedule="soon")
    assert refused.status_code == 400 and 'value="kept"' in refused.text
    assert "Added shop" in browser.submit("/pages/new", url=site.url(), name="shop", tags="a, b").text
    assert browser.post("/api/v1/pages/1/check", headers=bearer(home)).json["verdict"] in ("first", "unchanged")
    assert "Lamps</td>" in browser.get("/captures/1?selector=h1::text").text
    assert 'role="alert"' in browser.get("/captures/1?selector=h1[").text
    browser.submit("/pages/1/pause")
    browser.submit("/pages/1/edit", ignore=".ad\r\n.clock", tags="")
    shown = cli.json("show", "shop")
    assert (shown["ignore"], shown["tags"], shown["state"]) == ([".ad", ".clock"], [], "paused")


def test_a_slow_selector_meets_the_limit(home):
    configure(home, "[analysis]\nselector_timeout = 0.2\n")
    with home.store.write() as db:
        add_capture(db, add_page(db), 0, b"<p>a</p>" * 3000)
    selector = "//*[count(//*[count(//*) > 0]) > 0]"
    answer = visitor(home).get("/api/v1/captures/1/matches", query_string={"selector": selector})
    assert answer.status_code == 422 and "analysis.selector_timeout" in answer.json["error"]


def test_bad_addresses_are_refused_in_words(home):
    with home.store.write() as db:
        add_capture(db, add_page(db), 0, None, error="refused")
    client = visitor(home)
    expected = {
        200: ["/pages/1", "/captures/1", "/?offset=99", "/?q=%00%25", "/search?q=%22"],
        400: ["/?offset=-1", "/?verdict=odd", "/pages/1/change", "/pages/1/change?new=soon", "/captures/1/body"],
        404: ["/pages/2", f"/pages/{10**30}", "/incidents/1", "/captures/2", "/reports/...pdf"],
    }
    for status, paths in expected.items():
        assert {path: client.get(path).status_code for path in paths} == dict.fromkeys(paths, status)


def test_the_feed_and_the_metrics(home, redesign):
    redesign()
    client = visitor(home)
    titles = [
        title.text for title in ElementTree.fromstring(client.get("/feed.atom").data).findall("{*}entry/{*}title")
    ]
    assert titles == ["prices: broken field", "shop: major change"]
    families = text_string_to_metric_families(client.get("/metrics").text)
    values = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert values["domdrift_incidents", "open"] == 2 and values["domdrift_page_verdicts", "major"] == 1
    assert all(key[0].startswith("domdrift_") and "shop" not in key for key in values)


def test_health_fails_only_while_a_daemon_has_stalled(home, clock):
    with home.store.write() as db:
        add_page(db)
    client = stranger(home)
    with home.lock("daemon"):
        assert client.get("/healthz").status_code == 200
        clock.sleep(3600)
        assert client.get("/healthz").status_code == 503
    assert client.get("/healthz").status_code == 200


def test_a_text_that_few_pages_have_is_replaced_by_their_ids(store, monkeypatch):
    monkeypatch.setattr(pagination, "_MOST_NAMED_IDS", 1)
    with store.write() as db:
        lamps, _ = add_page(db, "shop-lamps"), add_page(db, "shop-rugs")
        for text, ids in (("LAMPS", [lamps]), ("sofas", [])):
            narrow = pagination.narrowed(db, PageFilter(text))
            assert (narrow.text, pagination.page_ids(db, narrow, 0, 9)) == ("", (ids, len(ids)))
        assert pagination.page_ids(db, pagination.narrowed(db, PageFilter("lamps", tag="t")), 0, 9) == ([], 0)
        assert pagination.narrowed(db, PageFilter("shop")) == PageFilter("shop")


def test_filters_and_paging(store):
    with store.write() as db:
        a, b, c = add_page(db, "a"), add_page(db, "b_", tags=("t",)), add_page(db, "c", state=pages.State.REMOVED)
        for day, verdict in enumerate((Verdict.MAJOR, Verdict.MINOR)):
            series.record(db, add_capture(db, a, day), Assessment(verdict, "", {}))
        for state, severity in ((State.RESOLVED, 99), (State.OPEN, 90), (State.OPEN, 100), (State.PENDING, 95)):
            incidents.add(db, replace(Incident("change", a, START, Evidence("", severity)), state=state))
        wanted = {
            PageFilter(): [a, b],
            PageFilter("B_"): [b],
            PageFilter(verdict="minor"): [a],
            PageFilter(verdict="major"): [],
            PageFilter(verdict="unchecked", tag="t"): [b],
            PageFilter(state="removed"): [c],
        }
        assert {chosen: pagination.page_ids(db, chosen, 0, 9)[0] for chosen in wanted} == wanted
        assert pagination.page_ids(db, PageFilter(), 1, 1) == ([b], 2)
        assert pagination.count_verdicts(db, PageFilter()) == {"minor": 1, "unchecked": 1}
        assert [incident.id for incident in pagination.incidents_in(db, tuple(State), 0, 9)[0]] == [3, 2, 4, 1]
