import csv
from dataclasses import replace

import pytest

from monitor.home import Home
from monitor.lists.entries import OPTION_FIELDS
from monitor.lists.sync import stored_pages
from monitor.pages.watchlist import add_page, draft_page
from snapshots.tables.pages import DEFAULT_OPTIONS, Options, Page, State

EVERYTHING = Options(
    schedule="@daily",
    method="PUT",
    headers={"X-Key": "hunter2", "Authorization": "Bearer ${TOKEN}"},
    cookies={"a": "hunter2; b"},
    body=' {"a":\r\n"hunter2"}\n',
    login="me:hunter2",
    proxy="http://me:hunter2@proxy.example:3128",
    robots=False,
    browser=True,
    wait_for="#app",
    login_state="/state.json",
    region="#main",
    ignore=["[data-ad]", "a, b"],
    sensitivity="high",
    read_as="json",
    owner="no",
    stale_after="7d",
    reach="public",
    pushed=True,
)
PAGES = [
    Page("=1+2", "https://a.example/?a,b#/c", "-site", ("a,b", "价"), 7, EVERYTHING, State.PAUSED),
    replace(draft_page("b.example/a b"), name="'=x", tags=("a", "b c"), state=State.REMOVED),
    replace(draft_page("c.example"), name=' "#null"\n', options=Options(body="a", wait_for="p")),
]


@pytest.fixture(autouse=True)
def _added(home):
    for page in PAGES:
        add_page(home.store, home.clock, page)


def settings_in(home):
    return [replace(p, id=0, options=replace(p.options, listed_in=None)) for p in stored_pages(home.store)]


@pytest.mark.parametrize("form", ["csv", "json", "yaml"])
def test_every_field_round_trips(cli, home, tmp_path, form):
    assert [name for name in OPTION_FIELDS if getattr(EVERYTHING, name) == DEFAULT_OPTIONS[name]] == []
    cli("export", "pages", "--all", "--with-secrets", "--out", file := tmp_path / f"pages.{form}")
    cli("--home", tmp_path / "other", "add", "--from", file)
    with Home(tmp_path / "other") as other:
        assert settings_in(other) == settings_in(home)


def test_no_cell_is_a_formula(cli):
    rows = csv.reader(cli("export", "pages", "--all", "--with-secrets").stdout.splitlines())
    cells = {cell for row in rows for cell in row}
    assert {"'=1+2", "'-site", "'@daily"} <= cells
    assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))] == []


def test_secrets_are_left_out_and_never_overwritten(cli, home, tmp_path):
    before, text = settings_in(home), cli("export", "pages").stdout
    assert ("hunter2" in text, "Bearer ${TOKEN}" in text) == (False, True)
    cli("sync", "-", stdin=text)
    assert settings_in(home) == before
    assert "--with-secrets" in cli("--home", tmp_path / "other", "add", "--from=-", stdin=text, status=2).stderr
